package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

var errOffline = errors.New("the API server is out of reach")

// Probe says how the API server's health is watched.
type Probe struct {
	Interval, Timeout time.Duration
}

// Upstream is the route to the API server, and whether it works. It counts as working until a probe fails.
type Upstream struct {
	url       *url.URL
	transport http.RoundTripper
	dialer    *connrotation.Dialer
	probe     Probe

	mu sync.Mutex
	// spell lasts as long as the present spell of being online. While offline it is the last one, which has ended.
	spell    context.Context
	endSpell context.CancelFunc
	// probed is closed, and replaced, by each probe that succeeds.
	probed chan struct{}
}

// NewUpstream returns the route that config describes. Call Monitor to keep its state current.
func NewUpstream(config *rest.Config, probe Probe) (*Upstream, error) {
	u := &Upstream{dialer: connrotation.NewDialer(new(net.Dialer).DialContext), probe: probe, probed: make(chan struct{})}
	u.spell, u.endSpell = context.WithCancel(context.Background())
	config = rest.CopyConfig(config)
	config.Dial = u.dialer.DialContext
	var err error
	if u.url, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, fmt.Errorf("the API server's address: %w", err)
	}
	if u.transport, err = rest.TransportFor(config); err != nil {
		return nil, fmt.Errorf("the API server's credentials: %w", err)
	}
	return u, nil
}

// Monitor probes the API server until the context ends.
func (u *Upstream) Monitor(ctx context.Context) {
	for {
		err := u.check(ctx)
		if ctx.Err() != nil {
			return
		}
		u.record(err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(u.probe.Interval):
		}
	}
}

func (u *Upstream) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, u.probe.Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.url.JoinPath("readyz").String(), nil)
	if err != nil {
		return err
	}
	resp, err := u.transport.RoundTrip(req)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, resp.Body)
	if resp.StatusCode != http.StatusOK { // An API server that is starting answers 403 until it has read its roles.
		err = fmt.Errorf("/readyz answered %s", resp.Status)
	}
	return errors.Join(err, resp.Body.Close())
}

func (u *Upstream) record(failure error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	wasOnline := u.spell.Err() == nil
	if failure != nil {
		if wasOnline {
			slog.Warn("offline", "err", failure)
		}
		u.endSpell()
		u.dialer.CloseAll() // Or the next probe would queue behind a dead connection.
		return
	}
	if !wasOnline {
		slog.Info("online")
		u.spell, u.endSpell = context.WithCancel(context.Background())
	}
	close(u.probed)
	u.probed = make(chan struct{})
}

// whileOnline returns a context that also ends when a probe fails, or errOffline if the last one did.
func (u *Upstream) whileOnline(ctx context.Context) (context.Context, context.CancelFunc, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.spell.Err() != nil {
		return nil, nil, errOffline
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(u.spell, cancel)
	return ctx, func() { stop(); cancel() }, nil
}

// awaitProbe waits for the next probe that succeeds.
func (u *Upstream) awaitProbe(ctx context.Context) error {
	u.mu.Lock()
	probed := u.probed
	u.mu.Unlock()
	select {
	case <-probed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
