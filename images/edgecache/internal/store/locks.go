package store

import (
	"context"
	"slices"
	"strings"
	"sync"
)

// locks excludes operations whose paths are equal, or ancestor and descendant. It serves them in order of arrival,
// so a read sees every write that was queued before it.
type locks struct {
	mu    sync.Mutex
	queue []*ticket
}

type ticket struct {
	path      string
	replacing bool
	after     []chan struct{}
	done      chan struct{}
}

// within reports whether file is dir or lies below it. The root is ".".
func within(file, dir string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

// enqueue takes a place in the queue without waiting. Every ticket must be released.
func (l *locks) enqueue(path string, replacing bool) *ticket {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := &ticket{path: path, replacing: replacing, done: make(chan struct{})}
	for _, earlier := range l.queue {
		if within(path, earlier.path) || within(earlier.path, path) {
			t.after = append(t.after, earlier.done)
		}
	}
	l.queue = append(l.queue, t)
	return t
}

// wait returns nil once the ticket holds its lock.
func (t *ticket) wait(ctx context.Context) error {
	for _, earlier := range t.after {
		select {
		case <-earlier:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (l *locks) release(t *ticket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = slices.DeleteFunc(l.queue, func(other *ticket) bool { return other == t })
	close(t.done)
}

// beingReplaced reports whether a list replacement stands between the file and its lock.
func (l *locks) beingReplaced(file string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.queue, func(t *ticket) bool { return t.replacing && within(file, t.path) })
}
