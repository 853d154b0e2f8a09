package operator

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

const (
	// traceLines is how far from its first or last line a stack trace is searched for what went wrong.
	traceLines = 200
	// dyingTime is how long a program may take to exit after its last words.
	dyingTime = 3 * time.Second
)

// A death is how one runtime reports an error that the program did not handle.
type death struct {
	// line is the line by which it is known.
	line *regexp.Regexp
	// exits is set if a handled error may be logged in the same words, so that only an exit tells them apart.
	exits bool
	// explain returns the line that says what went wrong, given the log before that line and from it on.
	// It returns "" if the error was handled after all.
	explain func(before, from []logLine) string
}

type logLine = history.Entry[history.Log]

var deaths = []death{
	// Go's runtime, client-go and controller-runtime when they recover, and Rust.
	{regexp.MustCompile(`^(panic|fatal error): |Observed a panic|^thread '.*panicked at `), false, sameLine},
	// Any thread of Java's.
	{regexp.MustCompile(`^Exception in thread ".*" |^Terminating due to java\.lang\.`), false, sameLine},
	// A further thread of Python's, its interpreter, and its main thread.
	{regexp.MustCompile(`^Exception in thread [^"].*:$`), false, pythonError},
	{regexp.MustCompile(`^Fatal Python error: `), false, sameLine},
	{regexp.MustCompile(`^(  \+ Exception Group )?Traceback \(most recent call last\):$`), true, pythonMainError},
	// Node ends its report with its version.
	{regexp.MustCompile(`^Node\.js v\d+\.\d+\.\d+$`), true, nodeError},
}

var (
	// Some operators end so on purpose.
	lostElection = regexp.MustCompile(`(?i)leader ?election lost`)
	// A shell reports a signal as 128 and its number.
	deadlySignals = map[int]string{128 + 4: "SIGILL", 128 + 6: "SIGABRT", 128 + 7: "SIGBUS", 128 + 11: "SIGSEGV"}

	pythonOutermost = regexp.MustCompile(`File ".*", line \d+, in (<module>|_run_module_as_main)$`)
	pythonLogged    = regexp.MustCompile(`\b(ERROR|CRITICAL|WARNING)\b`)
	pythonRaised    = regexp.MustCompile(`^(  \| )?[A-Za-z_][\w.]*(: |$)`)
	nodeThrown      = regexp.MustCompile(`^\s*\^+$`)
	// errorClass finds the words of a runtime error of Go's, or else the class of an exception.
	errorClass = regexp.MustCompile(`(?:runtime error|^fatal error): ([a-z]+(?: [a-z]+)*)|` +
		`\b(\w*(?:Exception|Error|Rejection))(?::|$)`)
)

func sameLine(_, from []logLine) string { return from[0].Text }

func pythonError(_, from []logLine) string {
	for _, l := range from[1:] {
		if pythonRaised.MatchString(l.Text) {
			return l.Text
		}
	}
	return from[0].Text
}

// pythonMainError goes by the first frame, which for a handled exception is that of its handler.
func pythonMainError(before, from []logLine) string {
	logged := len(before) > 0 && pythonLogged.MatchString(before[len(before)-1].Text) &&
		from[0].At-before[len(before)-1].At < 100*time.Millisecond
	if logged || len(from) < 2 || !pythonOutermost.MatchString(from[1].Text) {
		return ""
	}
	return pythonError(before, from)
}

// nodeError finds the error below the line of source that Node points at.
func nodeError(before, _ []logLine) string {
	for i, l := range slices.Backward(before) {
		if !nodeThrown.MatchString(l.Text) {
			continue
		}
		if j := slices.IndexFunc(before[i+1:], func(l logLine) bool { return l.Text != "" }); j >= 0 {
			return before[i+1+j].Text
		}
	}
	return ""
}

func noPanic(h *history.History) (j harness.Judgement) {
	j.Evidence = len(history.All[history.Start](h))
	reported := map[string]bool{}
	report := func(kind string, e history.Event, what string) {
		if !reported[kind] {
			reported[kind] = true
			j.ViolateAs(kind, []history.Event{e}, "%s %s", e.Lane, what)
		}
	}
	exits, logs := history.All[history.Exit](h), map[string][]logLine{}
	var nodes []string
	for _, line := range history.All[history.Log](h) {
		if logs[line.Lane] = append(logs[line.Lane], line); len(logs[line.Lane]) == 1 {
			nodes = append(nodes, line.Lane)
		}
	}
	for _, node := range nodes {
		for i, line := range logs[node] {
			if why := unhandled(logs[node], i, exits); why != "" && !lostElection.MatchString(why) {
				// The line may hold a whole stack, and the rest is in the node's log.
				line.Text = fmt.Sprintf("%.300s", why)
				report(classOf(why), line.Event, "panicked")
			}
		}
	}
	for _, exit := range exits {
		if signal, ok := deadlySignals[exit.Value.Status]; ok && !exit.Value.Forced {
			report(strings.ToLower(signal), exit.Event, "died of "+signal)
		}
	}
	return j
}

// unhandled returns the error that a line of a node's log reports, if the program did not handle it.
func unhandled(log []logLine, i int, exits []history.Entry[history.Exit]) string {
	line := log[i]
	follows := func(e history.Entry[history.Exit]) bool {
		return e.Lane == line.Lane && !e.Value.Forced && e.Value.Status != 0 && (e.At-line.At).Abs() <= dyingTime
	}
	for _, d := range deaths {
		if d.line.MatchString(line.Text) && (!d.exits || slices.ContainsFunc(exits, follows)) {
			return d.explain(log[max(i-traceLines, 0):i], log[i:min(i+traceLines, len(log))])
		}
	}
	return ""
}

func classOf(why string) string {
	if m := errorClass.FindStringSubmatch(why); m != nil {
		return strings.ToLower(m[1] + m[2])
	}
	return "panic"
}
