//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// kubeletSysctls are the machine-wide settings that a kubelet writes unless it finds these values.
var kubeletSysctls = map[string]string{
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/keys/root_maxbytes": "25000000",
}

func prepareMounts() error {
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SHARED, ""); err != nil {
		return fmt.Errorf("share the root mount: %w", err)
	}
	for name, value := range kubeletSysctls {
		if err := maskSysctl(name, value); err != nil {
			return fmt.Errorf("mask the kernel setting %s: %w", name, err)
		}
	}
	// The kubelet does not start without this file, and an unprivileged container has none.
	if !exists("/dev/kmsg") {
		return os.Symlink("/dev/console", "/dev/kmsg")
	}
	return nil
}

// maskSysctl shows the kubelet a private file in place of the host's setting.
func maskSysctl(name, value string) error {
	private := filepath.Join("/run/sysctl", name)
	if err := os.MkdirAll(filepath.Dir(private), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(private, []byte(value+"\n"), 0o644); err != nil {
		return err
	}
	return syscall.Mount(private, filepath.Join("/proc/sys", name), "", syscall.MS_BIND, "")
}
