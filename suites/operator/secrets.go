package operator

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A password differs from run to run, so a state cannot show that it is the wrong one. Its history can.

// A secretValue is one key of a Secret, followed through the run.
type secretValue struct {
	value string
	// early is set if it came before the workload, as the operator's own certificate does.
	early bool
	// inUse is set once a wait of the workload has ended with it in place.
	inUse                         bool
	overwritten, overwrittenInUse bool
}

// noteSecret is called with the mirror locked.
func (m *mirror) noteSecret(s *sighting) {
	data, _, _ := unstructured.NestedStringMap(s.Object, "data")
	if m.secrets[s.id()] == nil {
		m.secrets[s.id()] = map[string]*secretValue{}
	}
	for key, value := range data {
		switch v := m.secrets[s.id()][key]; {
		case v == nil:
			m.secrets[s.id()][key] = &secretValue{value: value, early: !m.edited}
		case v.value != value:
			v.value, v.overwritten, v.overwrittenInUse = value, true, v.overwrittenInUse || v.inUse
		}
	}
}

// noteEdit says that the workload has begun.
func (m *mirror) noteEdit() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.edited = true
}

// noteUse says that a user could by now have taken up the Secrets that the workload caused.
func (m *mirror) noteUse() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, keys := range m.secrets {
		for _, v := range keys {
			v.inUse = !v.early
		}
	}
}

// overwrites is for object.Overwritten, and is called with the mirror locked.
func (m *mirror) overwrites(o id) map[string]bool {
	paths := map[string]bool{}
	for key, v := range m.secrets[o] {
		if v.overwritten {
			paths["data."+key] = v.overwrittenInUse
		}
	}
	return paths
}

// lostValues returns the fields of an object that were overwritten while in use, where
// each baseline made up a value of its own and kept it.
func (e *expectation) lostValues(o object) (paths []string) {
	for _, path := range slices.Sorted(maps.Keys(o.Overwritten)) {
		values := map[string]bool{}
		for _, b := range e.baselines {
			for _, usual := range e.groups(b)[e.group(o.ID)] {
				if _, overwritten := usual.Overwritten[path]; overwritten {
					values[""] = true
				}
				values[usual.Fields[path]] = true
			}
		}
		if o.Overwritten[path] && len(values) > 1 && !values[""] {
			paths = append(paths, path)
		}
	}
	return paths
}
