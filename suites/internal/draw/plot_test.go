package draw

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/step"
)

func seeded(seed uint64) *Script { return NewScript(rand.New(rand.NewPCG(seed, 0))) }

func TestSubsetFavoursTheHeavyAndRepeatsNone(t *testing.T) {
	s, chosen := seeded(1), map[int]int{}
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
	s, heal := seeded(1), step.Heal{Link: "l"}
	s.SlowLink("l")
	s.Inject(step.Partition{Link: "l"}, heal)
	require.True(t, s.Slowed())
	s.Cure()
	assert.Empty(t, s.InForce())
	require.Len(t, s.Steps(), 3)
	assert.Equal(t, heal, s.Steps()[2])
}

func TestARunKeepsToAFewFaultsNestsThemAndIsObservedWithNoneInForce(t *testing.T) {
	deepest, restartsInside := 0, 0
	for seed := range uint64(200) {
		s, used := seeded(seed), map[string]bool{}
		var faults []Kind
		for i := range 10 {
			node := fmt.Sprint(i)
			faults = append(faults, Kind{Weight: 1, Unless: func() bool { return i == 0 }, Add: func() {
				used[node] = true
				s.Inject(step.Pause{Node: node}, step.Resume{Node: node})
			}})
		}
		s.Play(Plot{
			Faults:  faults,
			Work:    func() { s.Add(step.Sleep{}) },
			Restart: func() { restartsInside += min(len(s.InForce()), 1) },
			Dwell:   func() { deepest = max(deepest, len(s.InForce())) },
			Observe: func() { require.Empty(t, s.InForce()) },
		})
		require.Empty(t, s.InForce())
		require.LessOrEqual(t, len(used), 4)
		require.NotContains(t, used, "0")
	}
	assert.Equal(t, maxWindows, deepest)
	assert.Positive(t, restartsInside)
}
