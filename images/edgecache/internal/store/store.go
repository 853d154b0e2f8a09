// Package store keeps Kubernetes objects on disk, one JSON file each, under
// <root>/<component>/<resource>.<version>.<group>/[<namespace>/]<name>.
//
// Writes are queued and return at once. A version is never lowered, so the order in which replies arrive does not matter.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
)

// maxQueued bounds the memory that a slow disk can cost. Beyond it, queueing a write waits.
const maxQueued = 1024

// Store is a cache directory. It is safe for concurrent use.
type Store struct {
	disk      disk
	locks     locks
	memory    memory
	inquiries inquiries
	queued    chan struct{}
	defects   defect.Set
}

// List is all that a selector matched in a collection at one version.
type List struct {
	// Kind is the kind of the items.
	Kind    string
	Version uint64
	Items   []Entry
}

// Open returns the store in the directory root, and finishes or undoes whatever an earlier process left half done.
func Open(fsys FS, root string, defects defect.Set) (*Store, error) {
	s := &Store{
		disk:      disk{fs: fsys, root: root, defects: defects},
		memory:    memory{entries: map[string]Entry{}},
		inquiries: inquiries{overtaken: map[*Inquiry]bool{}},
		queued:    make(chan struct{}, maxQueued),
		defects:   defects,
	}
	err := s.disk.makeDir(".")
	if err == nil {
		err = s.disk.recoverTree(".")
	}
	if err != nil {
		return nil, fmt.Errorf("opening the cache in %s: %w", root, err)
	}
	return s, nil
}

// Flush waits until every write that was queued before it has ended.
func (s *Store) Flush(ctx context.Context) error {
	t := s.locks.enqueue(".", false)
	defer s.locks.release(t)
	return t.wait(ctx)
}

// enter waits for a ticket's lock, and makes what it covers fit to use.
func (s *Store) enter(ctx context.Context, t *ticket) error {
	if err := t.wait(ctx); err != nil {
		return err
	}
	return s.disk.mend(t.path)
}

// background queues a write that needs the lock on a path.
func (s *Store) background(path string, replacing bool, write func() error) {
	s.queued <- struct{}{}
	t := s.locks.enqueue(path, replacing)
	go func() {
		defer func() { <-s.queued }()
		defer s.locks.release(t)
		err := s.enter(context.Background(), t)
		if err == nil {
			if err = write(); err != nil {
				s.disk.doubt(path)
			}
		}
		if err != nil {
			s.memory.forget(path)
			slog.Error("not stored", "path", path, "err", err)
		}
	}()
}

// contents is what one operation has read from the disk.
type contents struct {
	entries   map[string]Entry
	manifests manifests
	damaged   []string
}

func newContents() *contents {
	return &contents{entries: map[string]Entry{}, manifests: manifests{}}
}

func (c *contents) add(file string, data []byte) {
	if isManifest(file) {
		// A damaged manifest is as good as none: it only makes a list unknown.
		if m, err := decodeManifest(data); err == nil {
			c.manifests[file] = m
		}
	} else if e, err := decodeEntry(data); err == nil {
		c.entries[file] = e
	} else {
		c.damaged = append(c.damaged, file)
	}
}

// readFiles adds those of the files that exist.
func (s *Store) readFiles(into *contents, files ...string) error {
	for _, file := range files {
		data, err := s.disk.fs.ReadFile(s.disk.abs(file))
		if err == nil {
			into.add(file, data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// readObject reads an object's file or, if that tells nothing, the complete lists that could speak of it.
func (s *Store) readObject(file string) (*contents, error) {
	found := newContents()
	if err := s.readFiles(found, file); err != nil || len(found.entries) > 0 {
		return found, err
	}
	dir := path.Dir(file)
	return found, s.readFiles(found, manifestFile(dir, Selector{}), manifestFile(path.Dir(dir), Selector{}))
}

// readCollection reads a collection's directory, and for a namespace the lists of all namespaces too.
func (s *Store) readCollection(c Collection, selector Selector) (*contents, error) {
	found := newContents()
	if err := s.disk.walk(c.dir(), found.add); err != nil || c.Namespace == "" {
		return found, err
	}
	return found, s.readFiles(found, manifestFile(c.resourceDir(), Selector{}), manifestFile(c.resourceDir(), selector))
}
