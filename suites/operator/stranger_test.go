package operator

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
)

// envMain makes the test binary be the command line.
const envMain = "OPERATOR_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(envMain) != "" {
		os.Exit(harness.Main(Suite()))
	}
	m.Run()
}

// A trial is a fixture for testdata/copier, with how it must come out.
type trial struct {
	name, quirk, steps string
	// detail is a signature, or a part of its summary or of the cause.
	verdict, detail string
}

const (
	applies = "- apply: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: source, labels: {source: a}}, data: {blank: ''}}}\n"
	awaits  = "- await: {kind: ConfigMap, name: source, field: metadata.annotations.done}\n"
	settles = "- settle\n"
	crashes = "- crash: {node: operator}\n"

	crashesMidway = "- crash: {node: operator, at: {name: midway, request: {link: operator-apiserver, verb: create}, when: after}}\n" +
		applies + "- await-hit: {name: midway}\n"
)

func TestVerdictsOnAnotherOperator(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs Docker")
	}
	t.Parallel()
	image := buildStranger(t, "copier")
	t.Run("quick", func(t *testing.T) {
		t.Parallel()
		const hung, refused = "recovers/does not act on the API", "the API server refused to let it "
		try(t, image, "{calm: 250ms, patience: 750ms, requeue: 0s, deadline: 8s}", []trial{
			{"hangs", "hangs", applies + awaits + crashes, "violated", hung},
			{"deadlocks-with-lease-and-watch", "deadlocks", applies + awaits + crashes, "violated", hung},
			{"serves-one-name-and-deadlocks", "one-name-deadlocks", applies + awaits + crashes, "violated", hung},
			{"exits-again-and-again", "exits", applies + awaits + crashes, "violated", "recovers/does not stay up and ready"},
			{"forgets-password", "forgets-password", applies + awaits + crashes, "violated", "no-extra-destruction/secrets overwritten"},
			{"waits-out-its-lease", "long-lease", crashes + applies + awaits, "held", ""},
			{"is-idle-and-refused-only-extras", "probes", applies + settles + crashes, "held", ""},
			{"all-writes-refused", "writes-denied", applies + settles, "inconclusive", refused + "create services"},
			{"all-writes-refused-and-a-fault", "writes-denied", applies + crashes, "inconclusive", refused + "create services"},
			{"one-write-refused", "one-write-denied", applies + settles, "inconclusive", refused + "create services"},
			{"watch-refused", "watch-denied", applies + settles, "inconclusive", refused + "watch services"},
			{"never-asked", "none", strings.Replace(applies, "source: a", "other: a", 1), "inconclusive", "wrote nothing"},
			{"empty-is-empty", "none", applies + "- await: {kind: ConfigMap, name: source, field: data.blank, equals: ''}\n", "held", ""},
			{"empty-is-not-any", "none", applies + strings.Replace(awaits, "}", ", equals: ''}", 1), "inconclusive", `it is "yes"`},
			{"finalizer-of-the-workload", "none", strings.Replace(applies, "labels:", "finalizers: [example.com/keep], labels:", 1) +
				awaits + "- delete: {kind: ConfigMap, name: source}\n", "inconclusive", "the workload itself gave"},
		})
	})
	t.Run("with timings copied from the reference", func(t *testing.T) {
		t.Parallel()
		const late = "differs from the run with no fault; a timer mends that, but only after hours"
		try(t, image, "{calm: 250ms, patience: 750ms, deadline: 60s}", []trial{
			// After a crash between its two writes it makes the second at once, and with no fault only after the requeue.
			{"requeues", "requeues", crashesMidway, "held", ""},
			{"requeues-and-is-awaited", "requeues", applies + awaits, "held", ""},
			{"mended-in-minutes", "retries-in-minutes", crashesMidway, "held", ""},
			{"awaited-for-minutes", "retries-in-minutes", crashesMidway + awaits, "held", ""},
			{"mended-in-hours", "retries-in-hours", crashesMidway, "violated", late},
			{"broken-in-hours", "expires", applies + awaits + crashes, "violated", "hours after the end, configmaps default/source-a is missing"},
			{"work-is-not-skipped", "computes", crashesMidway + awaits, "held", ""},
		})
	})
	t.Run("whose clock cannot be moved", func(t *testing.T) {
		t.Parallel()
		try(t, image, "{calm: 250ms, patience: 750ms, requeue: 0s}", []trial{
			{"is-waited-for", "asks-the-kernel", applies + strings.Replace(awaits, "}", ", within: 20s}", 1), "held", ""},
		})
	})
}

// try gives all the trials to one command, so that they share its clusters.
func try(t *testing.T, image, timings string, trials []trial) {
	dir := t.TempDir()
	target, err := os.ReadFile("testdata/copier/target.yaml")
	require.NoError(t, err)
	target = fmt.Appendf(bytes.Replace(target, []byte("IMAGE"), []byte(image), 1), "timings: %s\n", timings)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "target.yaml"), target, 0o644))
	args := []string{"run", "--target", "target.yaml", "--cluster", "lite", "--parallel", "2", "--json"}
	for _, c := range trials {
		text := fmt.Sprintf("version: 1\nname: %s\nsuite: operator\noptions: {quirk: %s}\nsteps:\n%s", c.name, c.quirk, c.steps)
		require.NoError(t, os.WriteFile(filepath.Join(dir, c.name+".yaml"), []byte(text), 0o644))
		args = append(args, c.name+".yaml")
	}
	var stderr bytes.Buffer
	cmd := commandLine(t, dir, args...)
	cmd.Stderr = &stderr
	// The exit code only sums up the lines.
	out, _ := cmd.Output()

	type result struct {
		Fixture, Verdict, Cause string
		Findings                []struct{ Signature, Summary string }
	}
	results := map[string]result{}
	for line := range bytes.Lines(out) {
		var r result
		require.NoError(t, json.Unmarshal(line, &r))
		results[r.Fixture] = r
	}
	require.Len(t, results, len(trials), "%s", &stderr)
	for _, c := range trials {
		r := results[c.name]
		assert.Equal(t, c.verdict, r.Verdict, "%+v", r)
		assert.Contains(t, fmt.Sprint(r.Findings, r.Cause), c.detail, c.name)
	}
}

func commandLine(t *testing.T, dir string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), envMain+"=1")
	return cmd
}

// buildStranger makes an image of a program under testdata.
func buildStranger(t *testing.T, name string) (image string) {
	run := func(cmd *exec.Cmd) string {
		var stderr bytes.Buffer
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		require.NoError(t, err, "%s", &stderr)
		return strings.TrimSpace(string(out))
	}
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "state"), 0o755))
	build := exec.Command("go", "build", "-trimpath", "-o", root, "./testdata/"+name)
	arch := run(exec.Command("docker", "version", "--format", "{{.Server.Arch}}"))
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	run(build)

	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	require.NoError(t, archive.AddFS(os.DirFS(root)))
	require.NoError(t, archive.Close())
	image = "localhost/aftershock-test/" + name + ":" + strings.ToLower(rand.Text())
	load := exec.Command("docker", "import", "--change", `ENTRYPOINT ["/`+name+`"]`, "-", image)
	load.Stdin = &files
	run(load)
	t.Cleanup(func() { run(exec.Command("docker", "image", "rm", image)) })
	return image
}
