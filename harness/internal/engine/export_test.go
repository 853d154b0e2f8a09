package engine

import (
	"context"
	"net/netip"
	"time"
)

// PretendMachine keeps a test's Clean from seeing the worlds that a developer has kept.
func PretendMachine(id string) { machine = func() string { return id } }

func (e *Engine) SetTimeout(d time.Duration) { e.timeout = d }

func (e *Engine) CreateNetworkAmong(ctx context.Context, candidates ...netip.Prefix) (Network, error) {
	// As for a remote engine, where only its refusal tells of an overlap.
	defer func(local bool) { e.local = local }(e.local)
	e.local = false
	return e.createNetwork(ctx, true, candidates)
}

var CandidateSubnets = candidateSubnets

func (e *Engine) OwnedBy(ctx context.Context, owner string) ([]Resource, error) {
	return e.inventory(ctx, func(o string) bool { return o == owner })
}
