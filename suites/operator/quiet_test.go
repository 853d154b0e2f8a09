package operator

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

func TestWhatEndsAWait(t *testing.T) {
	const s = time.Second
	both := func(lasted time.Duration, renewals int, rest stillness) stillness {
		rest.idle = spell{lasted: lasted, renewals: renewals}
		rest.unchanged, rest.undisturbed = rest.idle, rest.idle
		return rest
	}
	leading, away := sight{counts: counts{renewals: 9}}, sight{absence: "no watch"}
	for name, c := range map[string]struct {
		still        stillness
		calm, proven bool
	}{
		"just now":                    {both(s/2, 0, stillness{}), false, false},
		"calm":                        {both(s, 0, stillness{}), true, false},
		"as long as a baseline waits": {both(5*s, 0, stillness{}), true, false},
		"twice that":                  {both(10*s, 0, stillness{}), true, true},
		"backing off after a fault":   {both(10*s, 0, stillness{pace: pace{backoff: s}}), true, false},
		"within a pause it has shown": {both(10*s, 0, stillness{pace: pace{pause: 9 * s}}), false, false},
		"still reading":               {both(3*s, 0, stillness{lastRead: 3 * s}), false, false},
		"polling":                     {both(4*s, 0, stillness{lastRead: 4 * s}), true, false},
		"its lease is not renewed":    {both(10*s, 1, stillness{sight: leading}), false, false},
		"its lease is renewed slowly": {both(10*s, 2, stillness{sight: leading}), true, false},
		"not back yet":                {both(29*s, 0, stillness{sight: away}), false, false},
		"never back":                  {both(30*s, 0, stillness{sight: away}), true, true},
		"waiting out a long lease":    {both(160*s, 0, stillness{sight: away, pace: pace{lease: 137 * s}}), false, false},
		"the cluster is at work":      {both(29*s, 0, stillness{sight: sight{pending: "a pod", controlled: true}}), true, false},
		"nothing will do that work":   {both(10*s, 0, stillness{sight: sight{pending: "a pod"}}), true, true},
		"a stand-in fails":            {both(30*s, 0, stillness{sight: sight{trouble: assert.AnError}}), false, false},
		"writing the same again":      {stillness{idle: spell{lasted: 2 * s}, unchanged: spell{lasted: 10 * s}}, true, true},
	} {
		c.still.config = config{calm: s, patience: 3 * s, requeue: 2 * s, deadline: 60 * s}
		assert.Equal(t, c.calm, c.still.isCalm(), name)
		assert.Equal(t, c.proven, c.still.isFinal(c.still.proof()), name)
	}
}

func TestWhatTheClusterHasYetToDo(t *testing.T) {
	const deleted = "metadata: {deletionTimestamp: '2026-01-02T03:04:05Z', finalizers: [%s]}"
	for _, c := range []struct{ resource, object, work string }{
		{"namespaces", fmt.Sprintf(deleted, ""), "is being deleted"},
		{"persistentvolumeclaims", fmt.Sprintf(deleted, "kubernetes.io/pvc-protection"), "is being deleted"},
		{"configmaps", fmt.Sprintf(deleted, "example.com/own"), ""},
		{"pods", "status: {phase: Running}", "is not ready"},
		{"pods", "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}", ""},
		{"deployments.apps", "spec: {replicas: 2}\nstatus: {replicas: 2, readyReplicas: 1}", "has not rolled out"},
		{"deployments.apps", "spec: {replicas: 2}\nstatus: {replicas: 2, readyReplicas: 2}", ""},
		{"jobs.batch", "status: {active: 1}", "has not finished"},
	} {
		o := sighting{Unstructured: manifest(t, c.object), resource: schema.ParseGroupResource(c.resource).WithVersion("v1")}
		assert.Equal(t, c.work, pendingFor(o), c.object)
	}
}

func TestOnlyAnEditThatIsGivenUpEndsTheComparison(t *testing.T) {
	d := &driver{baselines: make([]history.Entry[baseline], 2)}
	inVain := func(context.Context) error { return harness.ErrUnmet }
	require.ErrorIs(t, d.enqueue(t.Context(), task{run: inVain}), harness.ErrUnmet)
	require.NoError(t, d.missedEdit)
	require.ErrorIs(t, d.enqueue(t.Context(), task{isEdit: true, run: inVain}), harness.ErrUnmet)
	assert.Error(t, d.missedEdit)
}

func TestManyCreatesAreNotOneRestlessObject(t *testing.T) {
	s := stillness{earlier: map[id]tally{configMap("a"): {count: 90}}}
	s.config = config{calm: time.Second, maxWrites: 100}
	s.busiest, s.recent = s.weigh(map[id]tally{configMap(""): {150, time.Second}, configMap("a"): {110, time.Second}}, time.Minute)
	assert.False(t, s.restless())
	assert.Zero(t, s.recent, "nothing has been written of late")

	s.busiest, s.recent = s.weigh(map[id]tally{configMap(""): {150, time.Minute}, configMap("a"): {190, time.Second}}, time.Minute)
	assert.True(t, s.restless())
	assert.Equal(t, configMap(""), s.recent.Object)
}
