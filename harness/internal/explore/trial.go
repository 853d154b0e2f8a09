package explore

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
)

// A bar is a sequential test of whether a candidate fails at the good rate, or only at the bad one.
// It is cleared once the runs favour the good one by these odds, and missed once they are so many against.
type bar struct{ good, bad, odds, against float64 }

const (
	// maxTries is the most runs that a candidate gets.
	maxTries = 16
	// keptRate is the share of the first rate that a shorter scenario must keep.
	keptRate = 0.8
)

// A single miss fails these. They ask for one, two, three and six hits in a row.
var once, twice, thrice, strict = inARow(1), inARow(2), inARow(3), inARow(6)

func inARow(hits float64) bar { return bar{good: 1, bad: 0.5, odds: math.Pow(2, hits), against: 1.5} }

// barsFor sets the bars by the rate at the start, so that a run of lucky candidates cannot wear it down.
func barsFor(rate float64) (screen, confirm bar) {
	if rate == 1 {
		return once, twice
	}
	good := keptRate * rate
	return bar{good: good, bad: good / 3, odds: 1.3, against: 1.8}, bar{good: good, bad: good / 3, odds: 6, against: 5}
}

func (b bar) sure() bool { return b.good == 1 }

// judge reports whether a candidate has cleared the bar, and whether further runs could change that.
func (b bar) judge(t trial) (cleared, decided bool) {
	odds := math.Pow(b.good/b.bad, float64(t.hits)) * math.Pow((1-b.good)/(1-b.bad), float64(t.runs-t.hits))
	return odds >= b.odds, odds >= b.odds || odds <= 1/b.against || t.runs >= maxTries
}

// needs returns how many further hits would clear the bar, or 0 if it is decided.
func (b bar) needs(t trial) (hits int) {
	for _, decided := b.judge(t); !decided; _, decided = b.judge(t) {
		t.hits, t.runs, hits = t.hits+1, t.runs+1, hits+1
	}
	return hits
}

// try runs the candidates side by side until each is decided, and reports which clear the bar.
func (s *shrinker) try(ctx context.Context, candidates []*scenario.Scenario, b bar) []bool {
	for runs := s.due(candidates, b); len(runs) > 0 && ctx.Err() == nil; runs = s.due(candidates, b) {
		runner.Each(ctx, s.Width, slices.Values(runs), func(job runner.Job) {
			r := s.run(ctx, job)
			if r.Shows(s.goal) || ctx.Err() == nil {
				s.note(job.Scenario, r, true)
			}
			discard(r)
			s.Status(fmt.Sprintf("shrinking %s: %d steps, towards %s", s.best.Name, len(s.best.Steps), s.goal))
		})
	}
	cleared := make([]bool, len(candidates))
	for i, sc := range candidates {
		cleared[i], _ = b.judge(s.book.trial(sc, s.goal))
	}
	return cleared
}

// due lists a run of each candidate that is not decided, and more of those that need them while there is room.
// One with a pin must not rest on timing, so its first run has gaps, and every other after that.
func (s *shrinker) due(candidates []*scenario.Scenario, b bar) (runs []runner.Job) {
	for nth := 1; nth == 1 || len(runs) < s.Width && nth <= s.Width; nth++ {
		listed := map[string]bool{}
		for _, sc := range candidates {
			if t := s.book.trial(sc, s.goal); !listed[key(sc)] && b.needs(t) >= nth && (nth == 1 || len(runs) < s.Width) {
				listed[key(sc)], runs = true, append(runs, s.candidate(sc, (t.runs+nth)%2 == 1))
			}
		}
	}
	return runs
}

// candidate returns a run that is given up once a pin has caught nothing.
func (s *shrinker) candidate(sc *scenario.Scenario, gaps bool) runner.Job {
	job := s.job(sc)
	if job.Vital = isPin; gaps {
		job.Gaps = gapsIn(sc)
	}
	job.Patience, job.Limit = s.patience, 2*(s.seen().took+s.patience)+time.Duration(len(job.Gaps))*gap
	return job
}

// note adds a run to the logbook. One in which a pin caught nothing failed by chance, if at all, and so is a miss.
func (s *shrinker) note(sc *scenario.Scenario, r *judge.Result, counts bool) {
	o := outcomeOf(r, historyOf(r))
	o.counts = counts
	for i, line := range sc.Steps {
		if isPin(line) && o.idle[i] {
			o.proofs = nil
		}
	}
	s.book.change(sc, s.from, func(e *entry) { e.outcomes = append(e.outcomes, o) })
}
