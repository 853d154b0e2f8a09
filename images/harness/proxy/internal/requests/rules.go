package requests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// errByRule marks a stream that a rule broke, as opposed to a failure of the upstream.
var errByRule = errors.New("broken by rule")

// Rules holds the armed rules of all links, oldest first.
type Rules struct {
	journal *linkapi.Journal

	mu    sync.Mutex
	armed []*rule
}

type rule struct {
	linkapi.Rule
	seen, fired int
	next        *release
}

// release is awaited by all that a rule catches before it. Its outcome is set before done closes.
type release struct {
	done    chan struct{}
	outcome linkapi.Outcome
}

// catch is one firing of a rule.
type catch struct {
	linkapi.Rule
	release *release
}

// NewRules returns an empty set that records its firings in events.
func NewRules(events *linkapi.Journal) *Rules { return &Rules{journal: events} }

// Add arms a rule.
func (rs *Rules) Add(spec linkapi.Rule) error {
	if err := spec.Validate(); err != nil {
		return err
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.index(spec.ID) >= 0 {
		return fmt.Errorf("rule %q exists already; remove it or choose another id", spec.ID)
	}
	rs.armed = append(rs.armed, &rule{Rule: spec, next: &release{done: make(chan struct{})}})
	return nil
}

// Release lets go of what a rule holds and returns how often it has fired.
func (rs *Rules) Release(id string, outcome linkapi.Outcome) (int, error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.release(id, outcome)
}

// Remove releases a rule and disarms it.
func (rs *Rules) Remove(id string, outcome linkapi.Outcome) (int, error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	fired, err := rs.release(id, outcome)
	if err == nil {
		i := rs.index(id)
		rs.armed = slices.Delete(rs.armed, i, i+1)
	}
	return fired, err
}

func (rs *Rules) release(id string, outcome linkapi.Outcome) (int, error) {
	if outcome != linkapi.Proceed && outcome != linkapi.Abort {
		return 0, fmt.Errorf("unknown outcome %q; use proceed or abort", outcome)
	}
	i := rs.index(id)
	if i < 0 {
		return 0, fmt.Errorf("there is no rule %q", id)
	}
	r := rs.armed[i]
	r.next.outcome = outcome
	close(r.next.done)
	r.next = &release{done: make(chan struct{})}
	return r.fired, nil
}

func (rs *Rules) index(id string) int {
	return slices.IndexFunc(rs.armed, func(r *rule) bool { return r.ID == id })
}

// fire shows a request, or an event of its watch, to the link's rules with that
// action. All that match count it, and the oldest whose turn has come catches it.
func (rs *Rules) fire(link string, action linkapi.Action, request linkapi.Request, event *linkapi.WatchEvent) *catch {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	var caught *catch
	for _, r := range rs.armed {
		if r.Link != link || r.Action != action || !r.Counts(request, event) {
			continue
		}
		r.seen++
		if caught == nil && r.seen >= r.Nth && (r.Times == 0 || r.fired < r.Times) {
			caught = &catch{Rule: r.Rule, release: r.next}
			rs.record(r, request, event)
		}
	}
	return caught
}

// report records that a frozen view has hidden a change, unless its rule has gone.
func (rs *Rules) report(view *catch, request linkapi.Request, change *linkapi.WatchEvent) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if i := rs.index(view.ID); i >= 0 {
		rs.record(rs.armed[i], request, change)
	}
}

func (rs *Rules) record(r *rule, request linkapi.Request, event *linkapi.WatchEvent) {
	r.fired++
	rs.journal.Add(linkapi.Event{
		Kind: linkapi.RuleFired, Link: r.Link, Request: request, Rule: r.ID, Action: r.Action, Object: event,
	})
}

func (c *catch) released() bool {
	select {
	case <-c.release.done:
		return true
	default:
		return false
	}
}

// await returns nil once the catch may proceed.
func (c *catch) await(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.release.done:
	}
	if c.release.outcome == linkapi.Abort {
		return c.broke()
	}
	return context.Cause(ctx)
}

func (c *catch) broke() error { return fmt.Errorf("%w %q", errByRule, c.ID) }
