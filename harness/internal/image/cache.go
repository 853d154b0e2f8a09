package image

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// cacheVersion names the cache's layout and enters every key. Raise it when equal inputs start to give other output.
const cacheVersion = "v1"

// key hashes the inputs of a build.
func key(inputs ...string) string {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, cacheVersion)
	for _, input := range inputs {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(input), input)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

func (s *Store) cachePath(name, key string) string {
	return filepath.Join(s.cache, cacheVersion, "files", name+"-"+key)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// cached returns the path of the cache's file for name and key. If it is missing, write is given an empty directory
// and a path to create. The file appears whole or not at all.
func (s *Store) cached(ctx context.Context, name, key string, write func(scratch, out string) error) (string, error) {
	path := s.cachePath(name, key)
	if exists(path) {
		return path, nil
	}
	err := s.exclusively(ctx, "file-"+name, func(scratch string) error {
		if exists(path) {
			return nil
		}
		out := filepath.Join(scratch, "out")
		if err := write(scratch, out); err != nil {
			return err
		}
		if err := flush(out); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		return os.Rename(out, path)
	})
	return path, err
}

// flush keeps a power cut from leaving an empty file under a name that is trusted for ever.
func flush(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// exclusively runs work while no other goroutine or process with this cache runs the job of that name.
// The scratch directory belongs to the lock, so what a killed build left there goes with the next one.
func (s *Store) exclusively(ctx context.Context, job string, work func(scratch string) error) error {
	scratch := filepath.Join(s.cache, cacheVersion, "work", job)
	if err := os.MkdirAll(filepath.Dir(scratch), 0o755); err != nil {
		return fmt.Errorf("make the cache: %w; set %s to a directory that you can write", err, envCache)
	}
	lock := flock.New(scratch + ".lock")
	defer lock.Close()
	locked, err := lock.TryLock()
	if err == nil && !locked {
		done := s.announce("waiting for another build that holds " + lock.Path())
		_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
		done()
	}
	if err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	if err := os.Mkdir(scratch, 0o755); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	return work(scratch)
}
