package configdeferral

import (
	"slices"
	"sort"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

// journalLag is how long after a poll the observer may read of it.
const journalLag = 2 * time.Second

// contact is an index of the polls. Invariants ask about them at every sight, and both grow with a run's time.
type contact struct {
	// served, carried and heard hold the first poll that was sent a generation, that carried a hash, and that came from a boot.
	served         firsts[int64]
	carried, heard firsts[string]
	// acknowledged holds the receipts that came back.
	acknowledged map[string]bool
	// answers holds the polls that were sent each generation and acknowledged, in order of acknowledgement.
	answers map[int64][]answer
	// interval is the usual time from one poll to the next.
	interval time.Duration
}

type answer struct{ polled, acknowledged time.Duration }

// firsts holds when each thing first happened.
type firsts[K comparable] map[K]time.Duration

func (f firsts[K]) note(key K, at time.Duration) {
	if _, seen := f[key]; !seen {
		f[key] = at
	}
}

func (f firsts[K]) by(key K, at time.Duration) bool {
	first, seen := f[key]
	return seen && first <= at
}

func newContact(polls []history.Entry[poll]) contact {
	c := contact{
		served: firsts[int64]{}, carried: firsts[string]{}, heard: firsts[string]{},
		acknowledged: map[string]bool{}, answers: map[int64][]answer{},
	}
	var intervals []time.Duration
	open := map[string]history.Entry[poll]{}
	for _, p := range polls {
		c.served.note(p.Value.Generation, p.At)
		c.carried.note(p.Value.Hash, p.At)
		c.heard.note(p.Value.Boot, p.At)
		c.acknowledged[p.Value.Ack] = true
		if earlier, ok := open[p.Value.Ack]; ok {
			delete(open, p.Value.Ack)
			intervals = append(intervals, p.At-earlier.At)
			c.answers[earlier.Value.Generation] = append(c.answers[earlier.Value.Generation], answer{earlier.At, p.At})
		}
		open[p.Value.Receipt] = p
	}
	if slices.Sort(intervals); len(intervals) > 0 {
		c.interval = intervals[len(intervals)/2]
	}
	return c
}

// firstSent returns when a config that orders a version may first have reached the device.
func (t *timeline) firstSent(version string) time.Duration {
	first := history.Never
	for _, c := range t.configs {
		if !ordering(version)(c) {
			continue
		}
		if at, ok := t.contact.served[c.Value.Generation]; ok {
			// A poll is recorded when the journal is read, which a fault can come before.
			first = min(first, max(c.At, at-journalLag))
		}
		if len(between(t.gaps, c.At, history.Never)) > 0 {
			first = min(first, c.At)
		}
	}
	return first
}

// contactIn measures the acknowledged polls from one time to another.
func (t *timeline) contactIn(from, to time.Duration) (s stretch) {
	var first time.Duration
	for _, p := range between(t.polls, from, to) {
		if !t.contact.acknowledged[p.Value.Receipt] {
			continue
		}
		if s.Polls++; s.Polls == 1 {
			first = p.At
		}
		s.Time = p.At - first
	}
	return s
}

// sent returns the configs that may have reached the device by a time. It errs towards more, as a
// reply can arrive and be acted on with no acknowledgement to show for it.
func (t *timeline) sent(at time.Duration) []config {
	unrecorded := latest(t.gaps, at).Value.Generation
	var sent []config
	for _, c := range t.configs {
		if c.Value.Generation <= unrecorded || t.contact.served.by(c.Value.Generation, at) {
			sent = append(sent, c.Value)
		}
	}
	return sent
}

// confirmed returns the newest config that surely had reached the device by a time, since a poll
// carried its hash. It is the zero entry if there is none.
func (t *timeline) confirmed(at time.Duration) history.Entry[config] {
	for _, c := range slices.Backward(t.configs) {
		if t.contact.carried.by(c.Value.Hash, at) {
			return c
		}
	}
	return history.Entry[config]{}
}

// answered counts the polls for a generation that both arrived and were acknowledged in a stretch of time.
func (t *timeline) answered(generation int64, from, to time.Duration) (count int) {
	answers := t.contact.answers[generation]
	for _, a := range answers[sort.Search(len(answers), func(i int) bool { return answers[i].acknowledged >= from }):] {
		if a.acknowledged > to {
			break
		}
		if a.polled >= from {
			count++
		}
	}
	return count
}
