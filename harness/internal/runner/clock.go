package runner

import (
	"maps"
	"slices"
	"sync"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/world"
	"github.com/aftershock/aftershock/harness/step"
)

// clockRefusals remembers the steps of the clock that a target's programs do not follow, which only a run can show.
type clockRefusals struct{ byVerb sync.Map }

type targetVerb struct {
	target *target.Target
	verb   string
}

func (all *clockRefusals) add(job Job, r *world.ClockRefusal) {
	all.byVerb.LoadOrStore(targetVerb{job.Subject.Target, r.Verb}, r)
}

// any reports whether a job's target has refused a step.
func (all *clockRefusals) any(job Job) bool {
	return slices.ContainsFunc([]scenario.Step{step.SkipTime{}, step.SetClock{}}, func(s scenario.Step) bool {
		_, refused := all.byVerb.Load(targetVerb{job.Subject.Target, s.Verb()})
		return refused
	})
}

// leaveOut returns a generated job without the steps that have been refused, and counts them.
func (all *clockRefusals) leaveOut(job Job) Job {
	sc, leftOut := *job.Scenario, map[string]int{}
	sc.Steps = slices.DeleteFunc(slices.Clone(sc.Steps), func(l scenario.Line) bool {
		r, refused := all.byVerb.Load(targetVerb{job.Subject.Target, l.Step.Verb()})
		if refused {
			leftOut[r.(*world.ClockRefusal).Error()]++
		}
		return refused
	})
	if len(leftOut) > 0 {
		maps.Copy(leftOut, job.LeftOut)
		job.Scenario, job.LeftOut = &sc, leftOut
	}
	return job
}

// clusterRefusal is known before a run: kind's control plane and kubelet go by the machine's clock.
func (r *Runner) clusterRefusal(job Job) *world.ClockRefusal {
	verb := step.SkipTime{}.Verb()
	if !r.onKind(job) || !uses(job.Scenario, verb) {
		return nil
	}
	return &world.ClockRefusal{Verb: verb, Reason: "cannot move the clock of a kind cluster; use --cluster lite"}
}

func (r *Runner) onKind(job Job) bool {
	return r.options.Cluster == Kind && target.NeedsCluster(job.Subject.Suite)
}

func uses(sc *scenario.Scenario, verb string) bool {
	return slices.ContainsFunc(sc.Steps, func(l scenario.Line) bool { return l.Step.Verb() == verb })
}
