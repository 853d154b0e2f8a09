package nodeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// Route is the path of one call. Each is a POST of a JSON value, and the path carries the protocol's version.
type Route string

// The calls that a supervisor serves.
const (
	RoutePing      Route = "/v1/ping"
	RouteBoot      Route = "/v1/boot"
	RouteRestart   Route = "/v1/restart"
	RouteRenew     Route = "/v1/renew"
	RouteProject   Route = "/v1/project"
	RouteInfo      Route = "/v1/info"
	RouteEvents    Route = "/v1/events"
	RouteStart     Route = "/v1/start"
	RouteKill      Route = "/v1/kill"
	RouteKillOne   Route = "/v1/kill-one"
	RouteShutdown  Route = "/v1/shutdown"
	RoutePause     Route = "/v1/pause"
	RouteResume    Route = "/v1/resume"
	RouteProcesses Route = "/v1/processes"
	RouteListFiles Route = "/v1/list-files"
	RouteReadFile  Route = "/v1/read-file"
	RouteAddRule   Route = "/v1/add-rule"
	RouteRelease   Route = "/v1/release"
	RouteTrace     Route = "/v1/trace"
	RouteFill      Route = "/v1/fill"
	RouteFree      Route = "/v1/free"
	RouteSnapshot  Route = "/v1/snapshot"
	RouteRestore   Route = "/v1/restore"
	RouteTamper    Route = "/v1/tamper"
	RoutePowerCut  Route = "/v1/power-cut"
	RouteWatch     Route = "/v1/watch"
	RouteSetClock  Route = "/v1/set-clock"
)

// The states in which a supervisor refuses a call. A missing file or rule is fs.ErrNotExist.
var (
	ErrRunning    = errors.New("the application is already running")
	ErrNotRunning = errors.New("the application is not running")
	ErrPowerOff   = errors.New("the power is cut: restart the node")
	// ErrClockBypassed is a limit of the harness, and no fault of the application.
	ErrClockBypassed = errors.New("the program's clock cannot be moved")
)

var errorsByStatus = map[int]error{
	http.StatusConflict:           ErrRunning,
	http.StatusPreconditionFailed: ErrNotRunning,
	http.StatusGone:               ErrPowerOff,
	http.StatusNotFound:           fs.ErrNotExist,
	http.StatusFailedDependency:   ErrClockBypassed,
}

// Error is a supervisor's refusal, as opposed to a failure to reach it.
type Error struct {
	Status  int
	Message string
}

// Refusal returns the form in which err crosses the wire.
func Refusal(err error) *Error {
	for status, known := range errorsByStatus {
		if errors.Is(err, known) {
			return &Error{Status: status, Message: err.Error()}
		}
	}
	return &Error{Status: http.StatusUnprocessableEntity, Message: err.Error()}
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the error of this package, or fs.ErrNotExist, that e stands for.
func (e *Error) Unwrap() error { return errorsByStatus[e.Status] }

// DialFunc opens a connection to one supervisor's port.
type DialFunc func(ctx context.Context) (net.Conn, error)

// Client calls one node's supervisor. It is safe for concurrent use, and never retries.
type Client struct {
	dial  DialFunc
	token string
	http  atomic.Pointer[http.Client]
}

// NewClient returns a client that reaches its supervisor through dial.
func NewClient(dial DialFunc, token string) *Client {
	c := &Client{dial: dial, token: token}
	c.Disconnect()
	return c
}

// Disconnect closes the idle connections, and sees that no later call uses one that is busy now.
// Call it when the container has stopped, and when the client is no longer needed.
func (c *Client) Disconnect() {
	old := c.http.Swap(&http.Client{Transport: &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return c.dial(ctx) },
		MaxIdleConnsPerHost: 4,
	}})
	if old != nil {
		old.CloseIdleConnections()
	}
}

func (c *Client) post(ctx context.Context, route Route, request any) (io.ReadCloser, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://supervisor"+string(route), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	resp, err := c.http.Load().Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	message, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, fmt.Errorf("supervisor %s: %s: %w", route, resp.Status, err)
	}
	return nil, &Error{Status: resp.StatusCode, Message: strings.TrimSpace(string(message))}
}

// callTimeout bounds a call to a supervisor that has frozen. A stream of events has no limit.
const callTimeout = time.Minute

func call[Reply any](ctx context.Context, c *Client, route Route, request any) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var reply Reply
	body, err := c.post(ctx, route, request)
	if err != nil {
		return reply, err
	}
	defer body.Close()
	// Only a reply that is read to its end leaves the connection for the next call.
	text, err := io.ReadAll(body)
	if err == nil {
		err = json.Unmarshal(text, &reply)
	}
	if err != nil {
		return reply, fmt.Errorf("supervisor %s: %w", route, err)
	}
	return reply, nil
}

// EventStream is a subscription to one boot's events.
type EventStream struct {
	body    io.Closer
	decoder *json.Decoder
}

// Events streams the events of this boot whose Seq is above after, past ones
// first. The stream lasts until ctx ends, it is closed or the boot ends.
func (c *Client) Events(ctx context.Context, after uint64) (*EventStream, error) {
	body, err := c.post(ctx, RouteEvents, after)
	if err != nil {
		return nil, err
	}
	return &EventStream{body: body, decoder: json.NewDecoder(body)}, nil
}

// Next waits for the next event. Any error ends the stream.
func (s *EventStream) Next() (Event, error) {
	var event Event
	err := s.decoder.Decode(&event)
	return event, err
}

// Close ends the stream.
func (s *EventStream) Close() error { return s.body.Close() }
