package world

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/suite"
)

const (
	// A start after a fault may have a log to replay or a lease to wait out. It gets
	// recoveryFactor times as long as the first, up to longestRecovery.
	recoveryFactor, longestRecovery = 3, 2 * time.Minute
	// These bound the time for which a program that was started again must then stay up.
	shortestProbation, longestProbation = time.Second, 30 * time.Second
)

// AwaitRecovery waits until every node passes its probe after the healing, and records those that do not.
func (w *World) AwaitRecovery(ctx context.Context) error {
	return each(w.topology.nodes, func(n *node) error {
		_, err := n.awaitRecovery(ctx, 0)
		return err
	})
}

// ConfirmRecovery looks at the nodes again after the audit, since a program that exits
// again and again can pass a probe in between. It reports whether no node has failed to recover.
// A foreign program, of which nothing is known, is watched for longer.
func (w *World) ConfirmRecovery(ctx context.Context, foreign bool) (recovered bool, err error) {
	least := shortestProbation
	if foreign {
		least = stableAfter
	}
	h := w.History()
	failed := unrecovered(h)
	err = each(w.topology.nodes, func(n *node) error {
		if failed[n.name] {
			return nil
		}
		// An exit during one probation calls for a longer one.
		up, served := true, time.Duration(-1)
		var err error
		for due := probation(h, n.name, n.spec.RebootStatus, least); up && due > served; {
			up, err = n.awaitRecovery(ctx, due)
			served, due = due, probation(w.History(), n.name, n.spec.RebootStatus, least)
		}
		if up {
			w.Record(n.name, history.Recovery{Work: stayReady})
		}
		return err
	})
	return len(unrecovered(w.History())) == 0, err
}

const stayReady = "stay up and ready"

func (n *node) awaitRecovery(ctx context.Context, uptime time.Duration) (up bool, err error) {
	within := max(n.readyWithin(), min(recoveryFactor*n.readyWithin(), longestRecovery))
	err = n.awaitUp(ctx, within+uptime, uptime)
	if errors.Is(err, suite.ErrUnmet) {
		n.world.Record(n.name, history.Recovery{Work: stayReady, Failure: err.Error()})
		return false, nil
	}
	return err == nil, err
}

func unrecovered(h *history.History) map[string]bool {
	nodes := map[string]bool{}
	for _, e := range history.All[history.Recovery](h) {
		if e.Value.Failure != "" {
			nodes[e.Lane] = true
		}
	}
	return nodes
}

// probation returns how long a node's program must have run to count as staying up: twice the
// longest life that it ended by itself after the faults. One that was older than
// the last fault does not count, since a program may leave when it finds that it has lost its lease.
func probation(h *history.History, node string, rebootStatus int, least time.Duration) (uptime time.Duration) {
	var lastFault, healed time.Duration
	for _, f := range h.Faults() {
		if f.Bit && f.To != history.Never {
			lastFault, healed = max(lastFault, f.From), max(healed, f.To)
		}
	}
	starts := slices.DeleteFunc(history.All[history.Start](h), func(s history.Entry[history.Start]) bool { return s.Lane != node })
	// An audit that restarts a node has looked at it before, and looks at it afterwards.
	if audit, _ := h.Began(history.Audit); len(starts) > 1 && starts[len(starts)-1].At < audit {
		uptime = least
	}
	for _, exit := range history.All[history.Exit](h) {
		reboots := rebootStatus != 0 && exit.Value.Status == rebootStatus
		if exit.Lane != node || exit.Value.Forced || reboots || exit.At < healed {
			continue
		}
		var began time.Duration
		for _, start := range starts {
			if start.At <= exit.At {
				began = start.At
			}
		}
		if began >= lastFault {
			uptime = max(uptime, stableAfter, min(2*(exit.At-began), longestProbation))
		}
	}
	return uptime
}
