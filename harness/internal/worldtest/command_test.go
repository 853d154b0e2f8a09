package worldtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

// A command is the command line, running as a process in a directory of its own.
type command struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func newCommand(t *testing.T, steps string, args ...string) *command {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs Docker")
	}
	self, err := os.Executable()
	require.NoError(t, err)
	c := &command{t: t, Cmd: exec.CommandContext(t.Context(), self, append([]string{"run", "it.yaml", "--json"}, args...)...)}
	c.Dir, c.Env, c.Stdout, c.Stderr = t.TempDir(), append(os.Environ(), envMain+"=1"), &c.stdout, &c.stderr
	c.write("it.yaml", "version: 1\nname: it\nsuite: notes\nsteps: ["+steps+"]\n")
	return c
}

func (c *command) write(name, text string) {
	require.NoError(c.t, os.WriteFile(filepath.Join(c.Dir, name), []byte(text), 0o644))
}

// finish runs or waits for the command, and checks its exit code and that it left nothing.
func (c *command) finish(code int) judge.Result {
	c.t.Helper()
	result := c.finishKeeping(code)
	assert.Empty(c.t, c.owned("container", "--all"))
	assert.Empty(c.t, c.owned("network"))
	return result
}

func (c *command) finishKeeping(code int) (result judge.Result) {
	c.t.Helper()
	if c.Process == nil {
		require.NoError(c.t, c.Start())
	}
	_ = c.Wait()
	require.Equal(c.t, code, c.ProcessState.ExitCode(), c.stderr.String())
	require.NoError(c.t, json.NewDecoder(&c.stdout).Decode(&result))
	return result
}

// owned lists the command's containers or networks. Their names hold its process id.
func (c *command) owned(kind string, flags ...string) []string {
	c.t.Helper()
	format := map[string]string{"container": "{{.Names}}", "network": "{{.Name}}"}[kind]
	names, err := docker(nil, append([]string{kind, "ls", "--filter", "label=" + engine.OwnerLabel, "--format", format}, flags...)...)
	require.NoError(c.t, err)
	return regexp.MustCompile(fmt.Sprintf(`aftershock-[0-9a-f]{10}%06x[0-9a-f]{4}-\S+`, c.Process.Pid)).FindAllString(names, -1)
}

func (c *command) read(name string) string {
	paths, _ := filepath.Glob(filepath.Join(c.Dir, "runs", "*", name))
	if len(paths) == 0 {
		return ""
	}
	data, _ := os.ReadFile(paths[0])
	return string(data)
}

// worldContainers counts the proxy, two nodes and their anchors.
const worldContainers = 5

const asleep = "sleep: {for: 10m}"

// startAsleep returns once the run has reached the step that sleeps.
func (c *command) startAsleep() {
	c.t.Helper()
	require.NoError(c.t, c.Start())
	require.Eventually(c.t, func() bool { return strings.Contains(c.read("history.jsonl"), `"verb":"sleep"`) }, 3*time.Minute, 50*time.Millisecond)
	require.Len(c.t, c.owned("container"), worldContainers)
	require.Len(c.t, c.owned("network"), 2)
}

func TestAViolationExplainsItself(t *testing.T) {
	t.Parallel()
	c := newCommand(t, `call: {node: back, path: "/read?name=shipped", want: "[new]"}, call: {node: front, path: "/log?file=/etc/notes/key.pem"}`)
	result := c.finish(judge.ExitViolated)

	assert.Equal(t, []string{"answers-are-right"}, result.Violated)
	assert.Regexp(t, `VIOLATED  notes/it  \(.*s\)
  answers-are-right: wanted \[new\]
    \d+\.\d{3}s  /read\?name=shipped gave \[old\]
  report  runs/.*-it/report.html
  again   .* run it.yaml
`, c.stderr.String())
	assert.Contains(t, c.read("scenario.yaml"), "/read?name=shipped")
	assert.Contains(t, c.read("verdict.json"), `"verdict": "violated"`)
	assert.Contains(t, c.read("logs/back.log"), "listening")
	// The program printed its private key.
	assert.Contains(t, c.read("logs/front.log"), "[redacted]")
	assert.NotRegexp(t, `[A-Za-z0-9+/]{64}`, c.read("history.jsonl"))
}

func TestAFaultThatDidNotBiteIsInconclusive(t *testing.T) {
	t.Parallel()
	result := newCommand(t, "hold-disk: {name: never, node: back, path: untouched}").finish(judge.ExitInconclusive)
	assert.Equal(t, judge.Inconclusive, result.Verdict)
	assert.Regexp(t, "the hold-disk on back at .* did not bite", result.Cause)
}

func TestAnImageThatDoesNotStartIsInconclusive(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ role, want string }{
		"missing":     {"image: localhost/no-such-image", "localhost/no-such-image"},
		"exits":       {"image: IMAGE, args: [--nonsense], ready: {port: http}", `(?s)back exited at start \(exit status 1\).*unknown argument "--nonsense"`},
		"never ready": {"image: IMAGE, ready: {port: http, path: /absent, within: 5s}", `(?s)back to become ready; last seen: .*/absent`},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCommand(t, "", "--target", "target.yaml")
			c.write("target.yaml", "version: 1\nname: broken\nsuite: notes\nroles: {back: {ports: {http: 8080}, "+strings.ReplaceAll(test.role, "IMAGE", `"`+notesImage()+`"`)+"}}\n")
			assert.Regexp(t, test.want, c.finish(judge.ExitInconclusive).Cause)
		})
	}
}

