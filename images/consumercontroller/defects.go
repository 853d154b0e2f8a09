package main

import "github.com/aftershock/aftershock/images/internal/switches"

// defects are the bugs that can be switched on. The zero value is the correct controller.
type defects struct {
	noCollisionCheck        bool
	collisionFailsPass      bool
	listOrderWins           bool
	oldestWins              bool
	loserNeverPromoted      bool
	keyInMessage            bool
	missedDelete            bool
	failedReadMeansEmpty    bool
	statusRewrittenEachPass bool
	leaseReadByWallClock    bool
	statusFromAnyEvent      bool
	emptyNamespaceSkipped   bool
	sameGenerationSkipped   bool

	// The correct controller remembers nothing between passes. Each of these is
	// touched only in the branch of its own defect.
	arrivals  arrivals  // list-order-wins
	witnessed witnessed // missed-delete
	recalled  recalled  // status-from-any-event
}

// set switches on the defects in a comma-separated list, which may be empty.
func (d *defects) set(list string) error {
	board := switches.Board{
		"no-collision-check":         &d.noCollisionCheck,
		"collision-fails-pass":       &d.collisionFailsPass,
		"list-order-wins":            &d.listOrderWins,
		"oldest-wins":                &d.oldestWins,
		"loser-never-promoted":       &d.loserNeverPromoted,
		"key-in-message":             &d.keyInMessage,
		"missed-delete":              &d.missedDelete,
		"failed-read-means-empty":    &d.failedReadMeansEmpty,
		"status-rewritten-each-pass": &d.statusRewrittenEachPass,
		"lease-read-by-wall-clock":   &d.leaseReadByWallClock,
		"status-from-any-event":      &d.statusFromAnyEvent,
		"empty-namespace-skipped":    &d.emptyNamespaceSkipped,
		"same-generation-skipped":    &d.sameGenerationSkipped,
	}
	return board.TurnOn("defect", list)
}
