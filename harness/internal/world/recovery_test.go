package world

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/history"
)

func TestProbationIsTwiceTheLifeThatAProgramEndedByItself(t *testing.T) {
	const rebootStatus = 9
	after := func(life time.Duration, exit history.Exit) time.Duration {
		var h history.History
		h.Add(0, "a", history.Start{})
		h.Add(time.Second, "a", history.Fault{ID: 1, Stage: history.Bit})
		h.Add(2*time.Second, "a", history.Start{})
		h.Add(2*time.Second, "a", history.Fault{ID: 1, Stage: history.Healed})
		h.Add(3*time.Second, "run", history.Audit)
		h.Add(2*time.Second+life, "a", exit)
		return probation(&h, "a", rebootStatus, time.Second)
	}
	assert.Equal(t, 14*time.Second, after(7*time.Second, history.Exit{Status: 1}))
	assert.Equal(t, stableAfter, after(time.Second, history.Exit{Status: 1}))
	assert.Equal(t, longestProbation, after(time.Hour, history.Exit{Status: 1}))
	assert.Equal(t, time.Second, after(time.Hour, history.Exit{Forced: true}))
	assert.Equal(t, time.Second, after(time.Hour, history.Exit{Status: rebootStatus}))
}