func TestARunSeesNothingOfTheOneBefore(t *testing.T) {
	t.Parallel()
	c := newCommand(t, `call: {node: front, path: "/mark?file=/etc/hosts", want: clean}, call: {node: front, path: "/mark?file=/left", want: clean},
  call: {node: back, path: "/mark?file=/data/left", want: clean}, call: {node: front, path: "/mark?file=/.aftershock/left", want: read-only},
  call: {node: front, path: "/mark?file=/etc/hosts", want: marked}`, "--target", "root.yaml", "--repeat", "2", "--parallel", "1")
	c.write("root.yaml", strings.NewReplacer("IMAGE", notesImage(), "reboot-status: 75", `user: "0"`).Replace(reference))
	c.finish(judge.ExitHeld)
	assert.Contains(t, c.stderr.String(), "2 held")
}

func TestAContainerServesAgainUnlessItsImageWasChanged(t *testing.T) {
	t.Parallel()
	c := newCommand(t, `call: {node: front, path: "/log?file=/proc/1/stat"}, call: {node: back, path: "/log?file=/proc/1/stat"},
  call: {node: back, path: "/read?name=shipped", want: old}, call: {node: back, path: "/write?name=shipped&text=new&sync"}`,
		"--repeat", "3", "--parallel", "1")
	c.finish(judge.ExitHeld)
	paths, err := filepath.Glob(filepath.Join(c.Dir, "runs", "*", "history.jsonl"))
	require.NoError(t, err)
	// The 22nd field is when the container's first process began.
	began, containers := regexp.MustCompile(`"lane":"(\w+)".* 1 \(supervisor\)(?: \S+){19} (\d+)`), map[[2]string]bool{}
	counts := map[string]int{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, found := range began.FindAllStringSubmatch(string(text), -1) {
			if id := [2]string(found[1:]); !containers[id] {
				containers[id] = true
				counts[id[0]]++
			}
		}
	}
	assert.Len(t, paths, 3)
	assert.Equal(t, map[string]int{"front": 1, "back": 3}, counts)
}

func TestASweepFindsAMissingSync(t *testing.T) {
	t.Parallel()
	// Only a power cut that keeps the rename and loses the data leaves the note empty.
	c := newCommand(t, `call: {node: back, path: "/write?name=shipped&text=new"}`, "--node", "back", "--parallel", "1")
	c.Args[1] = "sweep"
	c.finish(judge.ExitViolated)
	assert.Regexp(t, `VIOLATED  answers-are-right: lose-data just after the rename of shipped.new to shipped`, c.stderr.String())
	assert.Regexp(t, `points tried, .*: 1 failed, 0 inconclusive`, c.stderr.String())
	found, err := filepath.Glob(filepath.Join(c.Dir, "runs", "findings", "*.yaml"))
	require.NoError(t, err)
	assert.Len(t, found, 1)
}

func TestInterruptLeavesNothing(t *testing.T) {
	t.Parallel()
	c := newCommand(t, "hold-disk: {name: h, node: back}, send: {node: back, path: /write?name=a}, await-hit: {name: h}, "+asleep)
	c.startAsleep()
	require.NoError(t, c.Process.Signal(os.Interrupt))
	assert.Equal(t, "interrupted", c.finish(judge.ExitInconclusive).Cause)
}

func TestAContainerRemovedFromUnderARunIsInconclusive(t *testing.T) {
	t.Parallel()
	c := newCommand(t, asleep)
	c.startAsleep()
	back := regexp.MustCompile(`\S+-back`).FindString(strings.Join(c.owned("container"), " "))
	_, err := docker(nil, "rm", "--force", back)
	require.NoError(t, err)
	assert.Contains(t, c.finish(judge.ExitInconclusive).Cause, "lost contact with back")
}

func TestAnOutputThatCannotGrowIsInconclusive(t *testing.T) {
	t.Parallel()
	// A limit on the size of files fails a write as a full disk does, and needs no mount.
	c := newCommand(t, strings.Repeat("call: {node: back, path: /user}, ", 200)+asleep)
	c.Path, c.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 32; exec "$@"`, "sh"}, c.Args...)
	// A run with no limit builds the images, which are larger than it.
	newCommand(t, "").finish(judge.ExitHeld)
	assert.Regexp(t, "history.jsonl: file too large", c.finish(judge.ExitInconclusive).Cause)
}

func TestKeepLeavesTheWorldUp(t *testing.T) {
	c := newCommand(t, "", "--keep")
	c.finishKeeping(judge.ExitHeld)
	containers, networks := c.owned("container"), c.owned("network")
	t.Cleanup(func() {
		_, _ = docker(nil, append([]string{"rm", "--force", "--volumes"}, containers...)...)
		_, _ = docker(nil, append([]string{"network", "rm"}, networks...)...)
	})
	require.Len(t, containers, worldContainers)
	for _, name := range containers {
		assert.Contains(t, c.stderr.String(), name)
		ports, err := docker(nil, "port", name)
		require.NoError(t, err)
		assert.Regexp(t, `^(\d+/tcp -> 127\.0\.0\.1:\d+)?$`, ports)
	}
	assert.Contains(t, c.stderr.String(), "aftershock clean")
}
