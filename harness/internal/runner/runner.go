// Package runner takes scenarios through worlds to verdicts. A test, a replayed
// incident, a soak case and a shrunk counter-example all go this one way.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/image"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/world"
	"github.com/aftershock/aftershock/harness/suite"
)

// The kinds of cluster.
const (
	Kind = "kind"
	Lite = "lite"
)

// Options hold for all of a runner's runs.
type Options struct {
	// Out is the directory under which each run gets its own.
	Out string
	// Cluster is Kind or Lite.
	Cluster string
	// Parallel is how many runs may go at once. Zero picks it from the engine's cores.
	Parallel int
	// Keep leaves the world and the cluster of the runner's one run in place.
	Keep bool
	// Progress gets lines about slow work, such as the build of an image.
	Progress io.Writer
	// Status, if set, is told what each run is doing, and "" when it has ended.
	Status func(key, text string)
	// Again returns a command that repeats a run, given the path of its fixture.
	Again func(path string, defects []string) string
}

// A Job is one run to make.
type Job struct {
	// Fixture needs no Path: the run directory's copy then stands in for it.
	catalog.Fixture
	Defects []string
	// Expect is set by verify.
	Expect *judge.Expectation
	// Generated is set for a scenario that no person wrote.
	Generated bool
	// LeftOut counts the generated steps that the target could not run, by the reason.
	LeftOut map[string]int
	// Trace names a node or role whose disk operations and API requests are all recorded.
	Trace string
	// Lingers is set if the last step only lets the trace go on, and so is no part of the baselines.
	Lingers bool
	// Limit, if set, ends the run so long after its first step. Waiting for a turn and setting up do not count.
	Limit time.Duration
	// Patience, if set, is the longest that a step waits for something to happen. The audit is not hurried.
	Patience time.Duration
	// Gaps are pauses before some steps, which count from 0.
	Gaps map[int]time.Duration
	// Vital, if set, picks the steps that end the run if they wait in vain.
	Vital func(scenario.Line) bool

	// baseline is set for a run that only serves another, whose world alone may be kept.
	baseline bool
	// skipsWaits is set unless the suite's waits must be sat out.
	skipsWaits bool
}

// A Runner owns the connection to the engine and the clusters. It starts each
// when first needed, and is safe for concurrent use.
type Runner struct {
	options   Options
	testbeds  world.Testbeds
	baselines baselines
	refusals  clockRefusals

	mu     sync.Mutex
	engine *engine.Engine
	slots  chan struct{}
	store  *image.Store
	pool   *cluster.Pool
	// A failure to connect or to build is kept, so that it costs its time only once.
	connectErr error
	images     map[*target.Target]prepared
	poolErr    error
	kept       bool
}

type prepared struct {
	images *world.Images
	err    error
}

// New returns a runner that has started nothing. Close it when done.
func New(options Options) *Runner {
	options.Cluster = cmp.Or(options.Cluster, Kind)
	if options.Status == nil {
		options.Status = func(string, string) {}
	}
	return &Runner{options: options, images: map[*target.Target]prepared{}}
}

// Width returns how many runs of a suite can go at once. Ask after Prepare.
func (r *Runner) Width(s *suite.Suite) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if target.NeedsCluster(s) {
		return r.clusters()
	}
	return r.parallel()
}

func (r *Runner) parallel() int {
	if r.engine == nil {
		return max(r.options.Parallel, 1)
	}
	// A run spends most of its time waiting for its nodes, so each core has room for
	// three. The limit is for memory, since each may have a cluster.
	return cmp.Or(r.options.Parallel, min(3*r.engine.Cores, 8))
}

func (r *Runner) clusters() int {
	if r.options.Cluster == Kind {
		return 1
	}
	return r.parallel()
}

// Prepare gets the images that a subject needs, which its first run would otherwise do.
func (r *Runner) Prepare(ctx context.Context, s *catalog.Subject) error {
	_, err := r.prepare(ctx, s)
	return err
}

// prepare connects to the engine and gets the images that a subject needs.
func (r *Runner) prepare(ctx context.Context, s *catalog.Subject) (*world.Images, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.store == nil && r.connectErr == nil {
		if r.engine, r.connectErr = engine.Connect(ctx); r.connectErr == nil {
			r.slots = make(chan struct{}, r.parallel())
			r.store, r.connectErr = image.NewStore(r.engine, r.options.Progress)
		}
	}
	if r.connectErr != nil {
		return nil, r.connectErr
	}
	p, ok := r.images[s.Target]
	if !ok {
		p.images, p.err = world.Prepare(ctx, r.engine, r.store, s.Target)
		r.images[s.Target] = p
	}
	if p.err != nil || !target.NeedsCluster(s.Suite) {
		return p.images, p.err
	}
	if r.pool == nil && r.poolErr == nil {
		r.pool, r.poolErr = r.newPool(ctx)
	}
	return p.images, r.poolErr
}

// Close removes all that the runner started, unless it was told to keep it.
func (r *Runner) Close(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.engine == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	var err error
	if r.pool != nil && !r.kept {
		err = r.pool.Close(ctx)
	}
	if err = errors.Join(err, r.engine.Close(ctx)); err != nil {
		return fmt.Errorf("cleaning up (run `aftershock clean` once the engine answers): %w", err)
	}
	return nil
}
