package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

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

	// The correct controller remembers nothing between passes. These are the
	// memories that three of the bugs trust instead of the cluster.
	listed       []types.UID // list-order-wins
	deletionSeen sync.Map    // missed-delete, by UID
	assumeEmpty  atomic.Bool // failed-read-means-empty
}

// set switches on the defects in a comma-separated list, which may be empty.
func (d *defects) set(list string) error {
	switches := map[string]*bool{
		"no-collision-check":         &d.noCollisionCheck,
		"collision-fails-pass":       &d.collisionFailsPass,
		"list-order-wins":            &d.listOrderWins,
		"oldest-wins":                &d.oldestWins,
		"loser-never-promoted":       &d.loserNeverPromoted,
		"key-in-message":             &d.keyInMessage,
		"missed-delete":              &d.missedDelete,
		"failed-read-means-empty":    &d.failedReadMeansEmpty,
		"status-rewritten-each-pass": &d.statusRewrittenEachPass,
	}
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		on, ok := switches[name]
		if !ok {
			return fmt.Errorf("unknown defect %q; choose from %s", name, strings.Join(slices.Sorted(maps.Keys(switches)), ", "))
		}
		*on = true
	}
	return nil
}

// sortAsListed orders claims as an informer yields them: by name for those that
// were there at the start, then by arrival. It looks right until a restart.
func (d *defects) sortAsListed(claims []*claim) {
	for _, c := range claims {
		if !slices.Contains(d.listed, c.UID) {
			d.listed = append(d.listed, c.UID)
		}
	}
	slices.SortFunc(claims, func(a, b *claim) int {
		return slices.Index(d.listed, a.UID) - slices.Index(d.listed, b.UID)
	})
}

// observer feeds watch events to the memories above, and filters none out.
func (d *defects) observer() predicate.TypedFuncs[*Consumer] {
	// A list that was taken for empty is believed until a consumer is made or edited.
	changed := func(c *Consumer) bool {
		if last := meta.FindStatusCondition(c.Status.Conditions, conditionAccepted); last == nil || last.ObservedGeneration != c.Generation {
			d.assumeEmpty.Store(false)
		}
		return true
	}
	return predicate.TypedFuncs[*Consumer]{
		CreateFunc: func(e event.TypedCreateEvent[*Consumer]) bool { return changed(e.Object) },
		UpdateFunc: func(e event.TypedUpdateEvent[*Consumer]) bool { return changed(e.ObjectNew) },
		DeleteFunc: func(e event.TypedDeleteEvent[*Consumer]) bool {
			if d.missedDelete && !e.DeleteStateUnknown {
				d.deletionSeen.Store(string(e.Object.UID), true)
			}
			return true
		},
	}
}
