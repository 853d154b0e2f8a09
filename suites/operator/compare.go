package operator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// An expectation is what runs with no fault agree on at one point of the workload.
type expectation struct {
	baselines []state
	// shared holds the ids that every baseline had at some time. Another is known by the
	// pattern that it fits, among those of its resource and namespace.
	shared   map[id]bool
	patterns map[id][]pattern
}

// expect returns nil unless there are baselines enough to tell what varies.
func expect(baselines []state) *expectation {
	if len(baselines) < 2 {
		return nil
	}
	e := &expectation{baselines: baselines, shared: map[id]bool{}, patterns: map[id][]pattern{}}
	names := map[id][][]string{}
	for i, s := range baselines {
		add := func(o id) {
			place := id{Resource: o.Resource, Namespace: o.Namespace}
			if names[place] == nil {
				names[place] = make([][]string, len(baselines))
			}
			names[place][i] = append(names[place][i], o.Name)
		}
		for _, o := range s.Objects {
			add(o.ID)
		}
		for _, l := range s.Lives {
			add(l.Object)
		}
	}
	for place, byRun := range names {
		var shared []string
		shared, e.patterns[place] = learn(byRun)
		for _, name := range shared {
			e.shared[id{place.Resource, place.Namespace, name}] = true
		}
	}
	return e
}

// A pattern stands for the texts that start and end so.
type pattern struct{ prefix, suffix string }

func (p pattern) size() int { return len(p.prefix) + len(p.suffix) }

func (p pattern) fits(text string) bool {
	return len(text) >= p.size() && strings.HasPrefix(text, p.prefix) && strings.HasSuffix(text, p.suffix)
}

// learn returns the texts that every run has, and for the others the patterns that they
// share with their nearest kin in another run, the most telling first.
func learn(byRun [][]string) (shared []string, patterns []pattern) {
	count := map[string]int{}
	for i, texts := range byRun {
		byRun[i] = slices.Compact(slices.Sorted(slices.Values(texts)))
		for _, text := range byRun[i] {
			if count[text]++; count[text] == len(byRun) {
				shared = append(shared, text)
			}
		}
	}
	for i := range byRun {
		byRun[i] = slices.DeleteFunc(byRun[i], func(text string) bool { return count[text] == len(byRun) })
	}
	for i, texts := range byRun {
		others := slices.Concat(slices.Concat(byRun[:i], byRun[i+1:])...)
		for _, text := range texts {
			var kin []pattern
			for _, other := range others {
				kin = append(kin, commonTo(text, other))
			}
			if len(kin) > 0 {
				patterns = append(patterns, slices.MaxFunc(kin, func(a, b pattern) int { return a.size() - b.size() }))
			}
		}
	}
	slices.SortFunc(patterns, func(a, b pattern) int {
		return cmp.Or(b.size()-a.size(), strings.Compare(a.prefix, b.prefix), strings.Compare(a.suffix, b.suffix))
	})
	return shared, slices.Compact(patterns)
}

// commonTo keeps whole words only, since two random words may start or end alike by chance.
func commonTo(a, b string) pattern {
	const separators = "-._/[]"
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	prefix := a[:strings.LastIndexAny(a[:n], separators)+1]
	for n = 0; n < min(len(a), len(b))-len(prefix) && a[len(a)-1-n] == b[len(b)-1-n]; {
		n++
	}
	tail := a[len(a)-n:]
	if i := strings.IndexAny(tail, separators); i >= 0 {
		return pattern{prefix, tail[i:]}
	}
	return pattern{prefix: prefix}
}

// group returns the id under which an object is compared.
func (e *expectation) group(o id) id {
	if e.shared[o] {
		return o
	}
	for _, p := range e.patterns[id{Resource: o.Resource, Namespace: o.Namespace}] {
		if p.fits(o.Name) {
			return id{o.Resource, o.Namespace, p.prefix + "*" + p.suffix}
		}
	}
	return o
}

func (e *expectation) groups(s state) map[id][]object {
	groups := map[id][]object{}
	for _, o := range s.Objects {
		groups[e.group(o.ID)] = append(groups[e.group(o.ID)], o)
	}
	return groups
}

// A difference is one way in which a state is not as expected, with a line for each detail.
type difference struct {
	// kind is the words of its signature.
	kind, summary string
	details       []string
	// extra is set for objects of which the baselines have none.
	extra bool
}

func sortedIDs[V any](m map[id]V) []id {
	return slices.SortedFunc(maps.Keys(m), func(a, b id) int { return strings.Compare(a.String(), b.String()) })
}

// differences also counts the objects, or groups of them, that it could compare.
func (e *expectation) differences(s state) (found []difference, compared int) {
	got := e.groups(s)
	want := map[id][][]object{}
	for name := range got {
		want[name] = make([][]object, len(e.baselines))
	}
	for i, b := range e.baselines {
		for name, objects := range e.groups(b) {
			if want[name] == nil {
				want[name] = make([][]object, len(e.baselines))
			}
			want[name][i] = objects
		}
	}
	for _, name := range sortedIDs(want) {
		have, usual := got[name], want[name][0]
		if slices.ContainsFunc(want[name], func(other []object) bool { return len(other) != len(usual) }) {
			continue
		}
		compared++
		if len(have) != len(usual) {
			found = append(found, miscount(name, have, usual))
		} else if kind, details := fieldDifferences(have, want[name]); len(details) > 0 {
			summary := fmt.Sprintf("%s differs from the run with no fault", name)
			found = append(found, difference{kind: name.Resource + " " + kind, summary: summary, details: details})
		}
	}
	return found, compared
}

