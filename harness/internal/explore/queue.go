package explore

import (
	"cmp"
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

// maxWorkers is how many findings are shrunk at once. One alone leaves half the width unused, as it waits for its rounds.
const maxWorkers = 3

// A Queue makes a fixture for each signature that is not known, while further runs come in.
type Queue struct {
	lab    *Lab
	book   *logbook
	budget time.Duration

	mu      sync.Mutex
	changed *sync.Cond
	waiting []*pending
	taken   map[string]bool
	closed  bool
}

// pending is a finding that has no fixture yet.
type pending struct {
	signature string
	// fresh are the runs that have not been tried, the best first, and spent those that did not fail again.
	fresh, spent []start
	// current is the run that is being shrunk, if any.
	current *judge.Result
}

// A start is a run to shrink from. Reach is the number of its steps up to the proof.
type start struct {
	Failure
	reach int
}

// NewQueue returns a queue that spends up to budget on each finding, and passes over those that have a fixture.
func (l *Lab) NewQueue(budget time.Duration, have ...string) *Queue {
	q := &Queue{lab: l, book: newLogbook(), budget: budget, taken: map[string]bool{}}
	q.changed = sync.NewCond(&q.mu)
	for _, signature := range have {
		q.taken[signature] = true
	}
	return q
}

// Add takes in a run.
func (q *Queue) Add(sc *scenario.Scenario, r *judge.Result) {
	proofs := sync.OnceValue(func() map[string][]int { return proofSteps(r, historyOf(r)) })
	q.change(func() {
		for _, signature := range r.NewSignatures() {
			if !q.taken[signature] {
				q.taken[signature], q.waiting = true, append(q.waiting, &pending{signature: signature})
			}
			if i := slices.IndexFunc(q.waiting, func(p *pending) bool { return p.signature == signature }); i >= 0 {
				f := Failure{Scenario: sc, Goal: signature, Result: r}
				q.waiting[i].add(start{f, len(untilProof(sc, proofs()[signature]).Steps)})
			}
		}
	})
}

// add keeps the runs that cost least to shrink, which are those that came soonest to their proof.
func (p *pending) add(s start) {
	p.fresh = append(p.fresh, s)
	slices.SortStableFunc(p.fresh, func(a, b start) int {
		return cmp.Or(a.reach-b.reach, triage.Compare(a.Result, b.Result))
	})
	p.fresh = p.fresh[:min(len(p.fresh), maxAttempts)]
}

// Close says that no more runs will come.
func (q *Queue) Close() { q.change(func() { q.closed = true }) }

func (q *Queue) change(do func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	do()
	q.changed.Broadcast()
}

// Work calls done once for each finding, one call at a time, and returns when the queue is closed and empty. A finding
// stands whether or not it can be shrunk: with an error, or with no budget, done gets its best run as it is.
func (q *Queue) Work(ctx context.Context, done func(Shrunk, error)) {
	var workers sync.WaitGroup
	var turn sync.Mutex
	for range min(max(q.lab.Width/2, 1), maxWorkers) {
		workers.Go(func() {
			q.work(ctx, func(s Shrunk, err error) {
				turn.Lock()
				defer turn.Unlock()
				done(s, err)
			})
		})
	}
	workers.Wait()
	for _, p := range q.waiting {
		done(q.lab.unshrunk(p.spent[0].Failure), ErrNotReproduced)
	}
}

func (q *Queue) work(ctx context.Context, done func(Shrunk, error)) {
	for p, s := q.next(); p != nil; p, s = q.next() {
		shrunk, err := q.shrink(ctx, s.Failure)
		if errors.Is(err, ErrNotReproduced) {
			if len(p.spent)+1 < maxAttempts {
				q.change(func() { p.spent, p.current = append(p.spent, s), nil })
				continue
			}
			shrunk = q.lab.unshrunk(p.spent[0].Failure)
		}
		done(shrunk, err)
		q.change(func() { q.waiting = slices.DeleteFunc(q.waiting, func(w *pending) bool { return w == p }) })
	}
}

func (q *Queue) shrink(ctx context.Context, f Failure) (Shrunk, error) {
	if q.budget == 0 || ctx.Err() != nil {
		return q.lab.unshrunk(f), context.Cause(ctx)
	}
	shrunk, err := q.lab.shrink(ctx, q.book, f, q.budget)
	if err != nil {
		return q.lab.unshrunk(f), err
	}
	return shrunk, nil
}

// next waits for a run to try, and returns nil when none can come. Of the findings with the fewest
// attempts it takes the one with the shortest run, for the others may yet get a shorter one.
func (q *Queue) next() (*pending, start) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		idle := !slices.ContainsFunc(q.waiting, func(p *pending) bool { return p.current != nil })
		if ready := slices.DeleteFunc(slices.Clone(q.waiting), q.mustWait); len(ready) > 0 {
			p := slices.MinFunc(ready, func(a, b *pending) int {
				return cmp.Or(len(a.spent)-len(b.spent), a.fresh[0].reach-b.fresh[0].reach)
			})
			s := p.fresh[0]
			p.fresh, p.current = p.fresh[1:], s.Result
			return p, s
		}
		if q.closed && idle {
			return nil, start{}
		}
		q.changed.Wait()
	}
}

// mustWait holds back a finding that has no run, or that shows in one being shrunk, whose work it can then use.
func (q *Queue) mustWait(p *pending) bool {
	return len(p.fresh) == 0 || slices.ContainsFunc(q.waiting, func(other *pending) bool {
		return other.current != nil && other.current.Shows(p.signature)
	})
}

// unshrunk is a failure as a fixture, with no rate.
func (l *Lab) unshrunk(f Failure) Shrunk {
	sc := l.asFixture(f.Scenario, f.Goal, []*judge.Result{f.Result})
	return Shrunk{Scenario: sc, Goal: f.Goal, From: f.Scenario}
}
