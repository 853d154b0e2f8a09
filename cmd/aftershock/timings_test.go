package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestAStrangerInheritsNoTimingOfAReference(t *testing.T) {
	for _, s := range suites() {
		var reference struct{ Timings map[string]string }
		require.NoError(t, yaml.Unmarshal(s.Reference, &reference))
		require.NotEmpty(t, reference.Timings)
		for name := range reference.Timings {
			assert.Contains(t, s.Timings, name, s.Name)
		}
	}
}
