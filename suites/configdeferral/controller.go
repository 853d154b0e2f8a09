package configdeferral

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/aftershock/aftershock/harness"
)

// controller is all that the suite asks of the device's controller.
type controller interface {
	desired(context.Context) (config, error)
	// replace stores the next generation, provided that edited.Generation is still the current one.
	replace(ctx context.Context, edited config) (config, error)
	// journal returns the records after a place, or all of them if the epoch has ended.
	journal(ctx context.Context, epoch string, after int64) (journalPage, error)
}

var errDown = errors.New("its program is not running")

// operatorAPI reaches a controller through its operator port.
type operatorAPI struct {
	node    harness.Node
	client  *http.Client
	base    string
	timeout time.Duration
}

func newOperatorAPI(w harness.World) operatorAPI {
	node := w.Nodes(controllerRole)[0]
	return operatorAPI{
		node:    node,
		client:  node.Client("operator"),
		base:    "http://controller/v1/devices/" + url.PathEscape(w.Setting("device-name")),
		timeout: w.Timing("call"),
	}
}

func (o operatorAPI) desired(ctx context.Context) (config, error) {
	return call[config](ctx, o, http.MethodGet, "/config", nil)
}

func (o operatorAPI) replace(ctx context.Context, edited config) (config, error) {
	body, err := json.Marshal(edited)
	if err != nil {
		return config{}, err
	}
	return call[config](ctx, o, http.MethodPut, "/config", body)
}

func (o operatorAPI) journal(ctx context.Context, epoch string, after int64) (journalPage, error) {
	return call[journalPage](ctx, o, http.MethodGet, fmt.Sprintf("/journal?epoch=%s&after=%d", url.QueryEscape(epoch), after), nil)
}

func call[Reply any](ctx context.Context, o operatorAPI, method, path string, body []byte) (Reply, error) {
	var reply Reply
	if !o.node.Running() {
		return reply, fmt.Errorf("controller: %w", errDown)
	}
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	answer, err := exchange(ctx, o.client, method, o.base+path, body)
	if err == nil {
		err = json.Unmarshal(answer, &reply)
	}
	if err != nil {
		return reply, fmt.Errorf("controller: %w", err)
	}
	return reply, nil
}

// exchange returns the body of a reply whose status is below 400.
func exchange(ctx context.Context, client *http.Client, method, address string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s: %s", method, request.URL.Path, response.Status, bytes.TrimSpace(answer))
	}
	return answer, err
}
