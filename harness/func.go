package harness

import (
	"context"
	"slices"
)

// A Func is a step of a [Scenario] that calls the test's own code, which may use the world's cluster and nodes.
// An error makes the run inconclusive. It is part of the workload, so a suite with baselines calls it in those too.
type Func func(context.Context, World) error

// Verb implements Step.
func (Func) Verb() string { return "go-func" }

// A funcCall stands for a Func in a scenario, which must be plain data.
type funcCall struct {
	Step int `yaml:"step"`
}

func (funcCall) Verb() string { return Func(nil).Verb() }

// withFuncs returns a suite that can carry out the Funcs among some steps, and those steps as it knows them.
func withFuncs(s *Suite, steps []Step) (*Suite, []Step) {
	plain := slices.Clone(steps)
	funcs := map[int]Func{}
	for i, step := range steps {
		if f, ok := step.(Func); ok {
			plain[i], funcs[i+1] = funcCall{Step: i + 1}, f
		}
	}
	if len(funcs) == 0 || s.Open == nil {
		return s, steps
	}
	// A scenario's baselines and its own run come one after the other.
	var world World
	extended := *s
	extended.Open = func(ctx context.Context, w World) (Driver, error) {
		world = w
		return s.Open(ctx, w)
	}
	call := func(_ Driver, ctx context.Context, c funcCall) error { return funcs[c.Step](ctx, world) }
	extended.Steps = append(slices.Clone(s.Steps), Define("Calls the test's own code.", call))
	return &extended, plain
}
