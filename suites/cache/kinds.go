package cache

import (
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// This file has the words of signatures. Users keep them in target files, so they must not change.

const lostInPowerCut = "lost in a power cut"

// lossKind names what befell a delivery before a read, and after it was last seen to be kept, or is empty. One bug
// shows in gets and lists, and as old and missing objects, so the circumstance tells more. The most telling is first.
// A hold is no circumstance, for it only forces what may also come by chance.
func (f *facts) lossKind(d delivery, kept time.Duration, read history.Entry[reply]) string {
	since := max(d.At, kept)
	_, found := read.Value.find(d.scope.Name)
	switch {
	case f.undone(d.scope, since, read.At):
		return lostInPowerCut
	case slices.ContainsFunc(f.onlineLists(d.scope, since, read.At), func(l reply) bool {
		return l.Version < d.object.Version
	}):
		return "undone by a late list"
	case !found && f.paged(d.scope, read.At):
		return "lost from a list in pages"
	case !found && f.diskFailed(d.scope, since, read.At):
		return "lost after a disk error"
	}
	return ""
}

func (d delivery) deletionKind() string {
	switch {
	case d.streamed:
		return "left out of a streamed list"
	case d.Kind == (reply{}).Kind():
		return "left out of a list"
	}
	return "deleted by an event"
}

// shortListKind names the way in which an offline list lacks an object.
func (f *facts) shortListKind(read history.Entry[reply], lacks scope) string {
	switch {
	case f.undone(lacks, 0, read.At):
		return lostInPowerCut
	case len(read.Value.Objects) == 0:
		return "empty list"
	case f.tampered(lacks, 0, read.At):
		return "partial list after lost files"
	case f.diskFailed(lacks, 0, read.At):
		return "partial list after a disk error"
	case f.paged(lacks, read.At):
		return "partial list after a list in pages"
	}
	return "partial list"
}

// undone reports whether a power cut from a to b took back changes to an object's files.
func (f *facts) undone(one scope, a, b time.Duration) bool {
	return slices.ContainsFunc(f.faults, func(s history.Span) bool {
		return harness.Has(s, step.LosesUnsynced) && s.Overlaps(a, b) && f.touches(s.Paths, one)
	})
}

// onlineLists returns the lists that speak of an object, arrived from a to b, and may have come from the API server.
func (f *facts) onlineLists(one scope, a, b time.Duration) (lists []reply) {
	for _, e := range f.replies {
		r := e.Value
		if r.Verb == verbList && r.ok() && r.Scope.covers(one) && a <= e.At && e.At <= b && !f.cutOff(r.Began, e.At) {
			lists = append(lists, r)
		}
	}
	return lists
}

// paged reports whether the last of those lists came in several pages.
func (f *facts) paged(one scope, by time.Duration) bool {
	lists := f.onlineLists(one, 0, by)
	return len(lists) > 0 && lists[len(lists)-1].Paged
}

// inventionKind names what was served that the API server never held.
func (f *facts) inventionKind(o object) string {
	if slices.ContainsFunc(f.replies, func(e history.Entry[reply]) bool {
		return e.Value.Verb == verbDryRun && slices.Contains(e.Value.Objects, o)
	}) {
		return "result of a dry run"
	}
	return "object never held"
}

// kind goes by the first words of the difference.
func (c comparison) kind() string {
	for start, kind := range map[string]string{
		"lacks ":     "informer lacks an object",
		"still has ": "informer keeps a deleted object",
		`has "`:      "informer keeps another version",
	} {
		if strings.HasPrefix(c.Difference, start) {
			return kind
		}
	}
	return "informer never syncs"
}

func (s startup) kind() string {
	if s.Streaming {
		return "streamed list"
	}
	return "plain list"
}
