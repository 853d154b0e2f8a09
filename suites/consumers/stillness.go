package consumers

import (
	"net/http"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

// A stillness measures for how many beats the view has stayed the same.
type stillness struct {
	view  view
	since time.Duration
	// beats holds when each was seen.
	beats []time.Duration
	last  beat
	// looked is set while the latest look was whole.
	looked bool
}

// observe starts the count again if the view or the leader has changed.
func (s *stillness) observe(now time.Duration, v view, b beat) {
	switch {
	case !s.looked || !v.equal(s.view) || b.leader != s.last.leader:
		*s = stillness{view: v, since: now}
	case !b.at.Equal(s.last.at):
		s.beats = append(s.beats, now)
	}
	s.last, s.looked = b, true
}

// forgive drops the beats that came before a fault ended or the leader started:
// they say nothing of how long the system has had to put things right.
func (s *stillness) forgive(h *history.History) {
	for _, f := range h.Faults() {
		if f.From != history.Never && f.To != history.Never {
			s.since = max(s.since, f.To)
		}
	}
	for _, start := range history.All[history.Start](h) {
		if start.Lane == s.last.leader {
			s.since = max(s.since, start.At)
		}
	}
	s.beats = slices.DeleteFunc(s.beats, func(at time.Duration) bool { return at < s.since })
}

// vouch drops the latest beat unless it is one of the first perList after a
// successful list of consumers by the leader, made while the view stood. A lease
// is renewed even while the worker is stuck; only a new list shows a new pass.
func (s *stillness) vouch(h *history.History, leader string, perList int) {
	listed := latest(h, history.Never, func(r history.Request) bool {
		return r.Link == linkController && r.Node == leader && r.Verb == "list" && r.Resource == consumerResource.Resource && r.Status == http.StatusOK
	})
	n := len(s.beats)
	if n > 0 && (len(listed) == 0 || listed[0].At < s.since || n > perList && s.beats[n-1-perList] >= listed[0].At) {
		s.beats = s.beats[:n-1]
	}
}

// final reports whether a view may be judged though its wait ran out. A wrong one
// must have stood for half the deadline: under leaders that keep losing the
// lease, as on a starved machine, nobody has had the time to put it right.
func (s *stillness) final(now, deadline time.Duration) bool {
	return s.looked && (s.view.right() || now-s.since >= deadline/2)
}
