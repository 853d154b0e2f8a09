package store

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
)

// Put queues the storing of one entry, which has no effect if the store knows something newer.
func (s *Store) Put(c Collection, e Entry) {
	file := c.file(e)
	s.inquiries.overtake(c, e)
	if s.defects.On(defect.SwallowWriteConflict) && s.locks.beingReplaced(file) {
		s.memory.put(file, e)
		return
	}
	if s.defects.On(defect.DropConflictingEvent) && s.locks.beingReplaced(file) {
		return
	}
	s.background(file, false, func() error { return s.put(file, e) })
}

func (s *Store) put(file string, e Entry) error {
	stored, err := s.readObject(file)
	if err != nil {
		return err
	}
	if old, ok := stored.entries[file]; ok && !e.supersedes(old) || stored.manifests.ruleOut(file, e.version) {
		return nil
	}
	if err := s.disk.replaceFile(file, e.data); err != nil {
		return err
	}
	s.memory.put(file, e)
	return nil
}

// PutList queues the storing of a whole list. With no filter it replaces the collection, but for objects and deletions
// that are newer than the list. With one it only adds its items, and a note of which they were.
func (s *Store) PutList(c Collection, selector Selector, l List) {
	s.inquiries.overtake(c, l.Items...)
	if selector.key == "" {
		s.background(c.dir(), true, func() error { return s.replace(c, l) })
	} else {
		s.background(c.dir(), false, func() error { return s.putFiltered(c, selector, l) })
	}
}

func (s *Store) putItems(c Collection, l List) (files []string, err error) {
	for _, e := range l.Items {
		if err := s.put(c.file(e), e); err != nil {
			return nil, err
		}
		files = append(files, c.file(e))
	}
	return files, nil
}

func (s *Store) putFiltered(c Collection, selector Selector, l List) error {
	files, err := s.putItems(c, l)
	if err != nil {
		return err
	}
	file, stored := manifestFile(c.dir(), selector), newContents()
	if err := s.readFiles(stored, file); err != nil || stored.manifests[file].Version > l.Version {
		return err
	}
	data, err := json.Marshal(newManifest(l, files))
	if err != nil {
		return err
	}
	return s.disk.replaceFile(file, data)
}

func (s *Store) replace(c Collection, l List) error {
	stored, err := s.readCollection(c, Selector{})
	if err != nil {
		return err
	}
	if s.defects.On(defect.StaleListOverwrites) {
		stored = newContents()
	}
	if m, _, found := stored.manifests.newest(c.dir(), Selector{}); found && m.Version > l.Version {
		_, err := s.putItems(c, l) // A later list has overtaken this one.
		return err
	}

	entries, listed := merge(c, l, stored)
	err = s.disk.replaceDir(c.dir(), func(write func(string, []byte) error) error {
		var written []string
		for _, file := range slices.Sorted(maps.Keys(entries)) {
			err := write(file, entries[file].data)
			if err != nil && s.defects.On(defect.PartialReplace) {
				delete(entries, file)
				continue
			}
			if err != nil {
				return err
			}
			if listed[file] {
				written = append(written, file)
			}
		}
		kept := manifests{manifestFile(c.dir(), Selector{}): newManifest(l, written)}
		for file, m := range stored.manifests {
			if within(file, c.dir()) && m.Version > l.Version {
				kept[file] = m
			}
		}
		return writeManifests(kept, write)
	})
	if err != nil {
		return err
	}
	s.memory.dropUpTo(c.dir(), l.Version)
	for file, e := range entries {
		s.memory.put(file, e)
	}
	return nil
}

// merge returns what a collection holds after a complete list, and which of those files the list names.
func merge(c Collection, l List, stored *contents) (entries map[string]Entry, listed map[string]bool) {
	entries, listed = map[string]Entry{}, map[string]bool{}
	for _, e := range l.Items {
		if file := c.file(e); !stored.manifests.ruleOut(file, l.Version+1) {
			entries[file], listed[file] = e, true
		}
	}
	for file, e := range stored.entries {
		if e.version > l.Version {
			entries[file] = e
		}
	}
	return entries, listed
}

func writeManifests(ms manifests, write func(string, []byte) error) error {
	for file, m := range ms {
		data, err := json.Marshal(m)
		if err != nil {
			return err
		}
		if err := write(file, data); err != nil {
			return err
		}
	}
	return nil
}
