package operator

import (
	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/draw"
)

// generate draws a workload of the reference's. There are only six, since each needs baselines of its own.
func generate(s *draw.Script) {
	kept, brief := Ref{Kind: "Database", Name: "orders"}, Ref{Kind: "Database", Name: "scratch"}
	backup := func(enabled bool) map[string]any { return map[string]any{"backup": map[string]any{"enabled": enabled}} }
	specs := []map[string]any{{}, backup(true), backup(false)}
	order := s.Perm(len(specs))

	var workload []harness.Step
	if order[0] < order[1] {
		kept.Namespace, brief.Namespace = "team-a", "team-a"
		workload = append(workload, Apply{Object: harness.Object{
			"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": kept.Namespace},
		}})
	}
	for n, i := range order {
		var edit harness.Step = database(kept, specs[i])
		// An apply that takes away the last field of a spec leaves it null, which the API server refuses.
		if len(specs[i]) == 0 && n > 0 {
			edit = Patch{Ref: kept, Merge: harness.Object{"spec": map[string]any{"backup": nil}}}
		}
		workload = append(workload, edit, Await{Ref: kept, Condition: "Ready"})
	}
	if order[0] == 0 {
		// A restore from a backup loses a status in this way.
		lost := harness.Object{"status": map[string]any{"volume": nil}}
		workload = append(workload, Settle{}, Patch{Ref: kept, Subresource: "status", Merge: lost})
	}
	workload = append(workload,
		database(brief, specs[0]), Await{Ref: brief, Condition: "Ready"},
		Delete{Ref: brief, Expect: "accepted"}, Await{Ref: brief, Gone: true},
	)
	if order[1] < order[2] {
		workload = append(workload, database(brief, specs[0]), Await{Ref: brief, Condition: "Ready"})
	}
	s.Mix(workload...)
}

func database(db Ref, spec map[string]any) Apply {
	metadata := map[string]any{"name": db.Name}
	if db.Namespace != "" {
		metadata["namespace"] = db.Namespace
	}
	return Apply{Object: harness.Object{
		"apiVersion": "example.aftershock.test/v1", "kind": db.Kind, "metadata": metadata, "spec": spec,
	}}
}
