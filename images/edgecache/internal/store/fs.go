package store

import (
	"errors"
	"io/fs"
	"os"
)

// FS is the file system under a store. Nothing that it changes is durable until Sync.
type FS interface {
	ReadFile(name string) ([]byte, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	Stat(name string) (fs.FileInfo, error)
	WriteFile(name string, data []byte) error
	Mkdir(name string) error
	Rename(from, to string) error
	RemoveAll(name string) error
	// Sync makes a file's content, or a directory's names, durable.
	Sync(name string) error
}

// OS is the operating system's FS.
type OS struct{}

// ReadFile is os.ReadFile.
func (OS) ReadFile(name string) ([]byte, error) { return os.ReadFile(name) }

// ReadDir is os.ReadDir.
func (OS) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }

// Stat is os.Stat.
func (OS) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// WriteFile writes a file that only its owner can read, since a cache holds Secrets.
func (OS) WriteFile(name string, data []byte) error { return os.WriteFile(name, data, 0o600) }

// Mkdir makes a directory that only its owner can enter.
func (OS) Mkdir(name string) error { return os.Mkdir(name, 0o700) }

// Rename is os.Rename.
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// RemoveAll is os.RemoveAll.
func (OS) RemoveAll(name string) error { return os.RemoveAll(name) }

// Sync calls fsync.
func (OS) Sync(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
