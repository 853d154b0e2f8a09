package explore

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/draw"
	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

// A Plan fixes the scenarios of a soak.
type Plan struct {
	Suite string `json:"suite"`
	Seed  uint64 `json:"seed"`
	// Runs is the number over all shards, or 0 for no end.
	Runs int `json:"runs"`
	// Shard counts from 1 to Shards.
	Shard  int `json:"shard"`
	Shards int `json:"shards"`
	// Workload, if set, is the fixture into which the faults are mixed.
	Workload *scenario.Scenario `json:"-"`
	// Faults are the names of --faults, with commas between them.
	Faults string `json:"faults,omitempty"`
	// RestoreEtcd ends each scenario by taking etcd back to some moment of it.
	RestoreEtcd bool `json:"restoreEtcd,omitempty"`
}

// count returns how many of the runs fall to this shard.
func (p Plan) count() int { return (p.Runs + p.Shards - p.Shard) / p.Shards }

// Scenarios yields the shard's scenarios. Each depends only on the seed and its own
// number, so the shards together are the unsharded list. With each comes a count of
// the steps that the target cannot run, by the reason.
func (p Plan) Scenarios(s *catalog.Subject) iter.Seq2[*scenario.Scenario, map[string]int] {
	return func(yield func(*scenario.Scenario, map[string]int) bool) {
		drawer := p.drawer(s)
		for n := p.Shard; p.Runs == 0 || n <= p.Runs; n += p.Shards {
			if !yield(runnable(s, unhurried(s, p.scenario(s, drawer, n)))) {
				return
			}
		}
	}
}

// checkedRuns is how many scenarios are enough to meet a mistake in a generator, such as a misspelt name.
const checkedRuns = 100

// CheckGenerator refuses a generator that draws invalid steps, which Scenarios would leave out.
// A workload is not checked, since its own steps may clash with those that are mixed in.
func (p Plan) CheckGenerator(s *catalog.Subject) error {
	if p.Workload != nil {
		return nil
	}
	vocabulary, drawer := s.Vocabulary(), p.drawer(s)
	for n := 1; n <= checkedRuns; n++ {
		sc := p.scenario(s, drawer, n)
		if err := scenario.Check(sc, vocabulary); err != nil {
			return fmt.Errorf("the generator of the suite %s needs mending, for %s is not valid: %w", s.Suite.Name, sc.Name, err)
		}
	}
	return nil
}

// drawer returns the function that draws a scenario's steps.
func (p Plan) drawer(s *catalog.Subject) func(*rand.Rand) []scenario.Step {
	workload := s.Suite.Workload
	if p.Workload != nil {
		var steps []scenario.Step
		for _, line := range p.Workload.Steps {
			steps = append(steps, line.Step)
		}
		if s.Suite.Mix != nil {
			return func(r *rand.Rand) []scenario.Step { return s.Suite.Mix(r, steps) }
		}
		workload = func(script *draw.Script) { script.Mix(steps...) }
	}
	if workload == nil {
		return s.Suite.Generate
	}
	choices := Faults(s, strings.FieldsFunc(p.Faults, func(c rune) bool { return c == ',' }))
	return func(r *rand.Rand) []scenario.Step { return draw.Steps(r, choices, workload) }
}

func (p Plan) scenario(s *catalog.Subject, drawer func(*rand.Rand) []scenario.Step, n int) *scenario.Scenario {
	r := rand.New(rand.NewPCG(p.Seed, uint64(n)))
	sc := &scenario.Scenario{Name: fmt.Sprintf("seed-%d-run-%d", p.Seed, n), Suite: s.Suite.Name}
	if sc.Steps = scenario.Lines(drawer(r)...); p.Workload != nil {
		sc.Options = p.Workload.Options
	}
	if p.RestoreEtcd {
		sc.Steps = slices.Insert(sc.Steps, r.IntN(len(sc.Steps)+1), scenario.Line{Step: step.SnapshotEtcd{Name: "earlier"}})
		sc.Steps = append(sc.Steps, scenario.Line{Step: step.RestoreEtcd{Name: "earlier"}})
	}
	return sc
}
