package expression

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"github.com/aftershock/aftershock/harness/history"
)

// A version is an object as one record has it.
type version struct {
	unstructured.Unstructured
	resource string
	revision int64
	gone     bool
	event    history.Event
}

func (v *version) name() string {
	if v.GetNamespace() == "" {
		return v.GetName()
	}
	return v.GetNamespace() + "/" + v.GetName()
}

// A span is some revisions, and the time in which they were recorded. The time tells them
// from the same revisions after a restore of etcd.
type span struct {
	from, to     int64
	since, until time.Duration
}

func (a span) intersect(b span) (both span, ok bool) {
	both = span{max(a.from, b.from), min(a.to, b.to), max(a.since, b.since), min(a.until, b.until)}
	return both, both.from <= both.to && both.since <= both.until
}

// A stream is a listing with the changes that follow it: all that happened to a resource in a span.
type stream struct {
	span
	versions []*version
	// checkpoints holds the times of those that it reaches.
	checkpoints []time.Duration
}

// streamsOf returns those of each of some resources.
func streamsOf(h *history.History, resources []string) (map[string][]*stream, error) {
	streams := map[string][]*stream{}
	open := func(resource string, at time.Duration) *stream {
		for _, s := range slices.Backward(streams[resource]) {
			if s.since <= at {
				return s
			}
		}
		return nil
	}
	var err error
	add := func(s *stream, v version, object json.RawMessage) {
		err = cmp.Or(err, kjson.UnmarshalCaseSensitivePreserveInts(object, &v.Object))
		s.versions, s.to, s.until = append(s.versions, &v), v.revision, v.event.At
	}
	for _, e := range history.All[history.Listing](h) {
		if l := e.Value; slices.Contains(resources, l.Resource) {
			s := &stream{span: span{l.Revision, l.Revision, e.At, e.At}}
			for _, object := range l.Objects {
				add(s, version{resource: l.Resource, revision: l.Revision, event: e.Event}, object)
			}
			streams[l.Resource] = append(streams[l.Resource], s)
		}
	}
	for _, e := range history.All[history.Change](h) {
		if c, s := e.Value, open(e.Value.Resource, e.At); s != nil {
			add(s, version{resource: c.Resource, revision: c.Revision, gone: c.Gone, event: e.Event}, c.Object)
		}
	}
	for _, e := range slices.Backward(history.All[history.Checkpoint](h)) {
		for resource, all := range streams {
			s, revision := open(resource, e.At), e.Value.Revision
			if s != nil && s.from <= revision && slices.Contains(e.Value.Resources, resource) {
				s.to, s.until, s.checkpoints = max(s.to, revision), max(s.until, e.At), append(s.checkpoints, e.At)
			} else if first := all[0]; s == nil && first.from <= revision && revision <= first.to {
				// The resource was written only later, and then replayed from the start.
				first.checkpoints = append(first.checkpoints, e.At)
			}
		}
	}
	return streams, err
}

// An overlap is a stream of each of some resources, and the span in which all of them are known.
type overlap struct {
	span
	streams []*stream
}

func overlaps(streams map[string][]*stream, resources []string) (all []overlap) {
	for _, s := range streams[resources[0]] {
		all = append(all, overlap{s.span, []*stream{s}})
	}
	for _, resource := range resources[1:] {
		var wider []overlap
		for _, o := range all {
			for _, s := range streams[resource] {
				if both, ok := o.intersect(s.span); ok {
					wider = append(wider, overlap{both, append(slices.Clip(o.streams), s)})
				}
			}
		}
		all = wider
	}
	return all
}

func (o overlap) reaches(checkpoint history.Event) bool {
	return !slices.ContainsFunc(o.streams, func(s *stream) bool { return !slices.Contains(s.checkpoints, checkpoint.At) })
}

// A state is what the cluster held at one revision, by resource and name.
type state map[string]map[string]*version

func (st state) list(resource string) (objects []*version) {
	for _, name := range slices.Sorted(maps.Keys(st[resource])) {
		objects = append(objects, st[resource][name])
	}
	return objects
}

// states yields each state that the cluster was in from one revision to another, with the change that
// led to it. The first has none. A state is good only until the next is yielded.
func (o overlap) states(from, to int64) iter.Seq2[state, *version] {
	var versions []*version
	for _, s := range o.streams {
		versions = append(versions, s.versions...)
	}
	slices.SortStableFunc(versions, func(a, b *version) int { return cmp.Compare(a.revision, b.revision) })
	return func(yield func(state, *version) bool) {
		st := state{}
		var last *version
		for _, v := range versions {
			if v.revision > to {
				break
			}
			if v.revision > from {
				if !yield(st, last) {
					return
				}
				last = v
			}
			if st[v.resource] == nil {
				st[v.resource] = map[string]*version{}
			}
			if st[v.resource][v.name()] = v; v.gone {
				delete(st[v.resource], v.name())
			}
		}
		yield(st, last)
	}
}
