package consumers

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/aftershock/aftershock/harness"
)

const (
	probePeriod = 50 * time.Millisecond
	// probeTimeout ends a request to a gateway that was stopped meanwhile. One
	// missing reply is never held against it.
	probeTimeout = 2 * time.Second
	maxNameBytes = 512
)

// A prober learns who holds each key by asking the gateway.
type prober struct {
	world   harness.World
	gateway harness.Node
	client  *http.Client

	// asking lets one round run at a time, so answers are recorded in the order given.
	asking sync.Mutex
	last   map[credential]answer

	mu          sync.Mutex
	credentials []credential
}

func newProber(w harness.World) *prober {
	gateway := w.Nodes(roleGateway)[0]
	return &prober{
		world: w, gateway: gateway, client: gateway.Client(portHTTP),
		last: map[credential]answer{}, credentials: []credential{unissued},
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

func (p *prober) follow(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) { p.round(ctx) }, probePeriod)
	return nil
}

// round asks about every credential, the unissued one first.
func (p *prober) round(ctx context.Context) []answer {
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
			answers[i] = p.ask(ctx, c)
			alive = answers[i].Status != 0
		}
		if ctx.Err() == nil && answers[i] != p.last[c] {
			p.last[c] = answers[i]
			p.world.Record(laneClient, answers[i])
		}
	}
	return answers
}

func (p *prober) ask(ctx context.Context, c credential) answer {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	a := answer{Credential: c}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://gateway/"+c.Namespace+"/"+c.Plugin, nil)
	if err != nil {
		return a
	}
	present(request, c)
	response, err := p.client.Do(request)
	if err != nil {
		return a
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxNameBytes))
	if err != nil {
		return a
	}
	if a.Status = response.StatusCode; a.Status == http.StatusOK {
		a.Name = strings.TrimSpace(string(body))
	}
	return a
}

// present adds a credential to a request. The signature is that of HTNN's
// hmacAuth plugin (mosn/htnn, plugins/plugins/hmacauth), for an empty query.
func present(r *http.Request, c credential) {
	if c.Plugin == pluginKey {
		r.Header.Set("X-Api-Key", c.key())
		return
	}
	date := time.Now().UTC().Format(http.TimeFormat)
	mac := hmac.New(sha256.New, []byte(c.secret()))
	mac.Write(fmt.Appendf(nil, "%s\n%s\n\n%s\n%s\n", r.Method, r.URL.Path, c.key(), date))
	r.Header.Set("Date", date)
	r.Header.Set("X-Hmac-Access-Key", c.key())
	r.Header.Set("X-Hmac-Signature", base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}
