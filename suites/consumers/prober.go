package consumers

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness"
)

const (
	probePeriod = 50 * time.Millisecond
	// probeTimeout ends a request to a gateway that was stopped meanwhile. One
	// missing reply is never held against it.
	probeTimeout = 2 * time.Second
	maxBodyBytes = 64 << 10
	maxNameBytes = 512
)

// A prober learns who holds each key by asking the gateway.
type prober struct {
	world    harness.World
	gateway  harness.Node
	client   *http.Client
	protocol *protocol

	// asking lets one round run at a time, so answers are recorded in the order given.
	asking sync.Mutex
	last   map[credential]answer
	// asked is when the last round ended.
	asked time.Time
	// requests are those of the second in which they were made, since each carries its date.
	requests map[credential]*http.Request
	made     time.Time

	mu          sync.Mutex
	credentials []credential
}

func newProber(w harness.World, p *protocol) *prober {
	gateway := w.Nodes(roleGateway)[0]
	client := *gateway.Client(portHTTP)
	// A gateway may refuse a key by sending its bearer to a login page.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &prober{
		world: w, gateway: gateway, client: &client, protocol: p,
		last: map[credential]answer{}, credentials: []credential{p.unissued},
	}
}

func (p *prober) add(credentials []credential) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range credentials {
		if !slices.Contains(p.credentials, c) {
			p.credentials = append(p.credentials, c)
		}
	}
}

// follow lets the rounds of a wait stand in for its own.
func (p *prober) follow(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(p.untilNextRound()):
		}
		if p.untilNextRound() > 0 {
			continue
		}
		if _, err := p.round(ctx); err != nil {
			return err
		}
	}
}

func (p *prober) untilNextRound() time.Duration {
	p.asking.Lock()
	defer p.asking.Unlock()
	return time.Until(p.asked.Add(probePeriod))
}

// round asks about every credential, the unissued one first.
func (p *prober) round(ctx context.Context) ([]answer, error) {
	p.asking.Lock()
	defer p.asking.Unlock()
	p.mu.Lock()
	credentials := slices.Clone(p.credentials)
	p.mu.Unlock()

	answers := make([]answer, len(credentials))
	alive := p.gateway.Running()
	for i, c := range credentials {
		answers[i] = answer{Credential: c}
		if alive {
			var err error
			if answers[i], err = p.ask(ctx, c); err != nil {
				return nil, err
			}
			alive = answers[i].Status != 0
		}
		if ctx.Err() == nil && answers[i] != p.last[c] {
			p.last[c] = answers[i]
			p.world.Record(laneClient, answers[i])
		}
	}
	p.asked = time.Now()
	return answers, nil
}

func (p *prober) present(ctx context.Context, c credential) (_ *http.Request, err error) {
	if second := time.Now().Truncate(time.Second); !second.Equal(p.made) {
		p.requests, p.made = map[credential]*http.Request{}, second
	}
	if p.requests[c] == nil {
		if p.requests[c], err = p.protocol.present(ctx, c); err != nil {
			return nil, err
		}
	}
	return p.requests[c].Clone(ctx), nil
}

// ask fails only if the target's expressions do.
func (p *prober) ask(ctx context.Context, c credential) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	silence := answer{Credential: c}
	request, err := p.present(ctx, c)
	if err != nil {
		return silence, err
	}
	response, err := p.client.Do(request)
	if err != nil {
		return silence, nil
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes))
	if err != nil {
		return silence, nil
	}
	return p.protocol.interpret(c, response, body)
}
