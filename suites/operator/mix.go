package operator

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

// generate mixes faults into a workload of the reference's.
func generate(r *rand.Rand) []harness.Step {
	kept, brief := Ref{Kind: "Database", Name: "orders"}, Ref{Kind: "Database", Name: "scratch"}
	apply := func(db Ref, spec map[string]any) Apply {
		return Apply{Object: harness.Object{"apiVersion": "example.aftershock.test/v1", "kind": db.Kind, "metadata": map[string]any{"name": db.Name}, "spec": spec}}
	}
	backup := func(enabled bool) map[string]any { return map[string]any{"backup": map[string]any{"enabled": enabled}} }
	var workload []harness.Step
	// There are few workloads, since each needs baselines of its own.
	specs := []map[string]any{{}, backup(true), backup(false)}
	for _, i := range r.Perm(len(specs)) {
		var edit harness.Step = apply(kept, specs[i])
		// An apply that takes away the last field of a spec leaves it null, which the API server refuses.
		if len(specs[i]) == 0 && len(workload) > 0 {
			edit = Patch{Ref: kept, Merge: harness.Object{"spec": map[string]any{"backup": nil}}}
		}
		workload = append(workload, edit, Await{Ref: kept, Condition: "Ready"})
	}
	return mix(r, append(workload, apply(brief, specs[0]), Await{Ref: brief, Condition: "Ready"}, Delete{Ref: brief}, Await{Ref: brief, Gone: true}))
}

// mix adds up to three faults, each from just before an edit until some steps later. It adds
// no step of the workload's kinds, so all the scenarios of a soak share their baselines.
func mix(r *rand.Rand, workload []harness.Step) []harness.Step {
	var edits []int
	for i, s := range workload {
		if _, ok := edited(s); ok {
			edits = append(edits, i)
		}
	}
	before := make([][]harness.Step, len(workload)+1)
	for n := range 1 + r.IntN(3) {
		from, namespace := 0, ""
		if len(edits) > 0 {
			from = edits[r.IntN(len(edits))]
			// Within the edit's namespace a count is not used up by the renewals of a lease. But what it causes may lie elsewhere.
			if ref, _ := edited(workload[from]); r.IntN(4) > 0 {
				namespace = ref.namespace()
			}
		}
		until := min(from+1+r.IntN(4), len(workload))
		begin, end := drawFault(r, fmt.Sprintf("soak-%d", n+1), namespace)
		before[from] = append(before[from], begin)
		before[until] = append(before[until], end...)
	}
	var steps []harness.Step
	for i, s := range workload {
		steps = append(append(steps, before[i]...), s)
	}
	return append(steps, before[len(workload)]...)
}

func edited(s harness.Step) (Ref, bool) {
	switch s := s.(type) {
	case Apply:
		return appliedRef(s), true
	case Patch:
		return s.Ref, true
	case Delete:
		return s.Ref, true
	}
	return Ref{}, false
}

// drawFault returns the step that begins a fault, and those that end it.
func drawFault(r *rand.Rand, name, namespace string) (harness.Step, []harness.Step) {
	write := step.RequestMatch{Link: link, APIVerb: "write", Namespace: namespace, Nth: 1 + r.IntN(6)}
	when := []string{"before", "after"}[r.IntN(2)]
	heal, release := []harness.Step{step.Heal{Link: link}}, step.Release{Name: name}
	switch n := r.IntN(30); {
	case n < 7:
		return step.Crash{Node: roleOperator, At: &step.Trigger{Request: &write, When: when}}, nil
	case n < 11:
		return step.DropReply{RequestMatch: write}, nil
	case n < 16:
		hold := step.HoldEvent{Name: name, EventMatch: step.EventMatch{Link: link, Namespace: namespace, Nth: 1 + r.IntN(2)*r.IntN(4)}}
		return hold, []harness.Step{step.EndWatch{Link: link}, release}
	case n < 17:
		return step.HoldEvent{Name: name, EventMatch: step.EventMatch{Link: link, Namespace: namespace, Nth: 1 + r.IntN(6)}}, []harness.Step{release}
	case n < 19:
		return step.FailRequest{RequestMatch: write, Status: []int{429, 500, 503}[r.IntN(3)], Times: 1 + r.IntN(3)}, nil
	case n < 21:
		return step.HoldRequest{Name: name, RequestMatch: write, When: when}, []harness.Step{release}
	case n < 24:
		return step.Partition{Link: link, Mode: []string{"stall", "refuse"}[r.IntN(2)]}, heal
	case n < 25:
		return step.Latency{Link: link, Delay: time.Duration(5+r.IntN(20)) * time.Millisecond}, heal
	case n < 26:
		return step.Pause{Node: aliasLeader}, []harness.Step{step.Resume{Node: roleOperator}}
	case n < 28:
		return step.Crash{Node: aliasLeader}, nil
	case n < 29:
		return step.Reset{Link: link}, nil
	}
	return step.StopAPIServer{}, []harness.Step{step.StartAPIServer{}}
}
