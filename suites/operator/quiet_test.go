package operator

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

func TestWhatEndsAWait(t *testing.T) {
	const s = time.Second
	both := func(lasted time.Duration, renewals int, rest stillness) stillness {
		rest.idle = spell{lasted: lasted, renewals: renewals}
		rest.unchanged = rest.idle
		return rest
	}
	for name, c := range map[string]struct {
		still           stillness
		calm, exhausted bool
	}{
		"just now":                    {both(s/2, 0, stillness{}), false, false},
		"calm":                        {both(s, 0, stillness{}), true, false},
		"patient":                     {both(10*s, 0, stillness{}), true, true},
		"backing off after a fault":   {both(10*s, 0, stillness{grace: s}), true, false},
		"still reading":               {both(3*s, 0, stillness{lastRead: 3 * s}), false, false},
		"polling":                     {both(4*s, 0, stillness{lastRead: 4 * s}), true, false},
		"its lease is not renewed":    {both(10*s, 1, stillness{renewals: 8}), false, false},
		"its lease is renewed slowly": {both(10*s, 2, stillness{renewals: 9}), true, false},
		"not back yet":                {both(29*s, 0, stillness{obstacle: "no watch"}), false, false},
		"never back":                  {both(30*s, 0, stillness{obstacle: "no watch"}), true, true},
		"a stand-in fails":            {both(30*s, 0, stillness{trouble: assert.AnError}), false, false},
		"writing the same again":      {stillness{idle: spell{lasted: 2 * s}, unchanged: spell{lasted: 10 * s}}, true, true},
	} {
		c.still.d = &driver{config: config{calm: s, patience: 10 * s, deadline: 60 * s}}
		assert.Equal(t, c.calm, c.still.calm(), name)
		assert.Equal(t, c.exhausted, c.still.exhausted(), name)
	}
}

func TestOnlyAnEditThatIsGivenUpEndsTheComparison(t *testing.T) {
	d := &driver{baselines: make([]history.Entry[baseline], 2)}
	inVain := func(context.Context) error { return harness.ErrUnmet }
	require.ErrorIs(t, d.enqueue(t.Context(), task{run: inVain}), harness.ErrUnmet)
	require.NoError(t, d.missedEdit)
	require.ErrorIs(t, d.enqueue(t.Context(), task{isEdit: true, run: inVain}), harness.ErrUnmet)
	assert.Error(t, d.missedEdit)
}

func TestManyCreatesAreNotOneRestlessObject(t *testing.T) {
	s := stillness{d: &driver{config: config{calm: time.Second, maxWrites: 100}}, last: time.Minute, earlier: map[id]tally{configMap("a"): {count: 90}}}
	s.weigh(map[id]tally{configMap(""): {150, time.Second}, configMap("a"): {110, time.Second}})
	assert.False(t, s.restless())
	assert.Zero(t, s.recent, "nothing has been written of late")

	s.weigh(map[id]tally{configMap(""): {150, time.Minute}, configMap("a"): {190, time.Second}})
	assert.True(t, s.restless())
	assert.Equal(t, configMap(""), s.recent.Object)
}
