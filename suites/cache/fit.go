package cache

import (
	"cmp"
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// answerFitsRequest reports each way of not fitting once for a scope.
func answerFitsRequest(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	if !f.detailed {
		return j
	}
	held, reported := f.held(), map[scope]map[string]bool{}
	judge := func(e history.Event, s scope, kind string) {
		j.Evidence++
		if reported[s] == nil {
			reported[s] = map[string]bool{"": true}
		}
		if !reported[s][kind] {
			reported[s][kind] = true
			j.ViolateAs(kind, proof(e), "an answer for %s is not what was asked for: %s", s, kind)
		}
	}
	for _, e := range f.replies {
		r := e.Value
		if !r.ok() && !r.Foreign {
			continue
		}
		judge(e.Event, r.Scope, f.misfit(e))
		for _, o := range r.Objects {
			judge(e.Event, r.Scope, strayKind(r.Scope, o, held))
		}
	}
	for _, e := range f.events {
		if v := e.Value; v.Watch != (scope{}) {
			judge(e.Event, v.Watch, strayKind(v.Watch, v.Object, held))
		}
	}
	return j
}

// strayKind says why a scope has no place for an object, or is empty.
func strayKind(s scope, o object, held map[string]map[object]object) string {
	whole, known := held[s.Resource][o]
	switch {
	case !s.spans(o.Name):
		return "object of another name or namespace"
	case known && !s.selects(whole) && o.Version != 0:
		return "object outside the selector"
	}
	return ""
}

// misfit says what is wrong with a reply as a whole, or is empty.
func (f *facts) misfit(e history.Entry[reply]) string {
	r, list := e.Value, e.Value.Verb == verbList
	switch {
	case r.Foreign:
		return "another kind"
	case r.feigned():
		return r.Verb + " acknowledged and not made"
	case len(byKey(r.Objects)) < len(r.Objects):
		return "object listed twice"
	case list && r.Version == 0 && len(r.Objects) > 0 && r.Objects[0].Version != 0:
		return "list with no version"
	case f.restored(0, e.At):
		return ""
	case list && r.Match == matchExact && r.Version != r.Wanted:
		return "not the version asked for"
	case list && r.Version < r.Wanted:
		return "older than the version asked for"
	}
	for _, o := range r.Objects {
		one := r.Scope.named(o.Name)
		next := above(f.life(one), o.Version)
		switch {
		case r.Match == matchExact && o.Version > r.Wanted:
			return "not the version asked for"
		case len(next) == 0 || o.Version == 0:
		case next[0].Value.Object.Version <= r.Wanted:
			return "older than the version asked for"
		// A watch from the list's version would never mend that.
		case next[0].Value.Object.Version <= r.Version && !r.Informer && !f.tampered(one, 0, e.At):
			return "list is behind its own version"
		}
	}
	return ""
}

// judgeWatches finds the watches that did not tell of each change once and in order.
func judgeWatches(h *history.History, j *harness.Judgement) {
	f := newFacts(h)
	// The suite's own watch does not know the version of a deletion that it found out by listing.
	guessed := map[uint64]bool{}
	for _, g := range history.All[gap](h) {
		guessed[g.Value.UpTo] = true
	}
	rising, reported := map[scope][]history.Entry[truth]{}, map[scope]bool{}
	for _, e := range f.events {
		v := e.Value
		if v.After == 0 || reported[v.Watch] || f.restored(0, history.Never) {
			continue
		}
		if rising[v.Watch] == nil {
			turns := []history.Entry[truth]{}
			for _, t := range f.course(v.Watch) {
				if !t.exit || !guessed[t.Value.Object.Version] {
					turns = append(turns, t.Entry)
				}
			}
			slices.SortStableFunc(turns, func(a, b history.Entry[truth]) int {
				return cmp.Compare(a.Value.Object.Version, b.Value.Object.Version)
			})
			rising[v.Watch] = turns
		}
		j.Evidence++
		next := above(rising[v.Watch], v.After)
		switch {
		case v.Object.Version <= v.After:
			j.ViolateAs("watch goes back", proof(e.Event),
				"the watch of %s was already at resourceVersion %d", v.Watch, v.After)
		case len(next) > 0 && next[0].Value.Object.Version < v.Object.Version:
			j.ViolateAs("watch skips a change", proof(next[0].Event, e.Event),
				"the watch of %s left out a change", v.Watch)
		default:
			continue
		}
		reported[v.Watch] = true
	}
}

func onlineIsCurrent(h *history.History) (j harness.Judgement) {
	for _, c := range history.All[check](h) {
		j.Evidence++
		if c.Value.Difference != "" {
			j.ViolateAs(c.Value.Verb+" is not current", proof(c.Event),
				"%s was asked for in its latest version, with no fault in the way, and came in another", c.Value.Scope)
		}
	}
	return j
}
