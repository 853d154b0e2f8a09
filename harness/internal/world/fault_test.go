package world

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
)

func newTestLog() *faultLog {
	var h history.History
	return newFaultLog(func(lane string, r history.Record) history.Event {
		return h.Add(time.Duration(len(h.Events)), lane, r)
	})
}

func (l *faultLog) lines() (all []string) {
	for _, e := range history.All[history.Fault](&l.history) {
		all = append(all, e.Value.String())
	}
	return all
}

func TestAFaultIsInForceFromItsInjectionUntilItHeals(t *testing.T) {
	log := newTestLog()
	f := log.begin("a", history.Fault{Verb: "crash"})
	f.stage(history.Armed, "")
	assert.Empty(t, log.active())
	f.stage(history.Injected, "")
	assert.Len(t, log.active(), 1)
	f.heal("once")
	f.heal("twice")
	assert.Empty(t, log.active())
	assert.Equal(t, []string{"crash armed", "crash injected", "crash healed: once"}, log.lines())
}

func TestASeedDoesNotDependOnTheOrderOfOtherLanes(t *testing.T) {
	cut := history.Fault{Verb: "power-cut"}
	one, other := newTestLog(), newTestLog()
	other.begin("b", cut)
	first := one.begin("a", cut).seed()
	assert.Equal(t, first, other.begin("a", cut).seed())
	assert.NotEqual(t, first, one.begin("a", cut).seed())
}

type fakeCluster struct {
	cluster.ControlPlane
	stops, starts int
}

func (c *fakeCluster) StopAPIServer(context.Context) (string, error) {
	c.stops++
	return "down", nil
}

func (c *fakeCluster) StartAPIServer(context.Context) (string, error) {
	c.starts++
	return "up", nil
}

func TestAnOutageOfTheAPIServerIsOneFault(t *testing.T) {
	c, log := &fakeCluster{}, newTestLog()
	p := &controlPlane{cluster: c, faults: log}
	for _, s := range []scenario.Step{step.StartAPIServer{}, step.StopAPIServer{}, step.StopAPIServer{}} {
		require.NoError(t, p.do(t.Context(), s))
	}
	assert.Len(t, log.active(), 1)
	require.NoError(t, p.endOutage(t.Context()))
	assert.Empty(t, log.active())
	assert.Equal(t, &fakeCluster{stops: 1, starts: 1}, c)
	require.EqualError(t, p.do(t.Context(), step.Crash{}), "crash is not a built-in step")
}

func TestARoutesFaultsCombine(t *testing.T) {
	r := &route{faults: []linkFault{
		{conditions: linkapi.Conditions{Latency: time.Second}},
		{conditions: partitionConditions(step.Partition{Direction: "to-server"})},
		{conditions: linkapi.Conditions{Latency: time.Minute}},
	}}
	assert.Equal(t, linkapi.Conditions{Latency: time.Minute, StallUpstream: true}, r.conditions())
	r.dark = []*node{{}}
	assert.True(t, r.conditions().StallDownstream)
}
