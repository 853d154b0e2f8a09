package cache

import (
	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

var invariants = []harness.Invariant{
	{
		Name:  "memory-matches-disk",
		Doc:   "Once quiet, an offline get, an offline list and a get after a restart give the same version.",
		Check: memoryMatchesDisk,
	},
	{
		Name:  "offline-is-fresh",
		Doc:   "Once quiet, offline reads are no older than what the cache had delivered to that client.",
		Check: offlineIsFresh,
	},
	{
		Name:  "stored-stays-readable",
		Doc:   "After any restart, an object that was once served from disk is served offline, as that version or a newer one.",
		Check: storedStaysReadable,
	},
	{
		Name:  "no-invented-state",
		Doc:   "Every object served is whole and is a version that the API server once held.",
		Check: noInventedState,
	},
	{
		Name:  "deleted-stays-deleted",
		Doc:   "Once quiet, an object whose deletion was delivered is not served offline again. Identity is the UID.",
		Check: deletedStaysDeleted,
	},
	{
		Name:  "list-is-complete",
		Doc:   "An offline list is a whole list or an error: never a part, and never empty for unknown.",
		Check: listIsComplete,
	},
	{
		Name:  "cache-converges",
		Doc:   "A watch tells of each change once and in order, and after healing its informer equals the API server.",
		Check: cacheConverges,
	},
	{
		Name:  "informer-syncs-offline",
		Doc:   "An informer that is started offline syncs from a warm cache, whether or not it streams its list.",
		Check: informerSyncsOffline,
	},
	{
		Name:  "answer-fits-request",
		Doc:   "Every answer is of the kind, name, namespace, selector and version that were asked for.",
		Check: answerFitsRequest,
	},
	{
		Name:  "online-is-current",
		Doc:   "With no fault in the way, a read that asks for the latest version gives what the API server holds.",
		Check: onlineIsCurrent,
	},
	{
		Name:  "token-stays-available",
		Doc:   "A cache that keeps tokens grants one offline for as long as the last that it delivered is valid.",
		Check: tokenStaysAvailable,
	},
}

func proof(events ...history.Event) []history.Event { return events }

func cacheConverges(h *history.History) (j harness.Judgement) {
	for _, c := range history.All[comparison](h) {
		j.Evidence++
		if c.Value.Difference != "" {
			j.ViolateAs(c.Value.kind(), proof(c.Event),
				"the informer of %s never caught up with the API server", c.Value.Scope)
		}
	}
	judgeWatches(h, &j)
	return j
}

func informerSyncsOffline(h *history.History) (j harness.Judgement) {
	f := newFacts(h)
	for _, e := range history.All[startup](h) {
		s := e.Value
		if !s.Synced && (!f.offline(s.Began, e.At) || f.diskFailed(s.Scope, s.Began, e.At)) {
			continue
		}
		j.Evidence++
		if !s.Synced {
			j.ViolateAs(s.kind(), proof(e.Event), "an informer of %s could not start from a warm cache", s.Scope)
		}
	}
	return j
}
