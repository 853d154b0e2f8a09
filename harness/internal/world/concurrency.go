package world

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/errgroup"
)

// each does something to all the items at once, waits for all of them, and returns the first error.
func each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

// Workers are goroutines that end together. An error before then fails the run.
type workers struct {
	ctx    context.Context
	cancel context.CancelFunc
	fail   func(error)

	mu sync.Mutex
	wg sync.WaitGroup
}

func newWorkers(ctx context.Context, fail func(error)) *workers {
	ctx, cancel := context.WithCancel(ctx)
	return &workers{ctx: ctx, cancel: cancel, fail: fail}
}

func (c *workers) run(work func(context.Context) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	c.wg.Go(func() {
		if err := Guard(func() error { return work(c.ctx) }); err != nil && c.ctx.Err() == nil {
			c.fail(err)
		}
	})
}

func (c *workers) end() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.wg.Wait()
}

// Guard turns a panic in a suite's code into an error, so that the world is still removed.
func Guard(work func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return work()
}

// A cursor is how far a stream of numbered events has been handled.
type cursor struct {
	mu    sync.Mutex
	seq   uint64
	moved chan struct{}
}

func (c *cursor) set(seq uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seq = seq
	if c.moved != nil {
		close(c.moved)
		c.moved = nil
	}
}

// reach returns once the event numbered seq has been handled.
func (c *cursor) reach(ctx context.Context, seq uint64) error {
	for {
		c.mu.Lock()
		if c.seq >= seq {
			c.mu.Unlock()
			return nil
		}
		if c.moved == nil {
			c.moved = make(chan struct{})
		}
		moved := c.moved
		c.mu.Unlock()
		select {
		case <-moved:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
