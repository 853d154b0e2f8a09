//go:build linux

// Package events keeps the ordered record of one boot.
package events

import (
	"context"
	"sync"
	"time"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// Log holds every event of the boot, so that a slow or late reader neither
// loses any nor holds up the application. It is safe for concurrent use.
type Log struct {
	mu     sync.Mutex
	events []nodeapi.Event
	// grown is closed and replaced at each event.
	grown chan struct{}
}

// NewLog returns an empty log.
func NewLog() *Log { return &Log{grown: make(chan struct{})} }

// Add numbers, dates and appends an event.
func (l *Log) Add(event nodeapi.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	event.Seq, event.Time = uint64(len(l.events))+1, time.Now()
	l.events = append(l.events, event)
	close(l.grown)
	l.grown = make(chan struct{})
}

// Last returns the number of the newest event, or 0.
func (l *Log) Last() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return uint64(len(l.events))
}

// After waits until there are events numbered above seq, and returns them for reading only.
func (l *Log) After(ctx context.Context, seq uint64) ([]nodeapi.Event, error) {
	for {
		l.mu.Lock()
		events, grown := l.events, l.grown
		l.mu.Unlock()
		if uint64(len(events)) > seq {
			return events[seq:], nil
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
