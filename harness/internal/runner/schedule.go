package runner

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/target"
)

// RunAll makes the runs, several at a time, and calls done for each as it ends,
// one call at a time. After ctx ends it begins no more.
func (r *Runner) RunAll(ctx context.Context, jobs []Job, done func(*judge.Result)) {
	// Runs that need no cluster have a queue of their own, so as not to wait behind those that do.
	queues := map[bool][]Job{}
	for _, job := range jobs {
		needsCluster := target.NeedsCluster(job.Subject.Suite)
		queues[needsCluster] = append(queues[needsCluster], job)
		// Building beside a run would starve it. Each run meets any error again, and reports it.
		if ctx.Err() == nil && job.Subject.Lacks(job.Scenario, job.Defects) == "" {
			_ = r.Prepare(ctx, job.Subject)
		}
	}
	var mu sync.Mutex
	var all sync.WaitGroup
	for _, queue := range queues {
		all.Go(func() {
			Each(ctx, r.Width(queue[0].Subject.Suite), slices.Values(queue), func(job Job) {
				result := r.Run(ctx, job)
				mu.Lock()
				defer mu.Unlock()
				done(result)
			})
		})
	}
	all.Wait()
}

// Each does the work for each item, up to width at a time. It draws an item only
// when there is room for it, and none after ctx ends.
func Each[T any](ctx context.Context, width int, items iter.Seq[T], work func(T)) {
	var all sync.WaitGroup
	room := make(chan struct{}, width)
	room <- struct{}{}
	for item := range items {
		if ctx.Err() != nil {
			break
		}
		all.Go(func() {
			defer func() { <-room }()
			work(item)
		})
		room <- struct{}{}
	}
	all.Wait()
}
