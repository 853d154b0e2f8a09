package cache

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

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
)

// envMain makes the test binary be the command line.
const envMain = "CACHE_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(envMain) != "" {
		os.Exit(harness.Main(Suite()))
	}
	m.Run()
}

const strangersTarget = `version: 1
name: stranger
suite: cache
roles:
  cache:
    image: %s
    args: [%s]
    ports: {api: 10261}
    ready: {port: api, path: /healthz}
    disks: [/var/lib/edgecache]
    identity: {user: stranger}
    files: [{path: /etc/edgecache/kubeconfig, content: "${kubeconfig}"}]
objects:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: stranger}
    rules:
      - {apiGroups: [""], resources: [%s], verbs: [get, list, watch, patch]}
      - {apiGroups: [""], resources: [pods], verbs: [delete]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: stranger}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stranger}
    subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: stranger}]
timings: {%s}
`

// Steps of the scenarios below, as the items of a YAML list.
const (
	warmUp  = "create: {resource: configmaps, name: a}, watch: {resource: configmaps, streaming: true}, settle: {}, "
	getOnce = "create: {resource: configmaps, name: a}, get: {resource: configmaps, name: a}, "
	outage  = "partition: {link: cache-apiserver, mode: refuse}, await-offline: {}, heal: {link: cache-apiserver}, "
	cut     = "partition: {link: cache-apiserver, mode: refuse}, "
	reads   = "await-offline: {}, get: {resource: configmaps, name: a}, "
)

func TestVerdictsOnOtherCaches(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs Docker")
	}
	const (
		all   = "nodes, configmaps"
		quick = "settle: 250ms"
		// brief is for a cache that is waited for in vain.
		brief = quick + ", answer: 1s, notice: 5s"
	)
	image := buildQuirky(t)
	for name, c := range map[string]struct {
		args, readable, timings, steps string
		// want is the verdict, and then its signatures or a part of its cause.
		want string
	}{
		"writes behind": {
			"-write-behind=2s", all, "", getOnce + "settle: {}, " + cut + "crash: {node: cache}, " + reads, "held",
		},
		"writes later than its target says": {
			"-write-behind=4s", all, "settle: 1s", getOnce + "settle: {}, " + cut + "crash: {node: cache}, " + reads,
			"inconclusive: not within the timing settle",
		},
		"is slow to watch again": {
			"-rewatch-after=10s", all, quick, warmUp + outage + "update: {resource: configmaps, name: a}", "held",
		},
		"may read only what the scenario uses": {"", "configmaps", brief, warmUp + outage, "held"},
		"stays offline": {
			"-stuck=link", all, brief, warmUp + outage, "violated: recovers/does not come back online",
		},
		"relays no more reads": {
			"-stuck=reads", all, brief, warmUp + outage, "violated: recovers/does not relay reads",
		},
		"delivers no more events": {
			"-stuck=watches", all, brief, warmUp + outage, "violated: recovers/does not deliver watch events",
		},
		"dies at SIGTERM with writes pending": {
			"-no-flush, -write-behind=2s", all, "settle: 4s",
			getOnce + cut + "reboot: {node: cache}, await-offline: {}, settle: {}, " + reads,
			"violated: offline-is-fresh/object missing",
		},
		"caches nothing": {
			"-no-store", all, quick, "list: {resource: configmaps}", "inconclusive: served no object offline",
		},
		"may read nothing": {
			"", "secrets", brief, "list: {resource: configmaps}, crash: {node: cache}", "inconclusive: is forbidden",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, cause, output := runCLI(t, fmt.Sprintf(strangersTarget, image, c.args, c.readable, c.timings), c.steps)
			want, because, doubted := strings.Cut(c.want, "inconclusive: ")
			if doubted {
				want = "inconclusive"
				require.Contains(t, cause, because, output)
			}
			require.Equal(t, want, got, output)
		})
	}
}

// runCLI runs some steps on a target. It returns the verdict with its signatures, the cause for doubt, and the output.
func runCLI(t *testing.T, target, steps string) (verdict, cause, output string) {
	t.Helper()
	dir := t.TempDir()
	fixture := fmt.Sprintf("version: 1\nname: trial\nsuite: cache\nsteps: [%s]\n", steps)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "trial.yaml"), []byte(fixture), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "target.yaml"), []byte(target), 0o644))
	self, err := os.Executable()
	require.NoError(t, err)
	cli := exec.Command(self, "run", "trial.yaml", "--target", "target.yaml", "--cluster", "lite", "--out", "out")
	cli.Dir, cli.Env = dir, append(os.Environ(), envMain+"=1")
	printed, _ := cli.CombinedOutput() // The verdict says more than the exit code.
	saved, _ := filepath.Glob(filepath.Join(dir, "out", "*", "verdict.json"))
	require.NotEmpty(t, saved, string(printed))
	data, err := os.ReadFile(saved[0])
	require.NoError(t, err)
	var result struct {
		Verdict, Cause string
		Findings       []struct{ Signature string }
	}
	require.NoError(t, json.Unmarshal(data, &result))
	for _, f := range result.Findings {
		result.Verdict += ": " + f.Signature
	}
	return result.Verdict, result.Cause, string(printed)
}

func buildQuirky(t *testing.T) (image string) {
	t.Helper()
	docker := func(stdin []byte, args ...string) string {
		var stderr bytes.Buffer
		cmd := exec.Command("docker", args...)
		cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
		out, err := cmd.Output()
		require.NoError(t, err, stderr.String())
		return strings.TrimSpace(string(out))
	}
	dir := t.TempDir()
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s", "-o", dir, "../../images/edgecache/testdata/quirky")
	arch := docker(nil, "version", "--format", "{{.Server.Arch}}")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	out, err := build.CombinedOutput()
	require.NoError(t, err, string(out))

	var root bytes.Buffer
	archive := tar.NewWriter(&root)
	require.NoError(t, archive.AddFS(os.DirFS(dir)))
	require.NoError(t, archive.Close())
	image = "localhost/aftershock-test/quirky:" + strings.ToLower(rand.Text())
	docker(root.Bytes(), "import", "--change", `ENTRYPOINT ["/quirky"]`, "-", image)
	t.Cleanup(func() { docker(nil, "image", "rm", image) })
	return image
}
