// Package journal keeps the events of a proxy or a supervisor in order, for readers that come and go.
package journal

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"
)

// An Event can give a copy of itself that has a number and a time.
type Event[E any] interface {
	Stamped(seq uint64, at time.Time) E
}

// Journal holds every event, so that a slow or late reader neither loses any nor
// holds up the writer. The zero value is empty. It is safe for concurrent use.
type Journal[E Event[E]] struct {
	mu     sync.Mutex
	events []E
	// grown, if there is a reader, is closed at the next event.
	grown chan struct{}
}

// Add keeps an event, numbered from 1.
func (j *Journal[E]) Add(event E) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, event.Stamped(uint64(len(j.events))+1, time.Now()))
	if j.grown != nil {
		close(j.grown)
		j.grown = nil
	}
}

// Last returns the number of the newest event, or 0.
func (j *Journal[E]) Last() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return uint64(len(j.events))
}

// After returns the events above seq, which must not be changed, and a channel that closes when there are more.
func (j *Journal[E]) After(seq uint64) ([]E, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.grown == nil {
		j.grown = make(chan struct{})
	}
	return j.events[min(seq, uint64(len(j.events))):], j.grown
}

// Stream writes the events above seq as lines of JSON, until ctx ends or the reader leaves.
func (j *Journal[E]) Stream(ctx context.Context, w http.ResponseWriter, seq uint64) {
	w.Header().Set("Content-Type", "application/jsonl")
	encoder := json.NewEncoder(w)
	for {
		events, grown := j.After(seq)
		for _, event := range events {
			if encoder.Encode(event) != nil {
				return
			}
			seq++
		}
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return
		}
	}
}
