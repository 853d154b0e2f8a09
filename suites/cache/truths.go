package cache

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

// truths is what the API server held. Its maps are by selection, and its lists in order of time.
type truths struct {
	// of has the truths of each resource, and of each object.
	of map[scope][]history.Entry[truth]
	// deletions are by UID.
	deletions map[string]history.Entry[truth]
	// peaks are those truths of a resource that have a higher version than all before them.
	peaks   map[string][]history.Entry[truth]
	courses map[scope][]turn
}

func newTruths(all []history.Entry[truth]) truths {
	ts := truths{
		of: map[scope][]history.Entry[truth]{}, deletions: map[string]history.Entry[truth]{},
		peaks: map[string][]history.Entry[truth]{}, courses: map[scope][]turn{},
	}
	for _, t := range all {
		resource, o := t.Value.Resource, t.Value.Object
		for _, s := range []scope{{Resource: resource}, {Resource: resource, Name: o.Name}} {
			ts.of[s] = append(ts.of[s], t)
		}
		if _, known := ts.deletions[o.UID]; t.Value.Deleted && !known {
			ts.deletions[o.UID] = t
		}
		if peaks := ts.peaks[resource]; len(peaks) == 0 || o.Version > peaks[len(peaks)-1].Value.Object.Version {
			ts.peaks[resource] = append(peaks, t)
		}
	}
	return ts
}

// life returns the truths of an object and its namesakes or, for a scope with no name, of the whole resource.
func (ts truths) life(s scope) []history.Entry[truth] {
	return ts.of[scope{Resource: s.Resource, Name: s.Name}]
}

// deletedBy reports whether the API server had deleted an object by then.
func (ts truths) deletedBy(uid string, at time.Duration) bool {
	t, deleted := ts.deletions[uid]
	return deleted && t.At <= at
}

// above returns those of some truths, whose versions rise, that are newer than a version.
func above(entries []history.Entry[truth], version uint64) []history.Entry[truth] {
	return entries[sort.Search(len(entries), func(i int) bool { return entries[i].Value.Object.Version > version }):]
}

// outdated returns when a resource first changed after a version, or history.Never.
func (ts truths) outdated(resource string, version uint64) time.Duration {
	if later := above(ts.peaks[resource], version); len(later) > 0 {
		return later[0].At
	}
	return history.Never
}

// A turn is a truth that a watch of some selection would tell of. With exit, the object is no longer selected.
type turn struct {
	history.Entry[truth]
	exit bool
}

// course returns the turns of a scope.
func (ts truths) course(s scope) []turn {
	s = s.selection()
	if turns, known := ts.courses[s]; known {
		return turns
	}
	var turns []turn
	inside := map[string]bool{}
	for _, t := range ts.life(s) {
		o := t.Value.Object
		selected := s.selects(o)
		if selected || inside[o.Name] {
			turns = append(turns, turn{t, t.Value.Deleted || !selected})
		}
		inside[o.Name] = selected && !t.Value.Deleted
	}
	ts.courses[s] = turns
	return turns
}

// A cursor goes along a course, and knows by which version each selected object came in.
type cursor struct {
	ahead    []turn
	selected map[string]history.Entry[truth]
}

// lacking moves on to a time, and returns those of the selected objects that a list does not have.
func (c *cursor) lacking(listed map[string]object, at time.Duration) (lacks []history.Entry[truth]) {
	for ; len(c.ahead) > 0 && c.ahead[0].At <= at; c.ahead = c.ahead[1:] {
		t := c.ahead[0]
		if _, inside := c.selected[t.Value.Object.Name]; t.exit {
			delete(c.selected, t.Value.Object.Name)
		} else if !inside {
			c.selected[t.Value.Object.Name] = t.Entry
		}
	}
	for key, t := range c.selected {
		if _, found := listed[key]; !found {
			lacks = append(lacks, t)
		}
	}
	slices.SortFunc(lacks, func(a, b history.Entry[truth]) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Value.Object.Name, b.Value.Object.Name))
	})
	return lacks
}
