// Package journal keeps the proxy's events in order, for readers that come and go.
package journal

import (
	"sync"
	"time"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// Journal holds every event of one world, so a slow reader loses nothing and delays no request.
type Journal struct {
	mu     sync.Mutex
	events []linkapi.Event
	grown  chan struct{}
}

// New returns an empty journal.
func New() *Journal { return &Journal{grown: make(chan struct{})} }

// Add numbers, times and keeps an event.
func (j *Journal) Add(event linkapi.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	event.Seq, event.Time = uint64(len(j.events))+1, time.Now()
	j.events = append(j.events, event)
	close(j.grown)
	j.grown = make(chan struct{})
}

// LastSeq returns the number of the newest event, or 0.
func (j *Journal) LastSeq() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return uint64(len(j.events))
}

// After returns the events above seq, which must not be changed, and a channel that closes when there are more.
func (j *Journal) After(seq uint64) ([]linkapi.Event, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.events[min(seq, uint64(len(j.events))):], j.grown
}
