//go:build linux && amd64

package clock

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/proc"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

func TestAStepMovesTheWallClockAndASkipFiresTimers(t *testing.T) {
	for name, script := range map[string]string{
		"alone":                 "",
		"executed by a script":  `exec $GO puppet`,
		"awaited by a script":   `$GO puppet; exit`,
		"behind two and a pipe": `sh -c '$GO puppet | cat'; exit`,
	} {
		t.Run(name, func(t *testing.T) {
			p := startAs(t, script == "", script, nodeapi.Clock{})
			p.shows(in(0), p.ask("wall"))
			p.ask("timer")
			for _, by := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
				p.set(nodeapi.Clock{Stepped: by})
				p.shows(in(by), p.ask("wall"))
				p.shows(in(by), p.ask("gettimeofday"))
				p.shows(0, p.ask("uptime"))
			}
			p.set(nodeapi.Clock{Skipped: 30 * time.Minute})
			p.shows(1800, p.ask("uptime"))
			p.set(nodeapi.Clock{Skipped: time.Hour})
			require.Equal(t, "fired", p.line())
			p.shows(in(time.Hour), p.ask("wall"))
			require.ErrorContains(t, p.Set(t.Context(), nodeapi.Clock{}, func() {}), "cannot be taken back")

			require.NoError(t, p.input.Close())
			require.Contains(t, []int{0, 3}, (<-p.exit).ExitStatus())
			events, _ := p.log.After(0)
			for _, e := range events {
				require.Equal(t, nodeapi.EventClockRead, e.Kind, e.Line)
			}
		})
	}
}

func TestLaterProcessesShareTheClock(t *testing.T) {
	p := start(t, `date +%s; $GO puppet; exit`, nodeapi.Clock{Skipped: time.Hour, Stepped: -3 * time.Hour})
	p.shows(in(-2*time.Hour), p.line())
	p.shows(in(-2*time.Hour), p.ask("child"))
	require.NoError(t, p.input.Close())
	require.Equal(t, 3, (<-p.exit).ExitStatus())
}

func TestAReadingIsTheProof(t *testing.T) {
	p := start(t, `date; read line; date`, nodeapi.Clock{})
	p.line()
	before := p.await(nodeapi.EventClockRead, 0).Seq
	p.set(nodeapi.Clock{Stepped: time.Hour})
	p.ask("")
	require.Equal(t, &nodeapi.Clock{Stepped: time.Hour}, p.await(nodeapi.EventClockRead, before).Clock)
}

func TestSignalsWorkAsEver(t *testing.T) {
	p := start(t, `exec $GO puppet`, nodeapi.Clock{})
	p.ask("timer")
	require.NoError(t, syscall.Kill(p.pid, syscall.SIGSTOP))
	require.Eventually(t, func() bool {
		return !slices.ContainsFunc(slices.Collect(proc.Live(p.pid)), func(t proc.Thread) bool { return t.State != "t" })
	}, time.Minute, time.Millisecond)
	p.set(nodeapi.Clock{Skipped: time.Hour})
	require.NoError(t, syscall.Kill(p.pid, syscall.SIGCONT))
	require.Equal(t, "fired", p.line())
	require.NoError(t, syscall.Kill(p.pid, syscall.SIGTERM))
	require.Equal(t, syscall.SIGTERM, (<-p.exit).Signal())
}

func TestWhatBypassesAMovedClockIsReported(t *testing.T) {
	for action, c := range map[string]struct {
		harmless, harmful nodeapi.Clock
		how               string
	}{
		"sleep until":    {nodeapi.Clock{Stepped: time.Hour}, nodeapi.Clock{Skipped: time.Hour}, sleeps},
		"ask the kernel": {nodeapi.Clock{}, nodeapi.Clock{Stepped: time.Hour}, asks},
	} {
		t.Run(action+" and then a move", func(t *testing.T) {
			p := start(t, `exec $GO puppet`, c.harmless)
			p.ask(action)
			p.set(c.harmless)
			err := p.Set(t.Context(), c.harmful, func() {})
			require.ErrorIs(t, err, nodeapi.ErrClockBypassed)
			require.ErrorContains(t, err, c.how)
			p.shows(in(c.harmless.Stepped), p.ask("wall"))
		})
		t.Run("a move and then "+action, func(t *testing.T) {
			p := start(t, `exec $GO puppet`, c.harmful)
			p.ask(action)
			require.Contains(t, p.await(nodeapi.EventClockBypassed, 0).Line, c.how)
		})
	}
}

func TestASkipIsRefusedWhileAnotherLanguageSleeps(t *testing.T) {
	t.Parallel()
	p := start(t, `echo up; exec sleep 600`, nodeapi.Clock{})
	p.line()
	p.set(nodeapi.Clock{Stepped: time.Hour})
	err := p.Set(t.Context(), nodeapi.Clock{Skipped: time.Hour}, func() {})
	require.ErrorIs(t, err, nodeapi.ErrClockBypassed)
	require.ErrorContains(t, err, "is not a Go program")
}
