package link

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// timerSlack is how far back a reservation may start, so that timers which
// fire late do not lower the rate.
const timerSlack = 5 * time.Millisecond

// lane is what all the flows of a link in one direction share.
type lane struct {
	delivered atomic.Int64
	waiting   atomic.Int64

	mu        sync.Mutex
	bookedFor *state
	freeAt    time.Time
}

func (l *lane) traffic() linkapi.Traffic {
	return linkapi.Traffic{Delivered: l.delivered.Load(), Waiting: l.waiting.Load()}
}

// reserve books the lane for size bytes that arrived at ready, and returns when they will have crossed.
func (l *lane) reserve(s *state, size int, ready time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if earliest := time.Now().Add(-timerSlack); l.bookedFor != s || l.freeAt.Before(earliest) {
		l.bookedFor, l.freeAt = s, earliest
	}
	if l.freeAt.Before(ready) {
		l.freeAt = ready
	}
	l.freeAt = l.freeAt.Add(time.Duration(size)*time.Second/time.Duration(s.BytesPerSecond) + 1)
	return l.freeAt
}
