//go:build linux

package rootfs

import (
	"fmt"
	"slices"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Mounts returns the ids of the mounts that there are.
func Mounts() (ids []int, err error) {
	mounts, err := mountinfo.GetMounts(nil)
	for _, m := range mounts {
		ids = append(ids, m.ID)
	}
	return ids, err
}

// UnmountAllBut takes away every other mount. A disk's server must have ended.
func UnmountAllBut(ids []int) error {
	for {
		others, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return slices.Contains(ids, m.ID), false })
		if err != nil || len(others) == 0 {
			return err
		}
		// The shortest path leads through no dead disk, and its mount takes those below it along.
		top := slices.MinFunc(others, func(a, b *mountinfo.Info) int { return len(a.Mountpoint) - len(b.Mountpoint) })
		if err := unix.Unmount(top.Mountpoint, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW); err != nil {
			return fmt.Errorf("unmount %s: %w", top.Mountpoint, err)
		}
	}
}
