package cache

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"github.com/aftershock/aftershock/harness"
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

// expect waits for the cache to do something that needs the API server. If it does not, for so long on end beside a
// ready API server, it is to blame, and the failure says what was seen. A lapse of the API server excuses only the time
// up to it; if the lapses go on, that is an error.
func (d *driver) expect(
	ctx context.Context, want string, within time.Duration, look func(context.Context) (string, bool),
) (failure string, err error) {
	since, excuse := d.world.Now(), errors.New("it was not seen to be ready")
	err = d.world.Await(ctx, want, 2*within+d.world.Timing("request"), func(ctx context.Context) (string, bool) {
		seen, ok := look(ctx)
		if ok || ctx.Err() != nil {
			return seen, ok
		}
		if lapse := d.server.check(ctx); lapse != nil {
			since, excuse = d.world.Now(), lapse
		} else if d.world.Now()-since >= within {
			failure = fmt.Sprintf("waited %s for %s; last seen: %s", within, want, seen)
		}
		return seen, failure != ""
	})
	if errors.Is(err, harness.ErrUnmet) {
		err = fmt.Errorf("%w; the API server itself was slow or not ready: %w", err, excuse)
	}
	return failure, err
}
