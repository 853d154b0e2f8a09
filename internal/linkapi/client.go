package linkapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// CallTimeout bounds every control call, whatever its context allows.
const CallTimeout = 30 * time.Second

// Client controls one proxy. It is safe for concurrent use.
type Client struct {
	addr  string
	token string
	http  *http.Client
}

// NewClient returns a client for the control port at addr ("host:port"). It does not connect.
func NewClient(addr, token string) *Client {
	// A transport of our own, so that HTTP_PROXY cannot divert the token.
	return &Client{addr: addr, token: token, http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4}}}
}

// Close drops the client's idle connections. Tunnels and event streams stay open.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Ping returns nil once the proxy is serving and accepts the token.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.LastSeq(ctx)
	return err
}

// CreateLink starts a healthy link and returns the address that it listens on.
func (c *Client) CreateLink(ctx context.Context, link Link) (string, error) {
	return call[string](ctx, c, PathCreateLink, Call{Link: link})
}

// SetConditions replaces the link's byte faults. They apply to every byte sent after it returns.
func (c *Client) SetConditions(ctx context.Context, link string, conditions Conditions) error {
	_, err := call[struct{}](ctx, c, PathConditions, Call{Name: link, Conditions: conditions})
	return err
}

// Reset sends a RST to both ends of each open connection, stalled or not,
// discards the bytes that were waiting, and returns how many connections there were.
func (c *Client) Reset(ctx context.Context, link string) (int, error) {
	return call[int](ctx, c, PathReset, Call{Name: link})
}

// Probe sends bytes both ways through the link's listener and faults, unseen by
// the upstream. On a link with latency it takes that long.
func (c *Client) Probe(ctx context.Context, link string) (Probe, error) {
	return call[Probe](ctx, c, PathProbe, Call{Name: link})
}

// Counters returns the link's totals.
func (c *Client) Counters(ctx context.Context, link string) (Counters, error) {
	return call[Counters](ctx, c, PathCounters, Call{Name: link})
}

// AddRule arms a rule. Each time it fires there is a RuleFired event.
func (c *Client) AddRule(ctx context.Context, rule Rule) error {
	_, err := call[struct{}](ctx, c, PathAddRule, Call{Rule: rule})
	return err
}

// Release lets go of all that the rule holds now, and returns how often it has
// fired. The rule stays, and catches again if it has times left.
func (c *Client) Release(ctx context.Context, rule string, outcome Outcome) (int, error) {
	return call[int](ctx, c, PathRelease, Call{Name: rule, Outcome: outcome})
}

// RemoveRule is Release and the rule's removal in one step, with no catch between them.
func (c *Client) RemoveRule(ctx context.Context, rule string, outcome Outcome) (int, error) {
	return call[int](ctx, c, PathRemoveRule, Call{Name: rule, Outcome: outcome})
}

// EndWatches ends the matching open watches with a 410 Gone event, discards
// their held events and returns how many there were. As after a compaction, a
// matching watch then gets 410 again unless it starts from a later list.
func (c *Client) EndWatches(ctx context.Context, link string, match Match) (int, error) {
	return call[int](ctx, c, PathEndWatches, Call{Name: link, Match: match})
}

// LastSeq returns the Seq of the newest event, or 0. A reader of Events that has got that far has missed nothing.
func (c *Client) LastSeq(ctx context.Context) (uint64, error) {
	return call[uint64](ctx, c, PathLastSeq, Call{})
}

// Events calls handle, in order, for each event past or future whose Seq is
// above after. It returns only with an error: the context's, or the
// connection's. The proxy keeps every event, so a new call can resume.
func (c *Client) Events(ctx context.Context, after uint64, handle func(Event)) error {
	body, err := c.post(ctx, PathEvents, Call{After: after})
	if err != nil {
		return err
	}
	defer body.Close()
	for decoder := json.NewDecoder(body); ; {
		var event Event
		if err := decoder.Decode(&event); err != nil {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return fmt.Errorf("proxy: read events: %w", err)
		}
		handle(event)
	}
}

func call[T any](ctx context.Context, c *Client, path string, args Call) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	var result T
	body, err := c.post(ctx, path, args)
	if err != nil {
		return result, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&result); err != nil {
		return result, fmt.Errorf("proxy: read the answer to %s: %w", path, err)
	}
	return result, nil
}

func (c *Client) post(ctx context.Context, path string, args Call) (io.ReadCloser, error) {
	payload, err := json.Marshal(args)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.addr+path, bytes.NewReader(payload))
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	if resp.StatusCode != http.StatusOK {
		return nil, refusal(resp)
	}
	return resp.Body, nil
}

// refusal consumes a failed response and returns the proxy's explanation.
func refusal(resp *http.Response) error {
	defer resp.Body.Close()
	text, err := io.ReadAll(io.LimitReader(resp.Body, 4096))
	if err != nil {
		return fmt.Errorf("proxy: %s: %w", resp.Status, err)
	}
	return fmt.Errorf("proxy: %s", strings.TrimSpace(string(text)))
}
