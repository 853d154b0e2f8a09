package configdeferral

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// replay is a world that only records, with a controller that has only a journal.
type replay struct {
	harness.World
	controller
	recorded history.History
	page     journalPage
}

func (r *replay) Record(lane string, record history.Record) history.Event {
	return r.recorded.Add(0, lane, record)
}

func (r *replay) History() *history.History { return &r.recorded }

func (r *replay) Now() time.Duration { return 0 }

func (r *replay) journal(context.Context, string, int64) (journalPage, error) { return r.page, nil }

func newReplay(t *testing.T) (*observer, *replay, func(epoch string, records ...journalRecord)) {
	r := &replay{}
	o := newObserver(r, r)
	return o, r, func(epoch string, records ...journalRecord) {
		r.page = journalPage{Epoch: epoch, Records: records}
		require.NoError(t, o.readJournal(t.Context()))
	}
}

func TestPollsThatAStallReleasesAreNotProgress(t *testing.T) {
	o, _, read := newReplay(t)
	read("e",
		journalRecord{Seq: 1, Poll: &poll{Receipt: "before"}},
		journalRecord{Seq: 2, Poll: &poll{Ack: "before", Receipt: "abandoned"}},
		journalRecord{Seq: 3, Poll: &poll{Ack: "before", Receipt: "abandoned too"}},
		journalRecord{Seq: 4, Poll: &poll{Ack: "before", Receipt: "live"}},
		journalRecord{Seq: 5, Poll: &poll{Ack: "live", Receipt: "next"}})
	assert.Equal(t, []numberedPoll{{number: 0}, {number: 3}}, o.answered)
}

func TestOnlyAcknowledgedConfigsCountAsModified(t *testing.T) {
	o, _, read := newReplay(t)
	read("e",
		journalRecord{Seq: 1, Poll: &poll{Receipt: "before the mark", Modified: true}},
		journalRecord{Seq: 2, Poll: &poll{Ack: "before the mark", Receipt: "abandoned", Modified: true}},
		journalRecord{Seq: 3, Poll: &poll{Ack: "before the mark", Receipt: "config", Modified: true}},
		journalRecord{Seq: 4, Poll: &poll{Ack: "config", Receipt: "not modified"}},
		journalRecord{Seq: 5, Poll: &poll{Ack: "not modified", Receipt: "next"}})
	var v view
	v.count(o.answered, 1, 3)
	assert.Equal(t, view{answered: 2, unchanged: 1, modified: 1}, v)
}

func TestALookIsPromisingOnANewReportOrOnEnoughPolls(t *testing.T) {
	o, r, _ := newReplay(t)
	after := func(record journalRecord) bool {
		r.page = journalPage{Epoch: "e", Records: []journalRecord{record}}
		return o.promising(t.Context(), 0, func(v view) bool { return v.answered > 0 })
	}
	assert.False(t, after(journalRecord{Seq: 1, Poll: &poll{Receipt: "first"}}))
	assert.True(t, after(journalRecord{Seq: 2, Report: &report{Backup: 1}}))
	assert.False(t, after(journalRecord{Seq: 3, Report: &report{Backup: 1}}))
	assert.True(t, after(journalRecord{Seq: 4, Poll: &poll{Ack: "first", Receipt: "second"}}))
}

func TestLostRecordsLeaveAGap(t *testing.T) {
	_, r, read := newReplay(t)
	gaps := func() int { return len(history.All[gap](&r.recorded)) }
	read("first", journalRecord{Seq: 1, Config: &config{Generation: 1}})
	assert.Equal(t, 0, gaps())
	read("first", journalRecord{Seq: 3, Poll: &poll{}})
	assert.Equal(t, 1, gaps(), "the journal overflowed")
	read("second", journalRecord{Seq: 1, Config: &config{Generation: 1}})
	assert.Equal(t, 2, gaps(), "the controller restarted")
}

func TestAConfigThatARestoreBringsBackIsOneMoreEdit(t *testing.T) {
	one, two, three := config{Generation: 1, Hash: "a"}, config{Generation: 2, Hash: "b"}, config{Generation: 2, Hash: "c"}
	o, r, read := newReplay(t)
	read("first", journalRecord{Seq: 1, Config: &one}, journalRecord{Seq: 2, Config: &two})
	read("forgetful", journalRecord{Seq: 1, Config: &one})
	assert.Equal(t, two, o.desired, "with no restore, what was acknowledged is still wanted")

	r.Record(controllerRole, history.Fault{Verb: "restore-disk", Node: controllerRole, Stage: history.Injected})
	read("restored", journalRecord{Seq: 1, Config: &one}, journalRecord{Seq: 2, Poll: &poll{Generation: 1, Hash: "a"}})
	assert.Equal(t, config{Generation: 3, Hash: "a@3"}, o.desired)
	assert.Equal(t, poll{Generation: 3, Hash: "a@3"}, history.All[poll](&r.recorded)[0].Value)

	read("restored", journalRecord{Seq: 3, Config: &three})
	read("crashed", journalRecord{Seq: 1, Config: &three})
	assert.Equal(t, config{Generation: 4, Hash: "c"}, o.desired)
}
