package operator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/history"
)

func TestAnOperatorIsBlindUntilItWatchesAgain(t *testing.T) {
	pods, secrets := request("watch", "pods", "", 200), request("watch", "secrets", "", 200)
	standby := pods
	standby.Node = "operator-2"
	endPods, end := history.Step{Args: "{link: operator-apiserver, resource: pods}"}, history.Fault{Verb: "end-watch", Stage: history.Injected}
	for name, c := range map[string]struct {
		records []history.Record
		blindTo string
	}{
		"watching":                   {[]history.Record{pods, secrets}, ""},
		"crashed":                    {[]history.Record{pods, history.Exit{}}, "pods"},
		"half started again":         {[]history.Record{pods, secrets, history.Exit{}, pods}, "secrets"},
		"a standby took over":        {[]history.Record{pods, history.Exit{}, standby}, ""},
		"one watch ended":            {[]history.Record{pods, secrets, endPods, end}, "pods"},
		"told to list again":         {[]history.Record{pods, endPods, end, request("watch", "pods", "", 410)}, "pods"},
		"listed again":               {[]history.Record{pods, secrets, endPods, end, pods}, ""},
		"every watch ended":          {[]history.Record{pods, secrets, history.Step{Args: "{link: l}"}, end, pods}, "secrets"},
		"only the standby is back":   {[]history.Record{pods, standby, endPods, end, standby}, "pods"},
		"refused":                    {[]history.Record{pods, history.Fault{Verb: "partition", Mode: "refuse", Stage: history.Injected}}, "pods"},
		"a stall ends no watch":      {[]history.Record{pods, history.Fault{Verb: "partition", Mode: "stall", Stage: history.Injected}}, ""},
		"a watch it was never given": {[]history.Record{request("watch", "pods", "", 403)}, ""},
	} {
		a := newActivity(nil)
		for n := range c.records {
			a.catchUp(story(c.records[:n+1]...))
		}
		assert.Equal(t, c.blindTo, a.watches.missing(), name)
	}
}

func TestLeasesEventsAndReadsAreNoActivity(t *testing.T) {
	a := newActivity(nil)
	written := a.catchUp(story(request("update", "leases", "l", 200), request("create", "events", "e", 201), request("list", "pods", "", 200)))
	assert.Empty(t, written)
	assert.Zero(t, a.attempts)
	assert.Equal(t, 1, a.renewals)
	assert.Equal(t, "operator-1", a.leader)
}

func TestAWriteWithNoReplyMayHaveLanded(t *testing.T) {
	cutOff := request("create", "pods", "p", 0)
	assert.Equal(t, []history.Request{cutOff}, newActivity(nil).catchUp(story(cutOff, request("create", "secrets", "s", 403))))
}

func TestTheRoutineRenewalOfAWatchIsNoUpset(t *testing.T) {
	a, pods := newActivity(nil), request("watch", "pods", "", 200)
	a.catchUp(story(pods))
	before := a.upsets
	a.catchUp(story(pods, pods))
	assert.Equal(t, before, a.upsets)
}

func TestOnlyExitsSinceTheLastFaultCount(t *testing.T) {
	exit, heal := history.Exit{Status: 1}, history.Fault{Verb: "partition", Stage: history.Healed}
	exitingFor := func(records ...history.Record) time.Duration {
		a := newActivity(nil)
		a.catchUp(story(records...))
		return a.replicas.of("operator-1").exitingFor()
	}
	assert.Equal(t, 2*time.Second, exitingFor(heal, exit, exit, exit))
	assert.Zero(t, exitingFor(exit, exit, heal, exit, exit))
}
