//go:build linux

package rootfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// current is the link through which the files of a projected directory are reached.
const current = "..data"

// Project makes a directory show just these files, in the layout of a kubelet, for which programs
// watch: each name is a link into a directory that one rename replaces. It ends with the boot.
func (r *Root) Project(dir string, files map[string][]byte) error {
	r.projecting.Lock()
	defer r.projecting.Unlock()
	dir, err := r.mountOnce(dir)
	if err != nil {
		return err
	}
	version, err := os.MkdirTemp(dir, "..")
	if err != nil {
		return err
	}
	err = os.Chmod(version, 0o755)
	shown := map[string]bool{}
	for name, data := range files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%q is not within the directory", name)
		}
		first, _, _ := strings.Cut(filepath.Clean(name), "/")
		shown[first] = true
		path := filepath.Join(version, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644))
	}
	next := filepath.Join(dir, current+"_tmp")
	if err := errors.Join(err, os.Symlink(filepath.Base(version), next), os.Rename(next, filepath.Join(dir, current))); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if name := e.Name(); !shown[name] && name != current && name != filepath.Base(version) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
		delete(shown, e.Name())
	}
	for name := range shown {
		err = errors.Join(err, os.Symlink(filepath.Join(current, name), filepath.Join(dir, name)))
	}
	return err
}

// mountOnce returns the directory with no symbolic link in its path.
func (r *Root) mountOnce(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || within(dir, r.projected) {
		return dir, err
	}
	if err := mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV); err != nil {
		return "", err
	}
	r.projected = append(r.projected, dir)
	return dir, os.Chmod(dir, 0o755)
}
