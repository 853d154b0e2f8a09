package explore

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/linkapi"
)

type request = history.Entry[history.Request]

// incidental is true of the resources that a program reads and writes whatever its work is.
func incidental(resource string) bool {
	return resource == faults.Leases || resource == "events" || strings.HasSuffix(resource, "reviews")
}

func (r recording) requests() []request {
	return slices.DeleteFunc(window[history.Request](r.History), func(e request) bool {
		return !slices.Contains(r.nodes, e.Value.Node) || incidental(e.Value.Resource)
	})
}

// requestSites returns both sides of each request. One is known as the Nth of its kind, since a name may be made up
// afresh in each run. Of a routine, such as a poll, only the first in each piece of work is a site.
func (r recording) requestSites() (all []site) {
	requests := r.requests()
	routine, crowded := r.routines(requests)
	seen, listed := firsts{}, firsts{}
	for i, e := range requests {
		q := e.Value
		s, ok := r.at(faults.Request, q.Link, e.At)
		// A request that was refused changed nothing, though the link counts it. One with no reply may have.
		if !ok || q.DryRun || linkapi.Changes(q.Method) && q.Status != 0 && !linkapi.Accepted(q.Status) {
			continue
		}
		s.Request, s.Namespace, s.Object = kindOf(q), q.Namespace, q.Name
		if s.Request.From = s.From; crowded[q.Resource] {
			s.Request.Namespace, s.Request.Object = q.Namespace, q.Name
		}
		s.First = seen.is(s.set, s.Request)
		var since time.Duration
		switch {
		case !routine[q.Method+q.Path] || s.bitten == 0:
			s.set = 0
		case s.First:
			since = r.steps[s.set].At
		default:
			continue
		}
		for _, s.When = range []string{"before", "after"} {
			s.Request.Nth = count(faults.RequestHold(s.Request, s.When), requests[:i+1], since)
			if s.Request.Nth > 0 && listed.is(s.set, s.When, s.Request) {
				s.words = fmt.Sprintf("just %s %s (number %d of its kind)", s.When, describe(q), s.Request.Nth)
				all = append(all, s)
			}
		}
	}
	return all
}

// routines returns the requests that go on when the work is done, and their resources. There a match must name its
// object, or the renewals of a lock would shift its count.
func (r recording) routines(requests []request) (routine, crowded map[string]bool) {
	routine, crowded = map[string]bool{}, map[string]bool{}
	made := map[string]int{}
	for _, e := range requests {
		key := e.Value.Method + e.Value.Path
		if made[key]++; made[key] >= 3 && e.At >= r.late && e.Value.Verb != string(linkapi.Create) {
			routine[key], crowded[e.Value.Resource] = true, true
		}
	}
	return routine, crowded
}

func kindOf(q history.Request) step.RequestMatch {
	if q.Verb != "" {
		subresource := cmp.Or(q.Subresource, linkapi.NoSubresource)
		return step.RequestMatch{Link: q.Link, APIVerb: q.Verb, Resource: q.Resource, Subresource: subresource}
	}
	// Any character that means something in a glob is left to a wildcard.
	return step.RequestMatch{Link: q.Link, Method: q.Method, Path: strings.Map(func(c rune) rune {
		if strings.ContainsRune(`*[]{}\`, c) {
			return '?'
		}
		return c
	}, q.Path)}
}

// count returns the number that a rule gives to the last request, or 0 if it passes that over. Routes count apart.
func count(rule linkapi.Rule, requests []request, since time.Duration) (n int) {
	last, counted := requests[len(requests)-1], false
	for _, e := range requests {
		q := e.Value
		counted = e.Lane == last.Lane && e.At >= since && rule.Counts(linkapi.Request{
			Method: q.Method, Path: q.Path, Verb: linkapi.Verb(q.Verb), Resource: q.Resource, Subresource: q.Subresource,
			Namespace: q.Namespace, Name: q.Name, StreamedList: q.StreamedList, DryRun: q.DryRun, Status: q.Status,
		}, nil)
		if counted {
			n++
		}
	}
	if !counted {
		return 0
	}
	return n
}

func describe(q history.Request) string {
	if q.Verb == "" {
		return q.Method + " " + q.Path
	}
	words := fmt.Sprintf("the %s of %s %s", q.Verb, q.Resource, path.Join(q.Namespace, cmp.Or(q.Name, "*")))
	return strings.TrimSpace(words + " " + q.Subresource)
}

// eventSites returns the stretches over which a watch has something to miss. Each begins with a piece of work. For a
// change that another made, it ends with the work that next changes that object. For a deletion, or a resource in which
// the nodes saw only their own writes, it ends with the piece.
func (r recording) eventSites() (all []site) {
	type event = history.Entry[history.WatchEvent]
	events := slices.DeleteFunc(window[history.WatchEvent](r.History), func(e event) bool {
		return !slices.Contains(r.nodes, e.Value.Node) || incidental(e.Value.Resource)
	})
	own := map[string]bool{}
	for _, q := range history.All[history.Request](r.History) {
		own[q.Value.ResourceVersion] = own[q.Value.ResourceVersion] || slices.Contains(r.nodes, q.Value.Node)
	}
	listed, others := firsts{}, firsts{}
	for i, e := range events {
		v := e.Value
		s, ok := r.at(faults.Event, v.Link, e.At)
		if !ok {
			continue
		}
		s.Event = step.EventMatch{Link: v.Link, From: s.From, Resource: v.Resource}
		s.Namespace, s.Object, s.First = v.Namespace, v.Name, true
		switch {
		case v.Type == "DELETED":
		case own[v.ResourceVersion]:
			if !others.is(s.set, s.Event) {
				continue
			}
		default:
			others.is(s.set, s.Event)
			next := slices.IndexFunc(events[i:], func(l event) bool {
				return s.ended < len(r.steps) && l.At >= r.steps[s.ended].At && !own[l.Value.ResourceVersion] &&
					l.Value.Resource == v.Resource && l.Value.Namespace == v.Namespace && l.Value.Name == v.Name
			})
			if next < 0 {
				continue
			}
			then, _ := r.at(faults.Event, v.Link, events[i+next].At)
			s.ended = then.bitten
		}
		if listed.is(s.set, s.ended, s.Event) {
			s.words = fmt.Sprintf("of %s from step %d to step %d", v.Resource, s.set+1, s.ended)
			all = append(all, s)
		}
	}
	return all
}
