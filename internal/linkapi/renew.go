package linkapi

import (
	"context"
	"errors"
	"net/url"
)

// PathRenew never answers: the process that would is gone.
const PathRenew = "/v1/renew"

// Renew makes the proxy start afresh under a new token, with no link, rule, event
// or connection. It returns the client for that, whose Ping tells when it has happened.
func (c *Client) Renew(ctx context.Context, token string) (*Client, error) {
	defer c.Close()
	_, err := call[struct{}](ctx, c, PathRenew, Call{Name: token})
	if broken, ok := errors.AsType[*url.Error](err); !ok || broken.Timeout() {
		return nil, errors.Join(errors.New("the proxy did not start afresh"), err)
	}
	return NewClient(c.addr, token), nil
}
