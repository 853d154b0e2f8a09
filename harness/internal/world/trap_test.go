package world

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/suite"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// A fakeRule keeps what it was told.
type fakeRule struct{ calls []string }

func (r *fakeRule) set(_ context.Context, _ string, times int) error {
	r.calls = append(r.calls, fmt.Sprint("set ", times))
	return nil
}

func (r *fakeRule) remove(context.Context, string, linkapi.Outcome) error {
	r.calls = append(r.calls, "remove")
	return nil
}

// A trapRig is one trap on the disks of two nodes.
type trapRig struct {
	*traps
	trap    *trap
	log     *faultLog
	rules   [2]fakeRule
	pending []func(context.Context) error
}

func setTrap(t *testing.T, tr *trap) *trapRig {
	r := &trapRig{trap: tr, log: newTestLog()}
	r.traps = &traps{background: func(work func(context.Context) error) { r.pending = append(r.pending, work) }}
	tr.fault = r.log.inject("lane", history.Fault{Verb: "trap"})
	for i := range r.rules {
		tr.places = append(tr.places, &place{node: &node{}, rule: &r.rules[i]})
	}
	require.NoError(t, r.set(t.Context(), tr))
	return r
}

func (r *trapRig) catch(i int) {
	r.caught("node", "caught", nil, linkapi.Request{}, func(p *place) bool { return p == r.trap.places[i] })
}

func TestAFailureHealsWhenEveryPlaceHasHadItsCatches(t *testing.T) {
	r := setTrap(t, &trap{times: 2})
	require.ErrorIs(t, r.awaitHit(t.Context(), r.trap, 0), suite.ErrUnmet)
	for _, place := range []int{0, 0, 1} {
		r.catch(place)
		require.NoError(t, r.awaitHit(t.Context(), r.trap, 0))
		assert.Len(t, r.log.active(), 1)
	}
	r.catch(1)
	assert.Empty(t, r.log.active())
}

func TestAHoldLastsUntilItIsReleased(t *testing.T) {
	r := setTrap(t, &trap{times: 1, holds: true})
	r.catch(0)
	r.catch(1)
	assert.Len(t, r.log.active(), 1)
	for range 2 {
		require.NoError(t, r.release(t.Context(), r.trap))
	}
	r.catch(0)
	assert.Equal(t, []string{"set 1", "remove"}, r.rules[0].calls)
	assert.Equal(t, []string{"trap injected", "trap bit: caught", "trap bit: caught", "trap healed: released"},
		r.log.lines())
}

func TestAHoldForAWhileReleasesItselfBeforeItCountsAsHit(t *testing.T) {
	r := setTrap(t, &trap{holds: true, lasts: time.Nanosecond})
	r.catch(0)
	r.catch(1)
	require.Len(t, r.pending, 1)
	select {
	case <-r.trap.hit:
		t.Fatal("it counts as hit while it is in force")
	default:
	}
	require.NoError(t, r.pending[0](t.Context()))
	require.NoError(t, r.awaitHit(t.Context(), r.trap, 0))
	assert.Empty(t, r.log.active())
	assert.Equal(t, []string{"set 0", "remove"}, r.rules[1].calls)
}

func TestABootSetsOnlyTheCatchesThatAreLeft(t *testing.T) {
	r := setTrap(t, &trap{times: 2})
	for range 2 {
		r.catch(0)
		require.NoError(t, r.rearm(t.Context(), r.trap.places[0].node))
	}
	assert.Equal(t, []string{"set 2", "set 1"}, r.rules[0].calls)
	assert.Equal(t, []string{"set 2"}, r.rules[1].calls)
}

func TestARestartEndsOnlyAHoldThatHasCaught(t *testing.T) {
	r := setTrap(t, &trap{times: 1, holds: true})
	r.catch(0)
	for _, p := range r.trap.places {
		require.NoError(t, r.releaseCaught(t.Context(), p.node))
	}
	assert.Equal(t, []string{"set 1", "remove"}, r.rules[0].calls)
	assert.Equal(t, []string{"set 1"}, r.rules[1].calls)
}

func TestAnArmedFaultFiresOnceAndLeavesItsOtherPlaces(t *testing.T) {
	var struck []*place
	r := setTrap(t, &trap{times: 1, holds: true, strike: func(p *place) func(context.Context) error {
		struck = append(struck, p)
		return func(context.Context) error { return nil }
	}})
	r.catch(1)
	r.catch(0)
	require.Len(t, r.pending, 1)
	require.NoError(t, r.pending[0](t.Context()))
	require.NoError(t, r.release(t.Context(), r.trap))
	assert.Equal(t, r.trap.places[1:], struck)
	assert.Equal(t, []string{"set 1", "remove"}, r.rules[0].calls)
	assert.Equal(t, []string{"set 1"}, r.rules[1].calls, "the fault ends its own hold")
}

// A slowRule is set only when it is let.
type slowRule struct {
	fakeRule
	let chan struct{}
}

func (r *slowRule) set(ctx context.Context, id string, times int) error {
	<-r.let
	return r.fakeRule.set(ctx, id, times)
}

func TestACatchRemovesNoRuleBeforeItIsSet(t *testing.T) {
	strike := func(*place) func(context.Context) error { return func(context.Context) error { return nil } }
	for _, tr := range []*trap{{strike: strike}, {lasts: time.Nanosecond}} {
		synctest.Test(t, func(t *testing.T) {
			ts := &traps{background: func(work func(context.Context) error) {
				go func() { assert.NoError(t, work(t.Context())) }()
			}}
			slow := &slowRule{let: make(chan struct{})}
			tr.fault = newTestLog().inject("lane", history.Fault{Verb: "trap"})
			tr.places = []*place{{rule: &fakeRule{}}, {rule: slow}}
			go func() { assert.NoError(t, ts.set(t.Context(), tr)) }()
			synctest.Wait()
			ts.caught("node", "caught", nil, linkapi.Request{}, func(p *place) bool { return p == tr.places[0] })
			time.Sleep(time.Second)
			close(slow.let)
			<-tr.hit
			assert.Equal(t, []string{"set 0", "remove"}, slow.calls)
		})
	}
}
