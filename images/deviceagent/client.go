package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
)

// client calls the controller on behalf of one device.
type client struct {
	base string
	http *http.Client
}

func newClient(s settings) *client {
	return &client{
		base: strings.TrimSuffix(s.controller, "/") + "/v1/devices/" + s.device + "/",
		http: &http.Client{Timeout: s.pollTimeout},
	}
}

func (c *client) poll(ctx context.Context, poll deviceapi.Poll) (deviceapi.Reply, error) {
	var reply deviceapi.Reply
	body, err := c.post(ctx, "poll", deviceapi.Encode(poll))
	if err == nil {
		err = json.Unmarshal(body, &reply)
	}
	return reply, err
}

func (c *client) post(ctx context.Context, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	// A reply is a config of up to MaxBody and a few fields more.
	answer, err := io.ReadAll(io.LimitReader(response.Body, 2*deviceapi.MaxBody))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, bytes.TrimSpace(answer))
	}
	return answer, err
}
