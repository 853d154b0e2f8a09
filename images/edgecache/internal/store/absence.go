package store

import (
	"encoding/json"
	"path"
	"sync"
)

// An Inquiry is a request that may find an object absent. Such an answer has no version, so it counts only against
// what the store had been given before the request was sent.
type Inquiry struct {
	store *Store
	file  string
}

// inquiries are those under way, each with whether news of its object has come since it began.
type inquiries struct {
	mu        sync.Mutex
	overtaken map[*Inquiry]bool
}

// Inquire begins an inquiry, which must be closed.
func (s *Store) Inquire(c Collection, name string) *Inquiry {
	q := &Inquiry{s, path.Join(c.dir(), name)}
	s.inquiries.mu.Lock()
	defer s.inquiries.mu.Unlock()
	s.inquiries.overtaken[q] = false
	return q
}

// Close ends it.
func (q *Inquiry) Close() {
	q.store.inquiries.mu.Lock()
	defer q.store.inquiries.mu.Unlock()
	delete(q.store.inquiries.overtaken, q)
}

// overtake must come before the entries' write is queued.
func (qs *inquiries) overtake(c Collection, entries ...Entry) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for q := range qs.overtaken {
		for _, e := range entries {
			if e.gone == nil && c.file(e) == q.file {
				qs.overtaken[q] = true
			}
		}
	}
}

// Absent queues the burial of the stored object, at its own version.
func (q *Inquiry) Absent() {
	s := q.store
	s.inquiries.mu.Lock()
	defer s.inquiries.mu.Unlock() // Later news then queues behind this.
	if s.inquiries.overtaken[q] {
		return
	}
	s.background(q.file, false, func() error {
		s.memory.forget(q.file)
		stored := newContents()
		err := s.readFiles(stored, q.file)
		old := stored.entries[q.file]
		if err != nil || old.object == nil {
			return err
		}
		gone := tombstone{APIVersion: formatVersion, Version: old.version, Kind: old.object.GetKind()}
		data, err := json.Marshal(gone)
		if err != nil {
			return err
		}
		return s.disk.replaceFile(q.file, data)
	})
}
