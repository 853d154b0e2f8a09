package cache

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// promptly is how soon the API server must call itself ready, for no heartbeat of a cache to have timed out on it.
const promptly = time.Second

// readiness asks the API server whether it is ready, on the route with no faults.
type readiness struct {
	client *http.Client
	url    string
}

func newReadiness(config *rest.Config) (readiness, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return readiness{}, err
	}
	client, err := rest.HTTPClientFor(config)
	return readiness{client, server.JoinPath("readyz").String()}, err
}

func (r readiness) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, promptly)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil)
	if err != nil {
		return err
	}
	resp, err := r.client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answered %s", resp.Status)
	}
	return nil
}

// An alibi gathers, during one wait for the cache to come online, whether the API server gave it a reason not to.
type alibi struct {
	server  readiness
	checked bool
	lapse   string
}

func (a *alibi) check(ctx context.Context) {
	if err := a.server.check(ctx); err == nil {
		a.checked = true
	} else if ctx.Err() == nil { // The end of the wait is no lapse.
		a.lapse = err.Error()
	}
}

// excuse returns nil if the cache is to blame for a wait that ran out, and otherwise its error with the reason.
func (a *alibi) excuse(unmet error) error {
	switch {
	case a.lapse != "":
		return fmt.Errorf("%w; the API server itself was slow or not ready: %s", unmet, a.lapse)
	case !a.checked:
		return fmt.Errorf("%w; the API server itself was not seen to be ready", unmet)
	}
	return nil
}
