package operator

import (
	"path"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// A drift is what faults have done to the operator's objects, and so is not held against it.
type drift struct {
	// deletions holds the times of their records. In a state an object has those, and perhaps no name of its own.
	deletions map[time.Duration]bool
	faults    []history.Span
}

func driftOf(h *history.History) drift {
	d, lives := drift{deletions: map[time.Duration]bool{}}, history.All[life](h)
	for _, f := range h.Faults() {
		if !harness.Has(f, step.DeletesObjects|step.EditsObjects) {
			continue
		}
		d.faults = append(d.faults, f)
		for _, object := range f.Paths {
			i := slices.IndexFunc(lives, func(l history.Entry[life]) bool {
				return l.Value.Ended && l.At >= f.From && !d.deletions[l.At] && l.Value.Object.path() == object
			})
			if i >= 0 && harness.Has(f, step.DeletesObjects) {
				d.deletions[lives[i].At] = true
			}
		}
	}
	return d
}

func (d drift) deleted(l life) bool { return d.deletions[l.At] }

// touched reports whether a fault may have taken away the values of an object in a state.
func (d drift) touched(o id, in state) bool {
	return slices.ContainsFunc(d.faults, func(f history.Span) bool { return slices.Contains(f.Paths, o.path()) }) ||
		slices.ContainsFunc(in.Lives, func(l life) bool { return l.Object == o && d.deleted(l) })
}

// path is how a fault's record names an object.
func (i id) path() string { return path.Join(i.Resource, i.Namespace, i.Name) }