func miscount(name id, have, usual []object) difference {
	as := func(kind, format string, args ...any) difference {
		return difference{kind: name.Resource + " " + kind, summary: fmt.Sprintf(format, args...), extra: len(usual) == 0}
	}
	switch {
	case len(usual) == 0 && have[0].Given:
		return as("changed", "%s was changed, and with no fault it is not", name)
	case len(usual) == 0:
		return as("extra", "%s is there, and with no fault it is not", name)
	case len(have) == 0 && usual[0].Given:
		return as("unchanged", "%s lacks the change that it gets with no fault", name)
	case len(have) == 0:
		return as("missing", "%s is missing, and with no fault it is there", name)
	case len(have) < len(usual):
		return as("too few", "there are %d of %s, and with no fault %d", len(have), name, len(usual))
	default:
		return as("too many", "there are %d of %s, and with no fault %d", len(have), name, len(usual))
	}
}

const absent = "<absent>"

// fieldDifferences compares objects that cannot be told apart by name: for each path, their values as a set.
// The kind is that of the first detail.
func fieldDifferences(have []object, baselines [][]object) (kind string, details []string) {
	pathsOf := func(objects []object) (paths []string) {
		for _, o := range objects {
			paths = slices.AppendSeq(paths, maps.Keys(o.Fields))
		}
		return paths
	}
	valueAt := func(objects []object, path string) string {
		var values []string
		for _, o := range objects {
			value, ok := o.Fields[path]
			if !ok {
				value = absent
			}
			values = append(values, value)
		}
		slices.Sort(values)
		return strings.Join(values, " | ")
	}
	var byRun [][]string
	for _, objects := range baselines {
		byRun = append(byRun, pathsOf(objects))
	}
	shared, patterns := learn(byRun)
	present := pathsOf(have)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(present, shared)))) {
		got, want := valueAt(have, path), valueAt(baselines[0], path)
		varies := slices.ContainsFunc(baselines, func(other []object) bool { return valueAt(other, path) != want }) ||
			!slices.Contains(shared, path) && slices.ContainsFunc(patterns, func(p pattern) bool { return p.fits(path) })
		// A value that varies must still be there.
		lost := slices.Contains(shared, path) && !slices.Contains(present, path)
		if got == want || varies && !lost {
			continue
		}
		kind = cmp.Or(kind, fieldWords(path)+" "+cmp.Or(when(got == absent, "missing"), when(want == absent, "extra"), "differs"))
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		details = append(details, fmt.Sprintf("%s is %q, and with no fault %q", path, clip(got, same), clip(want, same)))
	}
	return kind, details
}

// clip shortens a long text to the part around one of its bytes.
func clip(text string, around int) string {
	const before, most = 30, 100
	if len(text) <= most {
		return text
	}
	from := max(around-before, 0)
	for from > 0 && !utf8.RuneStart(text[from]) {
		from--
	}
	part := strings.ToValidUTF8(text[from:min(from+most, len(text))], "")
	if from > 0 {
		part = "..." + part
	}
	if from+most < len(text) {
		part += "..."
	}
	return part
}

// losses returns, for each group, the deletions that left none of it.
func (e *expectation) losses(s state) map[id][]life {
	alive, losses := map[id]int{}, map[id][]life{}
	for _, l := range s.Lives {
		name := e.group(l.Object)
		if !l.Ended {
			alive[name]++
			continue
		}
		if !l.Given {
			alive[name]--
		}
		if alive[name] == 0 {
			losses[name] = append(losses[name], l)
		}
	}
	return losses
}

// extraLosses returns the losses of what every baseline kept, where they outnumber the
// baselines' own. It also counts the objects, or groups of them, that those kept.
func (e *expectation) extraLosses(s state, drift drift) (extra map[id][]life, kept int) {
	keptIn, allowed := map[id]int{}, map[id]int{}
	for _, b := range e.baselines {
		for name, objects := range e.groups(b) {
			if slices.ContainsFunc(objects, func(o object) bool { return len(o.Awaits) == 0 }) {
				if keptIn[name]++; keptIn[name] == len(e.baselines) {
					kept++
				}
			}
		}
		for name, losses := range e.losses(b) {
			allowed[name] = max(allowed[name], len(losses))
		}
	}
	extra = e.losses(s)
	for name, losses := range extra {
		if extra[name] = slices.DeleteFunc(losses, drift.deleted); len(extra[name]) == 0 {
			delete(extra, name)
		}
	}
	maps.DeleteFunc(extra, func(name id, losses []life) bool {
		// What was there before the run is in no state unless it changes.
		wasKept := keptIn[name] == len(e.baselines) || losses[0].Given && allowed[name] == 0
		return !wasKept || len(losses) <= allowed[name]
	})
	return extra, kept
}
