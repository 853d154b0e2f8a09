package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var errPoolClosed = errors.New("the pool of clusters is closed")

// Pool leases clusters to one run at a time, and starts one only when a run needs it. It is safe for concurrent use.
type Pool struct {
	start func(context.Context) (Cluster, error)
	// slots has an element for each lease that is held or being made.
	slots chan struct{}
	// starting has one for each cluster that is being started. That takes two cores, and
	// more at once would only make the first come later, and start some that no run needs.
	starting chan struct{}

	mu   sync.Mutex
	all  map[*member]bool
	idle []*member
	// freed is closed, and replaced, when a cluster becomes idle.
	freed  chan struct{}
	closed bool
}

// NewPool returns a pool of at most size clusters, and at least one, on an engine with that many cores.
// The context given to start covers only the start: the cluster outlives it.
func NewPool(size, cores int, start func(context.Context) (Cluster, error)) *Pool {
	return &Pool{
		start: start, slots: make(chan struct{}, max(size, 1)), starting: make(chan struct{}, max(cores/2, 1)),
		all: map[*member]bool{}, freed: make(chan struct{}),
	}
}

// Acquire waits for a cluster and returns it with nothing on it but its own objects and these, which
// it does not change. Custom resources can be used at once, and role bindings are in force.
func (p *Pool) Acquire(ctx context.Context, objects []*unstructured.Unstructured) (*Lease, error) {
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for a free cluster: %w", context.Cause(ctx))
	}
	m, err := p.take(ctx)
	if err != nil {
		<-p.slots
		return nil, err
	}
	m.dirty = true
	if err := m.furnish(ctx, objects); err != nil {
		p.put(m)
		return nil, err
	}
	return &Lease{ControlPlane: m.cluster, pool: p, member: m}, nil
}

// take returns a clean cluster that answers.
func (p *Pool) take(ctx context.Context) (*member, error) {
	for {
		m, freed, err := p.pop()
		if err != nil {
			return nil, err
		}
		if m == nil {
			select {
			case p.starting <- struct{}{}:
				if p.hasIdle() {
					<-p.starting
					continue
				}
				m, err := p.grow(ctx)
				<-p.starting
				return m, err
			case <-freed:
				continue
			case <-ctx.Done():
				return nil, fmt.Errorf("waiting for a free cluster: %w", context.Cause(ctx))
			}
		}
		if err = m.reset(ctx); err == nil {
			return m, nil
		}
		if ctx.Err() != nil {
			p.push(m)
			return nil, err
		}
		if err := p.discard(ctx, m, err); err != nil {
			return nil, err
		}
	}
}

// Fill starts clusters, one at a time, until the pool is full. It leaves any error for Acquire to meet.
func (p *Pool) Fill(ctx context.Context) {
	for grown := true; grown; {
		select {
		case p.starting <- struct{}{}:
		case <-ctx.Done():
			return
		}
		p.mu.Lock()
		grown = len(p.all)+len(p.starting) <= cap(p.slots)
		p.mu.Unlock()
		if grown {
			m, err := p.grow(ctx)
			if grown = err == nil; grown {
				p.push(m)
			}
		}
		<-p.starting
	}
}

func (p *Pool) grow(ctx context.Context) (*member, error) {
	cluster, err := p.start(ctx)
	if err != nil {
		return nil, err
	}
	m, err := newMember(ctx, cluster)
	if err == nil {
		err = p.add(m)
	}
	if err != nil {
		return nil, errors.Join(err, cluster.Close(context.WithoutCancel(ctx)))
	}
	return m, nil
}

func (p *Pool) add(m *member) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return errPoolClosed
	}
	p.all[m] = true
	return nil
}

// pop returns an idle cluster, or else a channel that tells when to ask again.
func (p *Pool) pop() (*member, <-chan struct{}, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, nil, errPoolClosed
	}
	if len(p.idle) == 0 {
		return nil, p.freed, nil
	}
	m := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return m, nil, nil
}

func (p *Pool) hasIdle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.idle) > 0
}

func (p *Pool) push(m *member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, m)
	close(p.freed)
	p.freed = make(chan struct{})
}

func (p *Pool) put(m *member) {
	p.push(m)
	<-p.slots
}

func (p *Pool) discard(ctx context.Context, m *member, cause error) error {
	p.mu.Lock()
	ours := p.all[m]
	delete(p.all, m)
	p.mu.Unlock()
	if !ours {
		return nil
	}
	slog.Warn("replacing a cluster that could not be reset", "cause", cause)
	return m.cluster.Close(ctx)
}

// Close removes every cluster, leased or not, even when ctx is already cancelled.
func (p *Pool) Close(ctx context.Context) error {
	p.mu.Lock()
	members := slices.Collect(maps.Keys(p.all))
	clear(p.all)
	p.closed = true
	p.mu.Unlock()
	var group errgroup.Group
	for _, m := range members {
		group.Go(func() error { return m.cluster.Close(context.WithoutCancel(ctx)) })
	}
	return group.Wait()
}

// Lease is one run's sole use of a cluster.
type Lease struct {
	ControlPlane

	pool     *Pool
	member   *member
	snapshot bool
	released sync.Once
}

// SnapshotEtcd implements ControlPlane.
func (l *Lease) SnapshotEtcd(ctx context.Context) (string, error) {
	proof, err := l.ControlPlane.SnapshotEtcd(ctx)
	l.snapshot = err == nil
	return proof, err
}

// RestoreEtcd implements ControlPlane. It never goes back to a snapshot from an earlier lease.
func (l *Lease) RestoreEtcd(ctx context.Context) (string, error) {
	if !l.snapshot {
		return "", ErrNoSnapshot
	}
	return l.ControlPlane.RestoreEtcd(ctx)
}

// Release gives the cluster back; stop the run's nodes first. The next Acquire resets it, so no verdict
// waits for that, and a command's last run needs none. A second call does nothing.
func (l *Lease) Release() { l.released.Do(func() { l.pool.put(l.member) }) }
