//go:build linux

package disk

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A backing file system may take shorter names than a disk does, as fuse-overlayfs keeps room for a prefix. So a long
// name is stored as an alias, and a symbolic link at the top of the store spells the name.
const (
	longName      = 240
	reservedStart = ".aftershock-"
	aliasStart    = reservedStart + "alias-"
	spellingStart = reservedStart + "name-"
)

func digest(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }

// at returns the path under which another is stored. A long name that came with the image stays as it is.
func (s *store) at(path string) string {
	if len(path) < longName {
		return path
	}
	parts := strings.Split(path, "/")
	for i, name := range parts {
		var st unix.Stat_t
		plain := strings.Join(parts[:i+1], "/")
		if len(name) >= longName && unix.Fstatat(s.fd, plain, &st, unix.AT_SYMLINK_NOFOLLOW) != nil {
			parts[i] = aliasStart + digest(name)
		}
	}
	return strings.Join(parts, "/")
}

// spell must come before a path's last name is made.
func (s *store) spell(path string) error {
	name := path[strings.LastIndex(path, "/")+1:]
	if len(name) < longName {
		return nil
	}
	if err := unix.Symlinkat(name, s.fd, spellingStart+digest(name)); !errors.Is(err, fs.ErrExist) {
		return pathError("symlink", path, err)
	}
	return nil
}

// unalias turns the entries of a stored directory into those of the disk's.
func (s *store) unalias(entries []string) (names []string, err error) {
	names = slices.DeleteFunc(entries, func(name string) bool { return strings.HasPrefix(name, spellingStart) })
	for i, name := range names {
		if hash, isAlias := strings.CutPrefix(name, aliasStart); isAlias {
			if names[i], err = s.readlink(spellingStart + hash); err != nil {
				return nil, err
			}
		}
	}
	return names, nil
}
