// Package statefile keeps small values in files that survive a crash or a power cut whole.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const formatVersion = 1

// ErrDamaged means that a file was read but does not hold what Save writes.
var ErrDamaged = errors.New("damaged state file")

type envelope[T any] struct {
	Version int `json:"version"`
	Value   T   `json:"value"`
}

// Save replaces the file with value, durably. After an error it holds the old value or the new.
// Calls for one path must not overlap.
func Save[T any](path string, value T) error {
	data, err := json.Marshal(envelope[T]{formatVersion, value})
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := MakeDir(dir); err != nil {
		return err
	}
	if err := WriteSynced(path+".tmp", data); err != nil {
		return err
	}
	if err := os.Rename(path+".tmp", path); err != nil {
		return err
	}
	return SyncDir(dir)
}

// Load reads what Save wrote. A missing file gives fs.ErrNotExist.
func Load[T any](path string) (T, error) {
	var none T
	data, err := os.ReadFile(path)
	if err != nil {
		return none, err
	}
	var stored envelope[T]
	if err := json.Unmarshal(data, &stored); err != nil {
		return none, fmt.Errorf("%s: %w: %w", path, ErrDamaged, err)
	}
	if stored.Version != formatVersion {
		return none, fmt.Errorf("%s: %w: format %d, want %d", path, ErrDamaged, stored.Version, formatVersion)
	}
	return stored.Value, nil
}

// WriteSynced writes a file and syncs its data, but not its name.
func WriteSynced(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// MakeDir makes sure that a directory exists durably in its parent, which must exist.
func MakeDir(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// Also when it exists: whoever made it may have crashed before this line.
	return SyncDir(filepath.Dir(dir))
}

// SyncDir makes the names in a directory durable.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
