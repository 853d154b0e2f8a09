package consumers

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

func TestStillnessCountsBeatsAndNotTime(t *testing.T) {
	var s stillness
	v := view{Answers: []answer{gives("k", 401)}}
	see := func(second, renewal int64, leader string) int {
		s.observe(time.Duration(second)*time.Second, v, beat{leader: leader, at: time.Unix(renewal, 0)})
		return len(s.beats)
	}
	assert.Equal(t, 0, see(1, 1, "controller-1"))
	assert.Equal(t, 0, see(60, 1, "controller-1"), "a starved leader")
	assert.Equal(t, 1, see(61, 2, "controller-1"))
	assert.Equal(t, 0, see(62, 3, "controller-2"), "a new leader")
	assert.Equal(t, 1, see(63, 4, "controller-2"))
	v = view{Answers: []answer{served("k", "a")}}
	assert.Equal(t, 0, see(64, 5, "controller-2"), "progress")
}

func TestBeatsBeforeARestartOrAHealDoNotCount(t *testing.T) {
	s := stillness{last: beat{leader: "controller-1"}, beats: []time.Duration{0, 1500 * time.Millisecond, time.Minute}}
	past := (&story{}).add("controller-1", history.Start{}).add("controller-2", history.Start{})
	s.forgive(&past.History)
	assert.Len(t, s.beats, 2)
	s.forgive(&past.inject("partition", "gateway").heal().History)
	assert.Len(t, s.beats, 1)
	assert.Equal(t, past.now, s.since)
}

func listBy(node string, status int) history.Request {
	return history.Request{Link: linkController, Node: node, Method: http.MethodGet, Verb: "list", Resource: "consumers", Status: status}
}

func TestTheAuditWaitsForTheLeaderToMakePasses(t *testing.T) {
	const recovery = 20 * time.Second
	for name, meanwhile := range map[string]func(*fakeWorld){
		"its lists are turned away": func(w *fakeWorld) { w.Record(linkController, listBy("controller-1", http.StatusTooManyRequests)) },
		"only the standby lists":    func(w *fakeWorld) { w.Record(linkController, listBy("controller-2", http.StatusOK)) },
		"it is stuck after a list": func(w *fakeWorld) {
			if w.now == 2*time.Second {
				w.Record(linkController, listBy("controller-1", http.StatusOK))
			}
		},
	} {
		for _, status := range []int{http.StatusUnauthorized, http.StatusOK} {
			d, w, _ := newFakeDriver()
			w.status = status
			w.tick = func() {
				if w.now < recovery {
					meanwhile(w)
				} else {
					w.Record(linkController, listBy("controller-1", http.StatusOK))
				}
			}
			require.NoError(t, audit(t, d))
			assert.Greater(t, w.now, recovery, "%s, and the gateway gives %d", name, status)
			assert.Less(t, w.now, d.deadline, "%s, and the gateway gives %d", name, status)
		}
	}
}

func TestTheFirstSettleAfterAFaultWaitsForAPass(t *testing.T) {
	d, w, _ := newFakeDriver()
	w.tick = func() {
		if w.now >= 10*time.Second {
			w.Record(linkController, listBy("controller-1", http.StatusOK))
		}
	}
	takes := func() time.Duration {
		began := w.now
		require.NoError(t, d.settle(t.Context(), Settle{}))
		return w.now - began
	}
	assert.Equal(t, time.Second, takes(), "with no fault, one look at a right view")
	w.Record("controller-1", history.Fault{ID: 1, Verb: "crash", Stage: history.Injected})
	w.Record("controller-1", history.Fault{ID: 1, Verb: "crash", Stage: history.Healed})
	assert.Equal(t, 9*time.Second, takes())
	assert.Equal(t, time.Second, takes(), "the next settle")
}

func TestAGatewayThatIsStillStartingIsWaitedFor(t *testing.T) {
	d, w, _ := newFakeDriver()
	d.beatsPerList, w.status = 0, http.StatusServiceUnavailable
	w.Record(roleGateway, history.Start{})
	w.tick = func() {
		if w.now == 25*time.Second {
			w.status = http.StatusUnauthorized
		}
	}
	require.NoError(t, audit(t, d))
	assert.True(t, history.All[quiet](&w.past)[0].Value.View.right())
}

func TestEveryBeatCountsForAControllerThatNeverLists(t *testing.T) {
	d, w, _ := newFakeDriver()
	d.beatsPerList = 0
	require.NoError(t, audit(t, d))
	assert.Equal(t, 6*time.Second, w.now)
}

func TestTheDeadlineJudgesOnlyAViewThatIsRightOrHasStood(t *testing.T) {
	for name, c := range map[string]struct {
		status  int
		changes time.Duration
		judged  bool
	}{
		"right, and new": {http.StatusUnauthorized, 50 * time.Second, true},
		"wrong, and old": {http.StatusOK, 20 * time.Second, true},
		"wrong, and new": {http.StatusOK, 50 * time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			d, w, _ := newFakeDriver()
			w.tick = func() {
				if w.status = c.status; w.now < c.changes {
					w.status = http.StatusInternalServerError + int(w.now/time.Second)%2
				}
			}
			err := audit(t, d)
			if c.judged {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, harness.ErrUnmet)
			}
			assert.Equal(t, c.judged, len(history.All[quiet](&w.past)) == 1)
		})
	}
}

func audit(t *testing.T, d *driver) error {
	_, err := d.awaitCalm(t.Context())
	return err
}

// newStranger returns a driver with the reference's settings and the suite's timings, whose view is wrong.
func newStranger() (*driver, *fakeWorld) {
	d, w, _ := newFakeDriver()
	d.config = configOf(reference)
	w.status = http.StatusOK
	return d, w
}

func TestAStrangerMayTakeAMinuteAndNeverList(t *testing.T) {
	d, w := newStranger()
	w.tick = func() {
		if w.now == time.Minute {
			w.status = http.StatusUnauthorized
		}
	}
	require.NoError(t, audit(t, d))
	q := history.All[quiet](&w.past)[0].Value
	assert.True(t, q.View.right())
	assert.NotZero(t, q.Calm, "its writes were watched")
}

func TestAFlawIsWaitedForOnlyOnce(t *testing.T) {
	d, w := newStranger()
	require.NoError(t, d.settle(t.Context(), Settle{}))
	assert.Equal(t, 66*time.Second, w.now)
	require.NoError(t, d.settle(t.Context(), Settle{}))
	assert.Equal(t, 67*time.Second, w.now)
}

func TestASettleIsCutShortOnlyByAFaultThatBit(t *testing.T) {
	for _, bit := range []bool{true, false} {
		d, w := newStranger()
		w.inForce = []history.Span{{Verb: "hold-event", Node: roleGateway, Bit: bit}}
		require.NoError(t, d.settle(t.Context(), Settle{}))
		assert.Equal(t, bit, len(history.All[quiet](&w.past)) == 0)
	}
}
