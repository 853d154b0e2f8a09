package cache

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
)

func TestFixtures(t *testing.T) { harness.Verify(t, Suite()) }

func TestGeneratorRepeatsItselfAndGivesValidSteps(t *testing.T) {
	var lengths []int
	for seed := range uint64(200) {
		steps := generate(rand.New(rand.NewPCG(seed, 0)))
		require.Equal(t, steps, generate(rand.New(rand.NewPCG(seed, 0))))
		for _, s := range steps {
			if checked, ok := s.(interface{ Validate() error }); ok {
				require.NoError(t, checked.Validate())
			}
		}
		lengths = append(lengths, len(steps))
	}
	require.GreaterOrEqual(t, slices.Min(lengths), 15)
}

func TestBadArgumentsAreRefused(t *testing.T) {
	require.ErrorContains(t, Get{Name: "../secrets"}.Validate(), "cannot name an object")
	require.ErrorContains(t, Watch{Client: "Kubelet/v1"}.Validate(), "cannot name a client")
	require.NoError(t, Watch{}.Validate())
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
