package cache

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

func TestFixtures(t *testing.T) { harness.Verify(t, Suite()) }

func TestGeneratedScenariosGiveFaultsSomethingToBite(t *testing.T) {
	const runs = 300
	var offlineWatches int
	for seed, steps := range harness.Draw(t, Suite(), runs) {
		var cut, noticed, watchedOffline bool
		for i, s := range steps {
			switch s := s.(type) {
			case step.Partition, step.StopAPIServer:
				cut = true
			case AwaitOffline:
				require.True(t, cut, "seed %d waits in vain", seed)
				noticed = true
			case step.Heal, step.StartAPIServer:
				cut, noticed = false, false
			case Watch:
				watchedOffline = watchedOffline || noticed
			case step.HoldRequest, step.FailRequest, step.DropReply:
				require.False(t, cut, "seed %d sets %s on a cut link", seed, s.Verb())
				require.Contains(t, []string{"get", "list", "patch"}, steps[i+1].Verb())
			case step.FailDisk:
				reads := s.Op == "open" || s.Op == "read" || s.Op == "read-dir"
				require.True(t, reads || !cut, "seed %d fails a write on a cut link", seed)
			case step.HoldDisk, step.HoldEvent, AwaitOnline:
				require.False(t, cut, "seed %d has %s on a cut link", seed, s.Verb())
			}
		}
		if watchedOffline {
			offlineWatches++
		}
	}
	require.Greater(t, offlineWatches, runs/4)
}

func TestBadArgumentsAreRefused(t *testing.T) {
	require.ErrorContains(t, Get{Name: "../secrets"}.Validate(), "cannot name an object")
	require.ErrorContains(t, Watch{Client: "Kubelet/v1"}.Validate(), "cannot name a client")
	require.NoError(t, Watch{}.Validate())
	require.NoError(t, Get{Resource: roles, Name: "system:a", Client: "kubelet/v1.34.1 (linux/arm64)"}.Validate())
	for want, s := range map[string]interface{ Validate() error }{
		"cannot name an object":       Get{Resource: nodes, Name: "system:a"},
		"are in no namespace":         List{Resource: nodes, Namespace: allNamespaces},
		"cannot name a namespace":     List{Resource: pods, Name: "a", Namespace: allNamespaces},
		"is no label selector":        List{Resource: pods, Selector: "a in b"},
		"is no field selector":        Watch{Resource: pods, FieldSelector: "a"},
		"spec.nodeName, status.phase": List{Resource: pods, FieldSelector: "spec.hostname=a"},
		"are no labels":               Update{Resource: pods, Name: "a", Labels: "a=b c"},
		"give it a client":            Delete{Resource: pods, Name: "a", DryRun: true},
		"have no status":              Patch{Resource: configMaps, Name: "a", Status: true},
		"leave out from or streaming": Watch{Resource: pods, From: matchAny, Streaming: true},
		"give whole seconds":          Watch{Resource: pods, Timeout: 1},
	} {
		require.ErrorContains(t, s.Validate(), want)
	}
	_, err := readConditions("Ready")
	require.ErrorContains(t, err, "Ready=True")
}

func TestDifference(t *testing.T) {
	a1, a2, b := at("a", 1), at("a", 2), at("b", 3)
	require.Empty(t, difference([]object{b, a1}, []object{a1, b}))
	require.Contains(t, difference([]object{a1}, []object{a1, b}), `lacks "b"`)
	require.Contains(t, difference([]object{a1, b}, []object{a1}), `still has "b"`)
	require.Contains(t, difference([]object{a1}, []object{a2}), `has "a" at resourceVersion 1`)
}
