package cache

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/suites/internal/timeline"
)

// This file has the words of signatures. Users keep them in target files, so they must not change.

const (
	// Each of these shows in several invariants, which all give the one signature.
	lostInPowerCut = "offline-is-fresh/lost in a power cut"
	lostInPages    = "offline-is-fresh/lost from a list in pages"
	undoneByList   = "offline-is-fresh/undone by a late list"
	servedAsEmpty  = "list-is-complete/empty list"

	deletedByEvent      = "deleted by an event"
	deletedThroughCache = "deleted through the cache"
	notFound            = "not found by a get"
	leftSelector        = "left its selector"
)

// longName is a length that leaves a file's name little room for a prefix or an extension.
const longName = 240

// lossKind names what befell a delivery before a read, and after it was last seen to be kept, or is empty. One bug
// shows in gets and lists, and as old and missing objects, so the circumstance tells more. The most telling is first.
// A hold is no circumstance, for it only forces what may also come by chance.
func (f *facts) lossKind(d delivery, kept time.Duration, s sighting) string {
	since := max(d.At, kept)
	lists := f.onlineLists(d.scope, since, s.At)
	after := func(fits func(reply) bool) bool { return slices.ContainsFunc(lists, fits) }
	leavesOut := func(l reply) bool {
		_, listed := l.find(d.scope.Name)
		return f.detailed && !s.found && !listed
	}
	switch {
	case f.undone(d.scope, since, s.At):
		return lostInPowerCut
	case s.emptyList():
		return servedAsEmpty
	case after(func(l reply) bool { return l.Scope.spans(d.scope.Name) && l.Version < d.object.Version }):
		return undoneByList
	case !s.found && f.paged(d.scope, s.At):
		return lostInPages
	case !s.found && f.diskFailed(d.scope, since, s.At):
		return "lost after a disk error"
	case after(func(l reply) bool { return leavesOut(l) && l.emptyByName() }):
		return "lost after an empty list by name"
	case after(func(l reply) bool { return leavesOut(l) && l.Scope.filtered() && !l.Streamed }):
		return "lost after a list with a selector"
	case !s.found && f.departed(d.scope, d.object.Version-1, s.At):
		return "lost on leaving a selector"
	}
	return ""
}

// emptyList reports whether a read is a list, not by name, with nothing in it. That does not tell whether an object
// was lost, let alone how: the cache may have it and only not know the list.
func (r *read) emptyList() bool {
	return r.Value.wholeList() && len(r.served) == 0 && r.Value.Scope.Name == ""
}

// peculiarity names what may have kept a delivery from being stored or served, as the end of a signature.
func (f *facts) peculiarity(d delivery, s sighting) string {
	_, name := splitKey(d.scope.Name)
	switch scopes := f.scopes[d.scope.view()]; {
	case !f.detailed:
	case len(name) >= longName:
		return " under a long name"
	case s.Value.Status == http.StatusInternalServerError:
		return " behind an internal error"
	case d.scope.Form != "":
		return " as " + d.scope.Form
	case d.Kind == (reply{}).Kind() && slices.Index(scopes, d.from) > 0:
		return " from a second kind of list"
	}
	return ""
}

func (r reply) emptyByName() bool { return r.Scope.Name != "" && len(r.Objects) == 0 }

func (r reply) omissionKind() string {
	switch {
	case r.Scope.filtered():
		return leftSelector
	case r.Streamed:
		return "left out of a streamed list"
	}
	return "left out of a list"
}

// shortListKind names the way in which an offline list lacks an object.
func (f *facts) shortListKind(r *read, lacks scope) string {
	listed := r.Value.Scope
	others := slices.DeleteFunc(f.onlineLists(lacks, 0, r.At), func(l reply) bool { return l.Scope == listed })
	emptiedNamespace := func(l reply) bool { return l.emptyByName() && l.Scope.collection() == lacks.collection() }
	switch {
	case f.undone(lacks, 0, r.At):
		return lostInPowerCut
	case listed.Name != "":
		return "empty list by name"
	case f.detailed && slices.ContainsFunc(others, emptiedNamespace):
		return "partial list after an empty list by name"
	case r.emptyList():
		return servedAsEmpty
	case slices.ContainsFunc(others, func(l reply) bool { return l.Scope.filtered() }):
		return "partial list after a list with a selector"
	case f.tampered(lacks, 0, r.At):
		return "partial list after lost files"
	case f.paged(lacks, r.At):
		return lostInPages
	case f.diskFailed(lacks, 0, r.At):
		return "partial list after a disk error"
	case listed.Namespace == allNamespaces && len(others) > 0:
		return "partial list of all namespaces"
	}
	return "partial list"
}

// tokenKind names how a cache failed to grant a token that it had been given.
func (f *facts) tokenKind(p tokenPromise, e history.Entry[tokenReply]) string {
	switch {
	case f.undone(e.Value.Account, p.At, e.At):
		return lostInPowerCut
	case e.Value.Granted:
		return "expired token served"
	}
	return "valid token refused"
}

// undone reports whether a power cut from a to b took back changes to an object's files.
func (f *facts) undone(one scope, a, b time.Duration) bool { return f.rollbacks.hit(one, a, b) }

// nearLists is how many of the last lists before a read are looked at for its circumstances.
const nearLists = 200

// onlineLists returns the lists of an object's view that arrived from a to b and may have come from the API server.
func (f *facts) onlineLists(one scope, a, b time.Duration) (lists []reply) {
	past := timeline.UpTo(f.lists[one.view()], b)
	for _, e := range past[max(len(timeline.UpTo(past, a-1)), len(past)-nearLists):] {
		if !f.cutOff(e.Value.Began, e.At) {
			lists = append(lists, e.Value)
		}
	}
	return lists
}

// paged reports whether the last of those lists that speaks of the object came in several pages.
func (f *facts) paged(one scope, by time.Duration) bool {
	for _, l := range slices.Backward(f.onlineLists(one, 0, by)) {
		if l.Scope.spans(one.Name) {
			return l.Paged || l.Abandoned
		}
	}
	return false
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
