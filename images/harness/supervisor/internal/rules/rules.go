//go:build linux

// Package rules decides which disk operations are held, failed or traced.
package rules

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// pollInterval paces the waits for what sends no notice.
const pollInterval = 20 * time.Millisecond

// Set holds the rules of a node. It is safe for concurrent use.
type Set struct {
	log *nodeapi.Journal

	mu      sync.Mutex
	rules   []*rule
	tracing bool
	// abandoned is closed and replaced by Abandon.
	abandoned chan struct{}
}

type rule struct {
	nodeapi.Rule
	status   nodeapi.RuleStatus
	released chan struct{}
}

// Request is an operation and what is known of its caller.
type Request struct {
	nodeapi.Operation
	// Names are all the paths on which a rule may match it.
	Names []string
	// Infallible is set if the caller could not be told of a failure. No rule that fails matches it.
	Infallible bool
	// Interrupted is closed when the caller gets its first signal, of whatever kind.
	Interrupted <-chan struct{}
	// Doomed reports whether the caller is being killed.
	Doomed func() bool
}

// NewSet returns a set with no rules, which reports to log.
func NewSet(log *nodeapi.Journal) *Set { return &Set{log: log, abandoned: make(chan struct{})} }

// Add puts a rule in force.
func (s *Set) Add(r nodeapi.Rule) error {
	if err := r.Validate(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.index(r.ID) >= 0 {
		return fmt.Errorf("rule %q is already in force: release it first", r.ID)
	}
	s.rules = append(s.rules, &rule{Rule: r, released: make(chan struct{})})
	return nil
}

func (s *Set) index(id string) int {
	return slices.IndexFunc(s.rules, func(r *rule) bool { return r.ID == id })
}

// Release removes a rule and lets what it holds go on.
func (s *Set) Release(id string) (nodeapi.RuleStatus, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.index(id)
	if i < 0 {
		return nodeapi.RuleStatus{}, fmt.Errorf("rule %q: %w", id, fs.ErrNotExist)
	}
	r := s.rules[i]
	s.rules = slices.Delete(s.rules, i, i+1)
	close(r.released)
	return r.status, nil
}

// Abandon ends the present holds with an error. It is for when their callers have been killed.
func (s *Set) Abandon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.abandoned)
	s.abandoned = make(chan struct{})
}

// AwaitUnlessHolding waits until done is closed or some operation is held.
func (s *Set) AwaitUnlessHolding(done <-chan struct{}) {
	for !s.holding() {
		select {
		case <-done:
			return
		case <-time.After(pollInterval):
		}
	}
}

func (s *Set) holding() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.rules, func(r *rule) bool { return r.status.Holding > 0 })
}

// Trace decides whether each changing operation is logged.
func (s *Set) Trace(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracing = on
}

// Do runs effect under the rules that are due: first each hold-before, then a
// failure or the effect, then each hold-after. An injected error is a syscall.Errno.
func (s *Set) Do(req Request, effect func() error) error {
	due := s.match(req)
	if err := s.holdAll(due, nodeapi.HoldBefore, req); err != nil {
		return err
	}
	err := s.fail(due, req)
	if err == nil {
		err = effect()
	}
	return cmp.Or(s.holdAll(due, nodeapi.HoldAfter, req), err)
}

func (s *Set) fail(due []*rule, req Request) error {
	for _, r := range due {
		if r.Action != nodeapi.Fail || !s.fire(r, req) {
			continue
		}
		if r.Errno == nodeapi.ENOSPC {
			return syscall.ENOSPC
		}
		return syscall.EIO
	}
	return nil
}

// match counts and traces req under one lock, so that the trace and Nth agree on the order.
func (s *Set) match(req Request) (due []*rule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tracing && req.Op.Changing() {
		s.log.Add(nodeapi.Event{Kind: nodeapi.EventTraced, Operation: &req.Operation})
	}
	for _, r := range s.rules {
		if !r.matches(req) {
			continue
		}
		r.status.Matched++
		if past := r.status.Matched - max(r.Nth, 1); past >= 0 && (r.Times == 0 || past < r.Times) {
			due = append(due, r)
		}
	}
	return due
}

func (r *rule) matches(req Request) bool {
	return (r.Disk == "" || r.Disk == req.Disk) &&
		(r.Action != nodeapi.Fail || !req.Infallible) &&
		(len(r.Ops) == 0 && req.Op.Changing() || slices.Contains(r.Ops, req.Op)) &&
		(r.Path == "" || slices.ContainsFunc(req.Names, r.Path.Match))
}

// fire counts and logs that r acts on req, unless r has been released since it matched.
func (s *Set) fire(r *rule, req Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.rules, r) {
		return false
	}
	r.status.Fired++
	event := nodeapi.Event{Kind: nodeapi.EventHeld, Rule: r.ID, Operation: &req.Operation}
	if r.Action == nodeapi.Fail {
		event.Kind, event.Errno = nodeapi.EventFailed, cmp.Or(r.Errno, nodeapi.EIO)
	} else {
		r.status.Holding++
	}
	s.log.Add(event)
	return true
}

func (s *Set) holdAll(due []*rule, action nodeapi.Action, req Request) error {
	for _, r := range due {
		if r.Action == action && !s.hold(r, req) {
			return syscall.EINTR
		}
	}
	return nil
}

// hold waits for the release of r, and reports whether the caller is still there to go on.
func (s *Set) hold(r *rule, req Request) bool {
	s.mu.Lock()
	abandoned := s.abandoned
	s.mu.Unlock()
	if !s.fire(r, req) {
		return true
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		r.status.Holding--
	}()
	// Harmless signals interrupt too, and only the first signal does, so from then on we must poll.
	interrupted := req.Interrupted
	var poll <-chan time.Time
	for {
		select {
		case <-r.released:
			return !req.Doomed()
		case <-abandoned:
			return false
		case <-interrupted:
			interrupted = nil
		case <-poll:
		}
		if req.Doomed() {
			return false
		}
		poll = time.After(pollInterval)
	}
}
