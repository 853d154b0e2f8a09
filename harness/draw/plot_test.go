package draw

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

type work struct{ N int }

func (work) Verb() string { return "work" }

// choose returns the named faults of one node that has everything.
func choose(names ...string) []faults.Choice {
	var places []faults.Place
	for _, on := range []faults.Aim{faults.Node, faults.Link, faults.Cluster, faults.Request, faults.Event, faults.DiskOp} {
		site := faults.Site{On: on, Has: ^faults.Need(0), Node: "n", Role: "n", Leader: "n", Link: "l"}
		places = append(places, faults.Place{Site: site, Nodes: []string{"n"}})
	}
	return faults.Choose(places, names)
}

var usual, few = choose(), choose("fail-read", "partition")

func drawn(seed uint64, choices []faults.Choice, workload func(*Script)) []scenario.Step {
	return Steps(rand.New(rand.NewPCG(seed, 0)), choices, workload)
}

func play(s *Script) { s.Play(Plot{Work: func() { s.Add(work{}) }}) }

func TestSubsetFavoursTheHeavyAndRepeatsNone(t *testing.T) {
	s, chosen := &Script{Rand: rand.New(rand.NewPCG(1, 0))}, map[int]int{}
	for range 1000 {
		subset := s.Subset(2, []Kind{{Weight: 1}, {Weight: 3}, {Weight: 9}})
		require.Len(t, subset, 2)
		require.NotEqual(t, subset[0].Weight, subset[1].Weight)
		chosen[subset[0].Weight]++
		chosen[subset[1].Weight]++
	}
	assert.IsIncreasing(t, []int{0, chosen[1], chosen[3], chosen[9]})
}

func TestOneStepCuresAllTheFaultsThatShareIt(t *testing.T) {
	slow, cut, heal := step.Latency{Link: "l"}, step.Partition{Link: "l"}, step.Heal{Link: "l"}
	assert.Equal(t, []scenario.Step{slow, cut, heal}, drawn(1, usual, func(s *Script) {
		s.Inject(slow, heal)
		s.Inject(cut, heal)
		require.True(t, s.Under(step.Slows))
		s.Cure()
		assert.Empty(t, s.InForce())
	}))
}

func TestARunNestsFaultsAndIsObservedWithNoneInForce(t *testing.T) {
	deepest, restartsInside := 0, 0
	for seed := range uint64(200) {
		drawn(seed, usual, func(s *Script) {
			s.Play(Plot{
				Work: func() { s.Add(work{}) },
				After: func(effects step.Effect, _ string) {
					if effects&step.Restarts != 0 && len(s.InForce()) > 0 {
						restartsInside++
					}
				},
				Dwell:   func() { deepest = max(deepest, len(s.InForce())) },
				Observe: func() { require.Empty(t, s.InForce()) },
			})
			require.Empty(t, s.InForce())
		})
	}
	assert.Equal(t, maxWindows, deepest)
	assert.Positive(t, restartsInside)
}

func TestEachKindIsDrawnWhenNamedAndAnOptionalOneOnlyThen(t *testing.T) {
	mix := func(s *Script) { s.Mix(work{1}, work{2}) }
	for _, workload := range []func(*Script){play, mix} {
		for _, k := range faults.Kinds() {
			steps := drawn(1, choose(k.Name), workload)
			assert.True(t, slices.ContainsFunc(steps, func(s scenario.Step) bool { return s.Verb() == k.Verb }), k.Name)
		}
		for seed := range uint64(200) {
			for _, s := range drawn(seed, usual, workload) {
				require.Zero(t, faults.RowOf(s.Verb()).Effects&step.DamagesFiles)
			}
			for _, s := range drawn(seed, few, workload) {
				if faults.RowOf(s.Verb()).Effects != 0 {
					require.Contains(t, []string{"fail-request", "partition"}, s.Verb())
				}
			}
		}
	}
}

func TestMixKeepsTheWorkloadAndAddsOnlyFaults(t *testing.T) {
	furthest := 0
	for _, workload := range [][]scenario.Step{{}, {step.Sleep{}}, {work{1}, step.Sleep{}, work{2}}} {
		for seed := range uint64(300) {
			steps := drawn(seed, usual, func(s *Script) { s.Mix(workload...) })
			require.Greater(t, len(steps), len(workload))
			require.Equal(t, workload, slices.DeleteFunc(steps, func(s scenario.Step) bool {
				if at := faults.TriggerOf(s); at != nil && at.Request != nil {
					furthest = max(furthest, at.Request.Nth)
				}
				return s.Verb() != "work" && s.Verb() != "sleep"
			}))
		}
	}
	assert.Greater(t, furthest, 8, "no write is too late to be struck")
}

func TestMixGivesNoWorkWhileTheAPIServerIsDown(t *testing.T) {
	for seed := range uint64(20) {
		steps := drawn(seed, choose("stop-apiserver"), func(s *Script) { s.Mix(work{1}, work{2}) })
		stop := slices.Index(steps, scenario.Step(step.StopAPIServer{}))
		require.GreaterOrEqual(t, stop, 0)
		assert.Equal(t, step.StartAPIServer{}, steps[stop+1])
	}
}

func TestTamperKeepsToTheSoaksFaults(t *testing.T) {
	verbs := func(choices []faults.Choice) (all []string) {
		for seed := range uint64(20) {
			for _, s := range drawn(seed, choices, func(s *Script) { s.Tamper("n") }) {
				all = append(all, s.Verb())
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(all)))
	}
	assert.Empty(t, verbs(usual))
	assert.Equal(t, []string{"age-files", "remove-files", "truncate-files"}, verbs(choose("default", "damage", "age-files")))
}
