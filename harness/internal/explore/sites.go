package explore

import (
	"fmt"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
)

// A site is a moment or an operation of a recorded run, with the way to find it again.
type site struct {
	faults.Site
	// words say where it is, as in "just before the sync of f".
	words string
	// These count the workload's steps that come before a fault is set, before it must have bitten, and before its end.
	set, bitten, ended int
	// late is how long after its piece of work began the operation came.
	late time.Duration
}

// A recording is the history of a workload with no fault added, and the nodes whose sites are wanted.
type recording struct {
	*history.History
	// places are those of the nodes' role. They name the node or role that is swept.
	places []faults.Place
	nodes  []string
	// steps are the workload's. work holds the index of each that begins a piece: work, and the waits that follow it.
	steps []history.Entry[history.Step]
	work  []int
	// late is halfway through the lingering that follows the last step.
	late time.Duration
}

// sites reads the sites of some nodes from a history that has the given number of a workload's steps, and then lingers.
func sites(h *history.History, steps int, places []faults.Place, nodes []string) []site {
	r := recording{History: h, places: places, nodes: nodes, steps: history.All[history.Step](h)}
	r.late, _ = h.Began(history.Healing)
	if len(r.steps) > steps {
		r.steps, r.late = r.steps[:steps], (r.steps[steps].At+r.late)/2
	}
	var verbs []string
	for _, s := range r.steps {
		verbs = append(verbs, s.Value.Verb)
	}
	r.work = faults.Work(verbs)
	all := slices.Concat(r.diskSites(), r.requestSites(), r.eventSites(), r.moments())
	began, _ := h.Began(history.Scenario)
	if slices.ContainsFunc(history.All[history.Request](h), func(e request) bool {
		return e.At < began && e.Value.AnyVersion && slices.Contains(nodes, e.Value.Node)
	}) {
		for i := range all {
			all[i].Has |= faults.StaleReads
		}
	}
	return all
}

// at returns a site of one sort within the piece of work that was under way at a time. It reports false if the role
// has no such place.
func (r recording) at(on faults.Aim, link string, when time.Duration) (site, bool) {
	i := slices.IndexFunc(r.places, func(p faults.Place) bool { return p.On == on && p.Link == link })
	if i < 0 {
		return site{}, false
	}
	s := site{Site: r.places[i].Site, ended: len(r.steps)}
	for n, first := range r.work {
		if n > 0 && r.steps[first].At > when {
			s.ended = first
			break
		}
		s.set, s.bitten, s.late = first, first+1, max(when-r.steps[first].At, 0)
	}
	return s, true
}

// moments returns a site before each piece of work, for each place that is no operation, and a node's after the last.
func (r recording) moments() (all []site) {
	for _, p := range r.places {
		if p.On&faults.Operation != 0 {
			continue
		}
		for _, first := range r.work {
			s, _ := r.at(p.On, p.Link, r.steps[first].At)
			s.First, s.words = true, fmt.Sprintf("before step %d", first+1)
			if p.Link != "" {
				s.words = "of " + p.Link + " " + s.words
			}
			all = append(all, s)
		}
		if p.On == faults.Node {
			p.First = true
			all = append(all, site{Site: p.Site, words: "after the last step", set: len(r.steps), ended: len(r.steps)})
		}
	}
	return all
}

// firsts tells the first of some equal things from the others.
type firsts map[string]bool

func (f firsts) is(key ...any) bool {
	text := fmt.Sprintf("%#v", key)
	seen := f[text]
	f[text] = true
	return !seen
}

// window returns the records of one type that fell within the scenario.
func window[T history.Record](h *history.History) []history.Entry[T] {
	from, _ := h.Began(history.Scenario)
	to, _ := h.Began(history.Healing)
	return slices.DeleteFunc(history.All[T](h), func(e history.Entry[T]) bool { return e.At < from || e.At > to })
}
