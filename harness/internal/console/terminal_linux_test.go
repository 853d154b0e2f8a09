package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// onTerminal returns all that a console sent to a real terminal of 20 columns.
func onTerminal(t *testing.T, use func(*Console)) string {
	t.Helper()
	t.Setenv("TERM", "xterm")
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer screen.Close()
	fd := int(screen.Fd())
	require.NoError(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	require.NoError(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: 20, Row: 5}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_WRONLY|unix.O_NOCTTY, 0)
	require.NoError(t, err)

	use(New(terminal, terminal, false))
	require.NoError(t, terminal.Close())
	// A terminal whose other end is closed reports that as an error.
	shown, _ := io.ReadAll(screen)
	return string(shown)
}

func TestTheLiveLineFitsAndGivesWayToResults(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	shown := onTerminal(t, func(c *Console) {
		c.Status("run", strings.Repeat("x", 50))
		c.Result(violated())
		c.Status("run", "")
	})
	live, erase := strings.Repeat("x", 19), "\r\x1b[K"
	assert.True(t, strings.HasPrefix(shown, live+erase+"\x1b[1;31mVIOLATED\x1b[0m  cache/drift"), "%q", shown)
	assert.True(t, strings.HasSuffix(shown, "\r\n"+live+erase), "%q", shown)
}

func TestNoColor(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	shown := onTerminal(t, func(c *Console) { c.Result(violated()) })
	assert.Equal(t, Describe(violated()), strings.ReplaceAll(shown, "\r\n", "\n"))
}
