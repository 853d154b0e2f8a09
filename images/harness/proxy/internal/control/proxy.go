package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/link"
	"github.com/aftershock/aftershock/images/harness/proxy/internal/requests"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// proxy holds the links of a world and has a method for each control call.
type proxy struct {
	journal *linkapi.Journal
	rules   *requests.Rules

	mu     sync.Mutex
	links  map[string]*link.Link
	layers map[string]*requests.Layer
}

func newProxy() *proxy {
	events := new(linkapi.Journal)
	return &proxy{
		journal: events,
		rules:   requests.NewRules(events),
		links:   map[string]*link.Link{},
		layers:  map[string]*requests.Layer{},
	}
}

func (p *proxy) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.links {
		l.Close()
	}
	for _, layer := range p.layers {
		layer.Close()
	}
}

func (p *proxy) createLink(_ context.Context, call linkapi.Call) (string, error) {
	spec := call.Link
	if spec.Name == "" {
		return "", errors.New("a link needs a name")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.startLink(spec); err != nil {
		return "", fmt.Errorf("link %q: %w", spec.Name, err)
	}
	return p.links[spec.Name].Addr(), nil
}

func (p *proxy) startLink(spec linkapi.Link) error {
	if p.links[spec.Name] != nil {
		return errors.New("it exists already")
	}
	for _, addr := range []string{spec.Listen, spec.Upstream} {
		if host, port, err := net.SplitHostPort(addr); err != nil || host == "" || port == "" {
			return fmt.Errorf("%q is not a host:port address", addr)
		}
	}
	upstream := spec.Upstream
	if spec.Requests != nil {
		layer, err := requests.NewLayer(spec, p.rules, p.journal)
		if err != nil {
			return err
		}
		p.layers[spec.Name], upstream = layer, layer.Addr()
	}
	l, err := link.New(spec.Name, spec.Listen, upstream)
	if err != nil {
		if layer := p.layers[spec.Name]; layer != nil {
			layer.Close()
			delete(p.layers, spec.Name)
		}
		return err
	}
	p.links[spec.Name] = l
	return nil
}

func (p *proxy) link(name string) (*link.Link, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.links[name]; l != nil {
		return l, nil
	}
	return nil, fmt.Errorf("there is no link %q; the links are %q", name, slices.Sorted(maps.Keys(p.links)))
}

func (p *proxy) layer(name string) (*requests.Layer, error) {
	if _, err := p.link(name); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if layer := p.layers[name]; layer != nil {
		return layer, nil
	}
	return nil, fmt.Errorf("link %q carries bytes and does not see requests; create it with a request layer", name)
}

func (p *proxy) setConditions(_ context.Context, call linkapi.Call) (struct{}, error) {
	l, err := p.link(call.Name)
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, l.SetConditions(call.Conditions)
}

func (p *proxy) reset(_ context.Context, call linkapi.Call) (int, error) {
	l, err := p.link(call.Name)
	if err != nil {
		return 0, err
	}
	return l.Reset(), nil
}

func (p *proxy) probe(ctx context.Context, call linkapi.Call) (linkapi.Probe, error) {
	l, err := p.link(call.Name)
	if err != nil {
		return linkapi.Probe{}, err
	}
	return l.Probe(ctx)
}

func (p *proxy) counters(_ context.Context, call linkapi.Call) (linkapi.Counters, error) {
	l, err := p.link(call.Name)
	if err != nil {
		return linkapi.Counters{}, err
	}
	return l.Counters(), nil
}

func (p *proxy) addRule(_ context.Context, call linkapi.Call) (struct{}, error) {
	if _, err := p.layer(call.Rule.Link); err != nil {
		return struct{}{}, err
	}
	return struct{}{}, p.rules.Add(call.Rule)
}

func (p *proxy) release(_ context.Context, call linkapi.Call) (int, error) {
	return p.rules.Release(call.Name, call.Outcome)
}

func (p *proxy) removeRule(_ context.Context, call linkapi.Call) (int, error) {
	return p.rules.Remove(call.Name, call.Outcome)
}

func (p *proxy) endWatches(_ context.Context, call linkapi.Call) (int, error) {
	layer, err := p.layer(call.Name)
	if err != nil {
		return 0, err
	}
	return layer.EndWatches(call.Match)
}

func (p *proxy) lastSeq(context.Context, linkapi.Call) (uint64, error) {
	return p.journal.Last(), nil
}
