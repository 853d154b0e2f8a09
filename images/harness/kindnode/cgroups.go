//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// kubeletGroup is the cgroupRoot of kind's kubelet configuration.
	kubeletGroup = "kubelet"
)

// prepareCgroups makes the kubelet's group in each hierarchy. kind gives the node a cgroup namespace of its own, so
// every root seen here is the container's group, not the host's.
func prepareCgroups() error {
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return err
	}
	for _, dir := range cgroupMounts(string(mounts)) {
		const writable = syscall.MS_REMOUNT | syscall.MS_BIND | syscall.MS_NOSUID | syscall.MS_NODEV | syscall.MS_NOEXEC
		if err := syscall.Mount("", dir, "", writable, ""); err != nil {
			return fmt.Errorf("make %s writable: %w", dir, err)
		}
		prepare := prepareV1
		if dir == cgroupRoot {
			prepare = prepareV2
		}
		if err := prepare(dir); err != nil {
			return err
		}
	}
	return nil
}

func cgroupMounts(mounts string) []string {
	var dirs []string
	for line := range strings.Lines(mounts) {
		fields := strings.Fields(line)
		if len(fields) > 2 && strings.HasPrefix(fields[1], cgroupRoot) && (fields[2] == "cgroup" || fields[2] == "cgroup2") {
			dirs = append(dirs, fields[1])
		}
	}
	return dirs
}

func prepareV1(root string) error {
	group := filepath.Join(root, kubeletGroup)
	if err := os.MkdirAll(group, 0o755); err != nil {
		return err
	}
	// A new cpuset is empty, and no process can join it until it is filled.
	for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
		value, err := os.ReadFile(filepath.Join(root, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(group, name), value, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// prepareV2 hands the controllers down, which a group may do only while it has no process of its own.
func prepareV2(root string) error {
	leaf, group := filepath.Join(root, "init"), filepath.Join(root, kubeletGroup)
	if err := errors.Join(os.MkdirAll(leaf, 0o755), os.MkdirAll(group, 0o755)); err != nil {
		return err
	}
	// A docker exec can join the root between the move and the delegation; once delegated, it joins process 1's group.
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if err := moveProcesses(root, leaf); err != nil {
			return err
		}
		err := delegate(root)
		if err == nil {
			return delegate(group)
		}
		if !errors.Is(err, syscall.EBUSY) || time.Now().After(deadline) {
			return err
		}
	}
}

func moveProcesses(from, to string) error {
	pids, err := os.ReadFile(filepath.Join(from, "cgroup.procs"))
	if err != nil {
		return err
	}
	for pid := range strings.FieldsSeq(string(pids)) {
		err := os.WriteFile(filepath.Join(to, "cgroup.procs"), []byte(pid), 0o644)
		if err != nil && !errors.Is(err, syscall.ESRCH) {
			return err
		}
	}
	return nil
}

// delegate enables all of a group's controllers for its children.
func delegate(group string) error {
	controllers, err := os.ReadFile(filepath.Join(group, "cgroup.controllers"))
	if err != nil {
		return err
	}
	var enable []string
	for controller := range strings.FieldsSeq(string(controllers)) {
		enable = append(enable, "+"+controller)
	}
	return os.WriteFile(filepath.Join(group, "cgroup.subtree_control"), []byte(strings.Join(enable, " ")), 0o644)
}
