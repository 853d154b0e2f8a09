package world

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/internal/linkapi"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// grace is how long a program has to end after SIGTERM.
const grace = 5 * time.Second

// A nodeFault is carried out with the node's lifecycle lock held. If it was
// armed, letGo ends the hold that fired it, and it must see to that being called.
type nodeFault func(ctx context.Context, n *node, f *fault, letGo release) error

// A release ends a hold. On a link the outcome says what becomes of the request.
type release func(context.Context, linkapi.Outcome) error

func nothingHeld(context.Context, linkapi.Outcome) error { return nil }

// A pause is in force until the node resumes or its program is ended.
type pause struct {
	fault *fault
	letGo release
}

func crash(ctx context.Context, n *node, f *fault, letGo release) error {
	if err := n.ensureStarted(ctx); err != nil {
		return err
	}
	stopped, err := n.supervisor.Kill(ctx)
	if err != nil {
		return err
	}
	if err := n.endHolds(ctx, letGo); err != nil {
		return err
	}
	if stopped.Exit != nil {
		f.bit(fmt.Sprintf("process %d was %s", stopped.Exit.PID, stopped.Exit))
	}
	f.allDown()
	if err := n.start(ctx); err != nil {
		return err
	}
	f.heal("started again")
	return nil
}

func reboot(ctx context.Context, n *node, f *fault, letGo release) error {
	if err := n.shutDown(ctx, letGo); err != nil {
		return err
	}
	return n.bootAfter(ctx, f, f.record.Mode, "")
}

func (n *node) shutDown(ctx context.Context, letGo release) error {
	// A program cannot shut down while its disk is held. Stopping it first makes
	// SIGTERM the next thing that it sees once the holds are gone.
	if _, err := n.supervisor.Pause(ctx); err != nil && !errors.Is(err, nodeapi.ErrNotRunning) {
		return err
	}
	if err := n.endHolds(ctx, letGo); err != nil {
		return err
	}
	_, err := n.supervisor.Shutdown(ctx, grace)
	return err
}

func powerCut(ctx context.Context, n *node, f *fault, letGo release) error {
	if err := n.darken(ctx); err != nil {
		return err
	}
	cut, err := n.supervisor.PowerCut(ctx, nodeapi.Keep(f.record.Mode), f.seed())
	if err != nil {
		return err
	}
	if err := n.endHolds(ctx, letGo); err != nil {
		return err
	}
	lost, paths := "; nothing was unsynced", []string{}
	for _, l := range cut.Lost {
		paths = append(paths, operationPaths(l.Operation)...)
	}
	if len(cut.Lost) > 0 {
		lost = fmt.Sprintf("; %d unsynced changes were lost, the first: %s", len(cut.Lost), cut.Lost[0])
	}
	if len(cut.Erased) > 0 {
		lost += "; what it wrote in " + directoriesOf(cut.Erased) + " ended with the boot"
	}
	if cut.Spared != "" {
		n.world.Record(n.name, history.Problem{Cause: fmt.Sprintf(
			"the power cut of %s had to keep its unsynced writes, since this engine hides calls of sync (%s); "+
				"use one with Linux 5.7 or later that lets containers call seccomp", n.name, cut.Spared)})
	}
	n.survived(cut.Survived)
	return n.bootAfter(ctx, f, "power-cut", lost, paths...)
}

// endHolds ends all that holds a program which is going down.
func (n *node) endHolds(ctx context.Context, letGo release) error {
	return errors.Join(letGo(ctx, linkapi.Abort), n.endPauses(ctx, linkapi.Abort), n.world.traps.releaseCaught(ctx, n))
}

// bootAfter boots the node again, and takes the new boot id as the fault's proof.
func (n *node) bootAfter(ctx context.Context, f *fault, reason, detail string, paths ...string) error {
	before := n.currentBoot().id
	if err := n.goDark(ctx); err != nil {
		return err
	}
	f.allDown()
	if err := n.bootAgain(ctx, reason); err != nil {
		return err
	}
	if after := n.currentBoot().id; after != before {
		f.bit(fmt.Sprintf("the boot id changed from %s to %s%s", before, after, detail), paths...)
	}
	if n.outage != f {
		f.heal("started again")
	}
	return nil
}

// suspend keeps the operation that fired it held until the node resumes, so that
// it lands late, as a stalled leader's write would.
func suspend(ctx context.Context, n *node, f *fault, letGo release) error {
	if err := n.ensureStarted(ctx); err != nil {
		return err
	}
	processes, err := n.supervisor.Pause(ctx)
	if errors.Is(err, nodeapi.ErrNotRunning) {
		f.heal("the program was not running")
		return letGo(ctx, linkapi.Proceed)
	} else if err != nil {
		return err
	}
	n.setPaused(true)
	n.pauses = append(n.pauses, pause{fault: f, letGo: letGo})
	f.bit(fmt.Sprintf("/proc shows all %d processes stopped", len(processes)))
	return nil
}

func (n *node) resume(ctx context.Context) error {
	n.lifecycle.Lock()
	defer n.lifecycle.Unlock()
	if len(n.pauses) == 0 {
		return nil
	}
	if _, err := n.supervisor.Resume(ctx); err != nil {
		return err
	}
	n.setPaused(false)
	return n.endPauses(ctx, linkapi.Proceed)
}

func (n *node) setPaused(paused bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.paused = paused
}

func (n *node) endPauses(ctx context.Context, outcome linkapi.Outcome) error {
	var err error
	for _, p := range n.pauses {
		err = errors.Join(err, p.letGo(ctx, outcome))
		p.fault.heal("")
	}
	n.pauses = nil
	return err
}

// inThisLife makes a fault miss if the node's program has been started again
// by the time it is carried out: the operation that fired it is then long gone.
func inThisLife(n *node, do nodeFault) nodeFault {
	caught := n.life()
	return func(ctx context.Context, n *node, f *fault, letGo release) error {
		if n.life() == caught {
			return do(ctx, n, f, letGo)
		}
		f.heal("the node had restarted before it could fire")
		return letGo(ctx, linkapi.Abort)
	}
}

// life tells one start of the node's program from another.
func (n *node) life() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.lives
}

// strikeTogether brings no node back until all are down. One that came back early
// could otherwise take over the state of a slower one, and a whole outage would be a rolling one.
func (in *injector) strikeTogether(ctx context.Context, verb, mode string, nodes []*node, do nodeFault) error {
	var up sync.WaitGroup
	up.Add(len(nodes))
	return each(nodes, func(n *node) error {
		down := sync.OnceFunc(up.Done)
		defer down()
		f := in.faults.begin(describeNodes(verb, mode, []*node{n}))
		f.allDown = func() {
			down()
			up.Wait()
		}
		return n.strike(ctx, f, do, nothingHeld)
	})
}

// strike carries out a fault on one node now.
func (n *node) strike(ctx context.Context, f *fault, do nodeFault, letGo release) error {
	n.lifecycle.Lock()
	defer n.lifecycle.Unlock()
	f.at(n.name)
	f.stage(history.Injected, "")
	if err := do(ctx, n, f, letGo); err != nil {
		return fmt.Errorf("%s of %s: %w", f.record.Verb, n.name, err)
	}
	return nil
}

// seed gives a fault the same randomness in every run of its scenario.
func (f *fault) seed() uint64 {
	h := fnv.New64a()
	_, _ = fmt.Fprint(h, f.record.Verb, f.lane, f.nthOfLane)
	return h.Sum64()
}

func operationPaths(op nodeapi.Operation) []string {
	if op.To != "" {
		return []string{op.Path, op.To}
	}
	return []string{op.Path}
}
