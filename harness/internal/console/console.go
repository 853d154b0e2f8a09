package console

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/plain"
)

// A Console writes results to standard output and progress to standard error.
// On a terminal it keeps a line of live status under them. It is safe for
// concurrent use.
type Console struct {
	out, err io.Writer
	json     bool

	mu     sync.Mutex
	status map[string]string
	drawn  bool
}

// New returns a console. With asJSON, standard output is one object per run and
// line, and the text for people goes to standard error.
func New(out, err io.Writer, asJSON bool) *Console {
	return &Console{out: out, err: err, json: asJSON, status: map[string]string{}}
}

// Write passes lines of progress to standard error.
func (c *Console) Write(p []byte) (int, error) {
	c.print(c.err, string(p))
	return len(p), nil
}

// Printf prints a line for people.
func (c *Console) Printf(format string, args ...any) {
	c.print(c.people(), plain.Line(fmt.Sprintf(format, args...))+"\n")
}

// Result prints a run.
func (c *Console) Result(r *judge.Result) {
	text := Describe(r)
	if width(c.people()) > 0 && os.Getenv("NO_COLOR") == "" {
		word := label(r)
		text = "\x1b[" + colour(r) + "m" + word + "\x1b[0m" + strings.TrimPrefix(text, word)
	}
	c.print(c.people(), text)
	c.JSON(r)
}

// JSON prints only a run's line of --json output, if that was asked for.
func (c *Console) JSON(r *judge.Result) {
	if c.json {
		// A result holds nothing that JSON cannot encode.
		line, _ := json.Marshal(r)
		c.print(c.out, string(line)+"\n")
	}
}

// Live reports whether Status shows anything.
func (c *Console) Live() bool { return width(c.err) > 0 }

// Status sets one part of the live line, or removes it if text is empty. Parts
// appear in the order of their keys.
func (c *Console) Status(key, text string) {
	c.mu.Lock()
	if text == "" {
		delete(c.status, key)
	} else {
		c.status[key] = plain.Line(text)
	}
	c.mu.Unlock()
	c.print(c.err, "")
}

func (c *Console) people() io.Writer {
	if c.json {
		return c.err
	}
	return c.out
}

// print ignores errors: a closed pipe must not keep a world from being removed.
func (c *Console) print(w io.Writer, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.drawn {
		_, _ = io.WriteString(c.err, "\r\x1b[K")
		c.drawn = false
	}
	if text != "" {
		_, _ = io.WriteString(w, text)
	}
	columns := width(c.err)
	if columns == 0 || len(c.status) == 0 {
		return
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(c.status)) {
		parts = append(parts, c.status[key])
	}
	live := []rune(strings.Join(parts, "  |  "))
	_, _ = io.WriteString(c.err, string(live[:min(len(live), columns-1)]))
	c.drawn = true
}

// width returns the columns of a terminal that obeys escapes, and 0 for anything else.
func width(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return columns
}

func colour(r *judge.Result) string {
	const red, green, yellow = "1;31", "32", "33"
	switch {
	case r.Code() == judge.ExitViolated:
		return red
	case r.Expected || r.Verdict == judge.Held:
		return green
	default:
		return yellow
	}
}
