package main

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/images/internal/statefile"
)

// scratchPrefix marks a directory that is being made or destroyed. A volume comes and goes by
// one rename, so that a crash never leaves half of one under its own name.
const scratchPrefix = ".scratch-"

// volumes are directories, each with a file "data" whose content is unique to it.
type volumes struct {
	dir string
	// present is sorted, and holds only volumes that would survive a power cut.
	present []string
}

func (v *volumes) has(name string) bool { return slices.Contains(v.present, name) }

// scan learns from the disk which volumes exist, and clears away unfinished work.
func (v *volumes) scan() error {
	entries, err := os.ReadDir(v.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var found []string
	var leftovers error
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), scratchPrefix) {
			leftovers = errors.Join(leftovers, os.RemoveAll(filepath.Join(v.dir, entry.Name())))
		} else {
			found = append(found, entry.Name())
		}
	}
	// One that is new to us may have been renamed just before a crash, and never synced.
	if slices.ContainsFunc(found, func(name string) bool { return !v.has(name) }) {
		if err := statefile.SyncDir(v.dir); err != nil {
			return err
		}
	}
	v.present = found
	return leftovers
}

// create never replaces data: the rename fails if the volume exists after all.
func (v *volumes) create(name string) error {
	scratch := filepath.Join(v.dir, scratchPrefix+name)
	if err := statefile.MakeDir(v.dir); err != nil {
		return err
	}
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return err
	}
	if err := statefile.WriteSynced(filepath.Join(scratch, "data"), []byte(rand.Text())); err != nil {
		return err
	}
	if err := statefile.SyncDir(scratch); err != nil {
		return err
	}
	if err := os.Rename(scratch, filepath.Join(v.dir, name)); err != nil {
		return err
	}
	if err := statefile.SyncDir(v.dir); err != nil {
		return err
	}
	slog.Info("volume created", "name", name)
	v.present = append(v.present, name)
	slices.Sort(v.present)
	return nil
}

func (v *volumes) destroy(name string) error {
	scratch := filepath.Join(v.dir, scratchPrefix+name)
	if err := os.Rename(filepath.Join(v.dir, name), scratch); err != nil {
		return err
	}
	slog.Info("volume destroyed", "name", name)
	v.present = slices.DeleteFunc(v.present, func(other string) bool { return other == name })
	if err := statefile.SyncDir(v.dir); err != nil {
		return err
	}
	return os.RemoveAll(scratch)
}
