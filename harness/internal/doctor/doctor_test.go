package doctor

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/system"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/dockertest"
	"github.com/aftershock/aftershock/harness/internal/engine"
)

func sound() facts {
	return facts{
		api: "1.41", platform: engine.Platform{OS: "linux", Arch: "arm64"}, local: true,
		info:             system.Info{CgroupDriver: "systemd", MemoryLimit: true, PidsLimit: true, CPUShares: true},
		inotifyInstances: 128, inotifyWatches: 65536,
		spaces: []space{{".", 50 * gigabyte}, {"/docker", 2 * gigabyte}},
	}
}

func TestEachProblemHasItsCheckAndARemedy(t *testing.T) {
	refused := errors.New("refused")
	type problems = map[string]Status
	for name, c := range map[string]struct {
		spoil func(*facts)
		want  problems
	}{
		"nothing":            {func(*facts) {}, problems{}},
		"windows":            {func(f *facts) { f.platform.OS = "windows" }, problems{"engine": Failed}},
		"remote":             {func(f *facts) { f.local, f.inotifyInstances = false, 0 }, problems{"engine": Warning, "inotify": Unknown}},
		"old":                {func(f *facts) { f.api = "1.9" }, problems{"version": Failed}},
		"no containers":      {func(f *facts) { f.plain, f.fuse = refused, refused }, problems{"privileges": Failed, "fuse": Unknown}},
		"capabilities alone": {func(f *facts) { f.privileged = refused }, problems{}},
		"no capabilities":    {func(f *facts) { f.privileged, f.capable = refused, refused }, problems{"privileges": Failed}},
		"no controller":      {func(f *facts) { f.info.MemoryLimit = false }, problems{"cgroups": Warning}},
		"no cpu controller":  {func(f *facts) { f.info.CPUShares = false }, problems{"cgroups": Warning}},
		"podman":             {func(f *facts) { f.podman, f.info.CPUShares = true, false }, problems{}},
		"no fuse":            {func(f *facts) { f.fuse = refused }, problems{"fuse": Failed}},
		"few watches":        {func(f *facts) { f.inotifyWatches = 8192 }, problems{"inotify": Warning}},
		"full disk":          {func(f *facts) { f.spaces[1].free = 1 << 20 }, problems{"disk": Failed}},
		"no room to build":   {func(f *facts) { f.missingImages = []string{"etcd"} }, problems{"disk": Warning, "images": Warning}},
		"no go":              {func(f *facts) { f.missingTools = []string{"go"} }, problems{"tools": Failed}},
		"no docker":          {func(f *facts) { f.missingTools = []string{"docker"} }, problems{"tools": Warning}},
		"bad setting":        {func(f *facts) { f.imageSettings = refused }, problems{"images": Failed}},
		"leftovers":          {func(f *facts) { f.leftovers = 1 }, problems{"leftovers": Warning}},
	} {
		t.Run(name, func(t *testing.T) {
			f := sound()
			c.spoil(&f)
			got := problems{}
			for _, check := range f.checks() {
				assert.Equal(t, check.Status == OK, check.Remedy == "", check)
				if check.Status != OK {
					got[check.Name] = check.Status
				}
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestMissing(t *testing.T) {
	refs := []string{"localhost/aftershock/proxy:12ab", "kindest/node@sha256:12ab", "registry.k8s.io/etcd:3", "example.test/gateway:1"}
	roles := []string{"localhost/aftershock/gateway", "localhost/aftershock/gateway", "example.test/theirs"}
	assert.Equal(t, []string{"gateway", "kube-apiserver", "supervisor"}, missing(roles, refs))
}

func TestNoEngine(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
	checks := Run(t.Context())
	require.Len(t, checks, 1)
	assert.False(t, Healthy(checks))
	assert.Contains(t, checks[0].Remedy, "DOCKER_HOST")
}

func TestRealEngine(t *testing.T) {
	e, _ := dockertest.Connect(t)
	checks := Run(t.Context())
	for _, check := range checks {
		t.Log(check)
	}
	require.True(t, Healthy(checks))

	err := probe(t.Context(), e, func(h *container.HostConfig) {
		h.Devices = []container.DeviceMapping{{PathOnHost: "/dev/no-such-device", PathInContainer: "/dev/fuse", CgroupPermissions: "rwm"}}
	})
	assert.ErrorContains(t, err, "no-such-device", "a probe can fail")
}
