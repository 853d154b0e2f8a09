//go:build linux && amd64

// Package clock moves the clocks of unmodified programs. It traces a process and its descendants, and at each exec
// points the vDSO's clock functions at stubs, which add the offsets in a page that it shares with them all.
package clock

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// page is the memory that the stubs read.
type page struct {
	// offsets holds nanoseconds by the clock's id.
	offsets [16]atomic.Int64
	// read is set by each reading.
	read atomic.Uint32
}

// A kind is a family of the kernel's clocks, which move together.
type kind int

const (
	wall kind = iota
	monotonic
)

// kinds leaves out the clocks that count processor time.
var kinds = map[int32]kind{
	unix.CLOCK_REALTIME: wall, unix.CLOCK_REALTIME_COARSE: wall, unix.CLOCK_REALTIME_ALARM: wall, unix.CLOCK_TAI: wall,
	unix.CLOCK_MONOTONIC: monotonic, unix.CLOCK_MONOTONIC_COARSE: monotonic, unix.CLOCK_MONOTONIC_RAW: monotonic,
	unix.CLOCK_BOOTTIME: monotonic, unix.CLOCK_BOOTTIME_ALARM: monotonic,
}

// offsets says how far each kind of clock is from the machine's.
type offsets [2]time.Duration

// Clock is the time of the processes that it follows. It is safe for concurrent use.
type Clock struct {
	log     *nodeapi.Journal
	segment int
	page    *page
	// work is done on the one thread that the kernel takes for the tracer.
	work chan func()

	mu      sync.Mutex
	offsets offsets
	// threads are those that are known to run, and may have been let go.
	threads map[int]*thread
	// awaitingRead is true while a goroutine watches page.read.
	awaitingRead bool
}

// New returns a clock that shows the machine's time. It logs EventClockRead and EventClockBypassed.
func New(log *nodeapi.Journal) (*Clock, error) {
	// A segment, unlike a file, can be attached by any user from any root directory in a single call.
	segment, err := unix.SysvShmGet(unix.IPC_PRIVATE, int(unsafe.Sizeof(page{})), 0o666)
	if err != nil {
		return nil, fmt.Errorf("share a page for the clock: %w", err)
	}
	memory, err := unix.SysvShmAttach(segment, 0, 0)
	// It can still be attached, and goes with its last user.
	_, removeErr := unix.SysvShmCtl(segment, unix.IPC_RMID, nil)
	if err := errors.Join(err, removeErr); err != nil {
		return nil, fmt.Errorf("share a page for the clock: %w", err)
	}
	c := &Clock{
		log: log, segment: segment, page: (*page)(unsafe.Pointer(&memory[0])),
		work: make(chan func(), 64), threads: map[int]*thread{},
	}
	go c.serve()
	return c, nil
}

// Set moves the clock, and has Go programs look at it and at their timers. It moves nothing, and
// returns nodeapi.ErrClockBypassed, if some process would not follow. It calls moved before it wakes any.
// Set must not overlap itself.
func (c *Clock) Set(ctx context.Context, to nodeapi.Clock, moved func()) error {
	next := offsets{wall: to.Skipped + to.Stepped, monotonic: to.Skipped}
	c.mu.Lock()
	last := c.offsets
	c.mu.Unlock()
	if next[monotonic] < last[monotonic] {
		return errors.New("a skip cannot be taken back: step the wall clock")
	}
	if next[monotonic] > last[monotonic] {
		if err := c.awaitWakeable(ctx); err != nil {
			return err
		}
	}
	if err := c.store(next); err != nil {
		return err
	}
	moved()
	c.wake()
	// A thread that had worked out its sleep, but not begun it, misses the first call.
	for _, later := range []time.Duration{20 * time.Millisecond, 200 * time.Millisecond, 2 * time.Second} {
		time.AfterFunc(later, c.wake)
	}
	return nil
}

func (c *Clock) store(next offsets) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.threads {
		for k, how := range t.bypasses {
			if how != "" && next[k] != 0 {
				return fmt.Errorf("%w: %s", nodeapi.ErrClockBypassed, how)
			}
		}
	}
	c.offsets = next
	for id, k := range kinds {
		c.page.offsets[id].Store(int64(next[k]))
	}
	c.page.read.Store(0)
	if !c.awaitingRead {
		c.awaitingRead = true
		go c.awaitRead()
	}
	return nil
}

// awaitRead logs the first reading since the last move.
func (c *Clock) awaitRead() {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		time.Sleep(pause)
		c.mu.Lock()
		read := c.page.read.Load() != 0
		if read {
			c.awaitingRead = false
			c.log.Add(nodeapi.Event{Kind: nodeapi.EventClockRead, Clock: &nodeapi.Clock{
				Skipped: c.offsets[monotonic], Stepped: c.offsets[wall] - c.offsets[monotonic],
			}})
		}
		c.mu.Unlock()
		if read {
			return
		}
	}
}

// bypassed notes that a thread does not go by some of our clocks, and logs that if one of them has been moved.
func (c *Clock) bypassed(tid int, how string, clocks ...kind) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, matters := c.thread(tid), false
	for _, k := range clocks {
		if t.bypasses[k] == "" {
			t.bypasses[k] = name(tid) + " " + how
			if c.offsets[k] != 0 && !matters {
				matters = true
				c.log.Add(nodeapi.Event{Kind: nodeapi.EventClockBypassed, Line: t.bypasses[k]})
			}
		}
	}
}
