package consumers

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/history"
)

func TestStillnessCountsBeatsAndNotTime(t *testing.T) {
	var s stillness
	v := view{Answers: []answer{gives("k", 401)}}
	see := func(second, renewal int64, leader string) int {
		s.observe(time.Duration(second)*time.Second, v, beat{leader, time.Unix(renewal, 0)})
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
