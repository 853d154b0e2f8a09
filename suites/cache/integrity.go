package cache

import (
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

func noInventedState(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	dryRuns := map[object]bool{}
	for _, e := range f.replies {
		if e.Value.Garbled {
			j.ViolateAs("unreadable reply", proof(e.Event), "%s came as a success that cannot be read", e.Value.Scope)
		}
		if e.Value.Verb == verbDryRun && len(e.Value.Objects) > 0 {
			dryRuns[e.Value.Objects[0]] = true
		}
	}
	// A comparison shows that the suite's own watch was not behind.
	compared := map[string]time.Duration{}
	for _, c := range history.All[comparison](h) {
		compared[c.Value.Scope.Resource] = c.At
	}
	gaps, held := history.All[gap](h), f.held()
	checked := map[object]bool{}
	for _, d := range f.versions() {
		if checked[d.object] {
			continue
		}
		checked[d.object] = true
		if _, ok := held[d.scope.Resource][d.object]; ok {
			j.Evidence++
			continue
		}
		if events, judged := f.contradiction(d, gaps, compared[d.scope.Resource] > d.At); judged {
			kind := "object never held"
			if dryRuns[d.object] || dryRuns[d.object.metadata()] {
				kind = "result of a dry run"
			}
			j.Evidence++
			j.ViolateAs(kind, append(events, d.Event),
				"%s was served with content that the API server never held under that version", d.scope)
		}
	}
	return j
}

// held returns, by resource, the whole of each version that the API server held, under itself and under its metadata.
func (f *facts) held() map[string]map[object]object {
	held := map[string]map[object]object{}
	for _, resource := range resourceNames {
		held[resource] = map[object]object{}
		for _, t := range f.life(scope{Resource: resource}) {
			o := t.Value.Object
			held[resource][o], held[resource][o.metadata()] = o, o
		}
	}
	return held
}

// contradiction reports whether the history would have shown a version that it lacks, and what the API server held
// under that version instead.
func (f *facts) contradiction(
	d delivery, gaps []history.Entry[gap], compared bool,
) (events []history.Event, judged bool) {
	version := d.object.Version
	if same := above(f.life(d.scope), version-1); len(same) > 0 && same[0].Value.Object.Version == version {
		events = proof(same[0].Event)
	}
	followed := compared || f.outdated(d.scope.Resource, max(version, 1)-1) != history.Never
	missed := slices.ContainsFunc(gaps, func(g history.Entry[gap]) bool {
		return g.Value.Resource == d.scope.Resource && g.Value.After < version &&
			(version <= g.Value.UpTo || f.restored(0, g.At))
	})
	return events, len(events) > 0 && !f.restored(0, history.Never) || followed && !missed
}
