package explore

import (
	"slices"

	"github.com/aftershock/aftershock/harness/internal/judge"
)

// A Group is the runs that seem to show one bug. A bug's side effects vary from
// run to run, so runs belong together if they share a violated invariant.
type Group struct {
	// Invariants are those violated, the most frequent first.
	Invariants []string
	// Runs are in the order given.
	Runs []*judge.Result
}

// Example returns the shortest run that violates the group's first invariant.
func (g Group) Example() *judge.Result {
	runs := slices.DeleteFunc(slices.Clone(g.Runs), func(r *judge.Result) bool { return !slices.Contains(r.Violated, g.Invariants[0]) })
	return slices.MinFunc(runs, func(a, b *judge.Result) int { return a.Steps - b.Steps })
}

// Groups sorts the findings among the runs of one suite into bugs.
func Groups(results []*judge.Result) []Group {
	var groups []Group
	count := map[string]int{}
	for _, r := range results {
		merged := Group{Invariants: r.New()}
		if len(merged.Invariants) == 0 {
			continue
		}
		for _, name := range merged.Invariants {
			count[name]++
		}
		groups = slices.DeleteFunc(groups, func(g Group) bool {
			shares := slices.ContainsFunc(g.Invariants, func(name string) bool { return slices.Contains(r.Violated, name) })
			if shares {
				merged = Group{Invariants: append(merged.Invariants, g.Invariants...), Runs: append(merged.Runs, g.Runs...)}
			}
			return shares
		})
		slices.Sort(merged.Invariants)
		groups = append(groups, Group{Invariants: slices.Compact(merged.Invariants), Runs: append(merged.Runs, r)})
	}
	for _, g := range groups {
		slices.SortStableFunc(g.Invariants, func(a, b string) int { return count[b] - count[a] })
	}
	return groups
}
