//go:build linux

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
	return root
}

func assertFiles(t *testing.T, root string, want map[string]string) {
	t.Helper()
	for name, content := range want {
		got, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		assert.Equal(t, content, string(got), name)
	}
}

func TestCgroupMountsAreFoundInEitherLayout(t *testing.T) {
	assert.Equal(t, []string{"/sys/fs/cgroup/cpu,cpuacct", "/sys/fs/cgroup/unified"}, cgroupMounts(`proc /proc proc rw 0 0
tmpfs /sys/fs/cgroup tmpfs ro 0 0
cgroup /sys/fs/cgroup/cpu,cpuacct cgroup ro,cpu,cpuacct 0 0
cgroup2 /sys/fs/cgroup/unified cgroup2 ro 0 0
cgroup /mnt/host cgroup ro 0 0
`))
	assert.Equal(t, []string{cgroupRoot}, cgroupMounts("cgroup /sys/fs/cgroup cgroup2 rw 0 0\n"))
}

func TestV1CopiesTheCpusetDown(t *testing.T) {
	root := tree(t, map[string]string{"cpuset.cpus": "0-1\n", "cpuset.mems": "0\n"})
	require.NoError(t, prepareV1(root))
	assertFiles(t, root, map[string]string{"kubelet/cpuset.cpus": "0-1\n", "kubelet/cpuset.mems": "0\n"})
}

func TestV2VacatesTheRootAndDelegates(t *testing.T) {
	root := tree(t, map[string]string{
		"cgroup.procs": "1\n", "cgroup.controllers": "cpu io memory\n", "kubelet/cgroup.controllers": "cpu memory\n",
	})
	require.NoError(t, prepareV2(root))
	assertFiles(t, root, map[string]string{
		"init/cgroup.procs": "1", "cgroup.subtree_control": "+cpu +io +memory", "kubelet/cgroup.subtree_control": "+cpu +memory",
	})
}

// A process can have only one reaper.
var reaper = newChildren()

func TestChildrenReportHowTheyEnded(t *testing.T) {
	require.NoError(t, reaper.run("true"))
	require.EqualError(t, reaper.run("sh", "-c", "exit 3"), "sh: exit status 3")
	require.EqualError(t, reaper.run("sh", "-c", "kill -s KILL $$"), "sh: killed")
}
