package explore

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/triage"
)

// maxAttempts is how many of a finding's runs are tried, if none fails again.
const maxAttempts = 3

// A Queue makes a fixture for each signature that is not known, one at a time, while further runs come in.
type Queue struct {
	lab    *Lab
	budget time.Duration
	wake   chan struct{}

	mu      sync.Mutex
	waiting []*pending
	taken   map[string]bool
	closed  bool
}

// pending is a finding that has no fixture yet. Its runs are in order, the best first.
type pending struct {
	signature string
	runs      []Failure
	// failed holds the runs that did not fail again.
	failed []Failure
}

// NewQueue returns a queue that spends up to budget on each finding, and passes over those that have a fixture.
func (l *Lab) NewQueue(budget time.Duration, have ...string) *Queue {
	q := &Queue{lab: l, budget: budget, wake: make(chan struct{}, 1), taken: map[string]bool{}}
	for _, signature := range have {
		q.taken[signature] = true
	}
	return q
}

// Add takes in a run.
func (q *Queue) Add(sc *scenario.Scenario, r *judge.Result) {
	q.change(func() {
		for _, signature := range r.NewSignatures() {
			if !q.taken[signature] {
				q.taken[signature], q.waiting = true, append(q.waiting, &pending{signature: signature})
			}
			if i := slices.IndexFunc(q.waiting, func(p *pending) bool { return p.signature == signature }); i >= 0 {
				runs := append(q.waiting[i].runs, Failure{Scenario: sc, Goal: signature, Result: r})
				slices.SortStableFunc(runs, func(a, b Failure) int { return triage.Compare(a.Result, b.Result) })
				q.waiting[i].runs = runs[:min(len(runs), maxAttempts)]
			}
		}
	})
}

// Close says that no more runs will come.
func (q *Queue) Close() { q.change(func() { q.closed = true }) }

func (q *Queue) change(do func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	do()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Work calls done once for each finding, and returns when the queue is closed and empty. A finding
// stands whether or not it can be shrunk: with an error, or with no budget, done gets its best run as it is.
func (q *Queue) Work(ctx context.Context, done func(Shrunk, error)) {
	for {
		p, f, last := q.next()
		if p == nil {
			return
		}
		shrunk, err := q.lab.unshrunk(f), context.Cause(ctx)
		if len(p.failed) > 0 && last {
			shrunk, err = q.lab.unshrunk(p.failed[0]), ErrNotReproduced
		}
		if f.Scenario != nil && q.budget > 0 && ctx.Err() == nil {
			var better Shrunk
			if better, err = q.lab.Shrink(ctx, f, q.budget); err == nil {
				shrunk = better
			}
		}
		if errors.Is(err, ErrNotReproduced) && !last {
			p.failed = append(p.failed, f)
			continue
		}
		q.change(func() { q.waiting = slices.DeleteFunc(q.waiting, func(w *pending) bool { return w == p }) })
		done(shrunk, err)
	}
}

// next waits for a finding with a run to try, those with the fewest attempts first. Last says that it will
// get no other. When the queue is closed, one whose runs are all spent comes with none.
func (q *Queue) next() (p *pending, f Failure, last bool) {
	for {
		q.mu.Lock()
		slices.SortStableFunc(q.waiting, func(a, b *pending) int { return len(a.failed) - len(b.failed) })
		closed := q.closed
		if i := slices.IndexFunc(q.waiting, func(p *pending) bool { return len(p.runs) > 0 || closed }); i >= 0 {
			if p = q.waiting[i]; len(p.runs) > 0 {
				f, p.runs = p.runs[0], p.runs[1:]
			}
			last = len(p.failed)+1 >= maxAttempts || closed && len(p.runs) == 0
		}
		q.mu.Unlock()
		if p != nil || closed {
			return p, f, last
		}
		<-q.wake
	}
}

// unshrunk is a failure as a fixture, with no rate.
func (l *Lab) unshrunk(f Failure) Shrunk {
	if f.Scenario == nil {
		return Shrunk{}
	}
	sc := l.asFixture(f.Scenario, f.Goal, []*judge.Result{f.Result})
	return Shrunk{Scenario: sc, Goal: f.Goal, From: f.Scenario}
}
