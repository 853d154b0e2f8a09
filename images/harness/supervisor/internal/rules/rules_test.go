//go:build linux

package rules_test

import (
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/rules"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// call is an operation on its way through a set.
type call struct {
	interrupted    chan struct{}
	doomed, landed atomic.Bool
	result         chan error
}

// begin returns once the operation has finished or is held.
func begin(s *rules.Set, op nodeapi.Op, names ...string) *call {
	c := &call{interrupted: make(chan struct{}), result: make(chan error, 1)}
	request := rules.Request{Operation: nodeapi.Operation{Op: op}, Names: names, Interrupted: c.interrupted, Doomed: c.doomed.Load}
	go func() { c.result <- s.Do(request, func() error { c.landed.Store(true); return nil }) }()
	synctest.Wait()
	return c
}

func newSet(t *testing.T, all ...nodeapi.Rule) *rules.Set {
	t.Helper()
	s := rules.NewSet(new(nodeapi.Journal))
	for _, r := range all {
		require.NoError(t, s.Add(r))
	}
	return s
}

func TestNthAndTimesCountOnlyMatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rule := nodeapi.Rule{ID: "r", Action: nodeapi.Fail, Path: "*.db", Nth: 2, Times: 2}
		s := newSet(t, rule)
		require.ErrorContains(t, s.Add(rule), "already in force")
		for _, want := range []error{nil, syscall.EIO, syscall.EIO, nil} {
			require.NoError(t, <-begin(s, nodeapi.OpRead, "a.db").result)
			require.NoError(t, <-begin(s, nodeapi.OpWrite, "a.log").result)
			c := begin(s, nodeapi.OpRename, "temp", "a.db")
			assert.Equal(t, want, <-c.result)
			assert.Equal(t, want == nil, c.landed.Load())
		}
		status, err := s.Release("r")
		require.NoError(t, err)
		assert.Equal(t, nodeapi.RuleStatus{Matched: 4, Fired: 2}, status)
	})
}

func TestRulesCombine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSet(t, nodeapi.Rule{ID: "after", Action: nodeapi.HoldAfter}, nodeapi.Rule{ID: "before", Action: nodeapi.HoldBefore})
		c := begin(s, nodeapi.OpWrite, "f")
		for _, id := range []string{"before", "after"} {
			assert.Empty(t, c.result)
			assert.Equal(t, id == "after", c.landed.Load())
			status, err := s.Release(id)
			require.NoError(t, err)
			assert.Equal(t, 1, status.Holding)
			synctest.Wait()
		}
		require.NoError(t, <-c.result)
	})
}

func TestOnlyDeathEndsAHoldEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSet(t, nodeapi.Rule{ID: "r", Action: nodeapi.HoldBefore})
		c := begin(s, nodeapi.OpWrite, "f")
		close(c.interrupted)
		time.Sleep(time.Second)
		assert.Empty(t, c.result)
		c.doomed.Store(true)
		require.ErrorIs(t, <-c.result, syscall.EINTR)

		abandoned := begin(s, nodeapi.OpWrite, "f")
		s.Abandon()
		require.ErrorIs(t, <-abandoned.result, syscall.EINTR)
		assert.False(t, c.landed.Load() || abandoned.landed.Load())
	})
}
