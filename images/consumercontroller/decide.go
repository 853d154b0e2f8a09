package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/aftershock/aftershock/images/internal/consumerauth"
	"github.com/aftershock/aftershock/images/internal/consumertable"
)

// decide gives every consumer a verdict, from nothing but the full list and the
// published table. A terminating consumer gets none, and so releases its keys.
func decide(consumers []Consumer, published []consumertable.Entry, d *defects) ([]*claim, error) {
	var claims []*claim
	for i := range consumers {
		if consumers[i].DeletionTimestamp == nil {
			claims = append(claims, newClaim(&consumers[i]))
		}
	}
	switch {
	case d.listOrderWins:
		d.arrivals.sort(claims)
	case d.oldestWins:
		slices.SortFunc(claims, byAge)
	default:
		standings := standingsOf(claims, published)
		slices.SortFunc(claims, func(a, b *claim) int {
			return cmp.Or(cmp.Compare(standings[a], standings[b]), byAge(a, b))
		})
	}

	granted := map[consumerauth.Index]*claim{}
	for _, c := range claims {
		if c.reason == reasonInvalid {
			continue
		}
		if last := meta.FindStatusCondition(c.Status.Conditions, conditionAccepted); d.loserNeverPromoted &&
			last != nil && last.Reason == reasonConflict && last.ObservedGeneration == c.Generation {
			c.reason, c.message = last.Reason, last.Message
			continue
		}
		taken := slices.IndexFunc(c.indexes, func(i consumerauth.Index) bool { return granted[i] != nil })
		if taken < 0 || d.noCollisionCheck {
			c.reason, c.message = reasonAccepted, "the consumer is published"
			for _, index := range c.indexes {
				granted[index] = c
			}
			continue
		}
		index := c.indexes[taken]
		c.reason = reasonConflict
		c.message = fmt.Sprintf("its %s credential is held by consumer %s", index.Plugin, granted[index].Name)
		if d.keyInMessage {
			c.message += ": " + index.Value
		}
		if d.collisionFailsPass {
			return nil, errors.New(c.Name + ": " + c.message)
		}
	}
	return claims, nil
}

// byAge is only a tie-break: creation time has a resolution of one second, and
// an old consumer can be edited onto a new one's key.
func byAge(a, b *claim) int {
	return cmp.Or(
		a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Namespace, b.Namespace),
	)
}

// A standing ranks a claim by what the published table gives it. Holding is per
// index: having held one key is no title to another.
type standing int

const (
	holdsAll      standing = iota
	addsFreeIndex          // holds some of its indexes, and nobody holds the rest
	addsHeldIndex          // holds some of its indexes, and bids for another holder's
	holdsNone
)

func standingsOf(claims []*claim, published []consumertable.Entry) map[*claim]standing {
	had := map[string][]consumerauth.Index{}
	for _, e := range published {
		// An entry that this version cannot read holds nothing.
		had[e.UID], _ = indexesOf(e)
	}
	// An index is held only while its holder still bids for it.
	held := map[consumerauth.Index]bool{}
	for _, c := range claims {
		for _, index := range c.indexes {
			held[index] = held[index] || slices.Contains(had[c.entry.UID], index)
		}
	}
	standings := map[*claim]standing{}
	for _, c := range claims {
		added := slices.DeleteFunc(slices.Clone(c.indexes), func(i consumerauth.Index) bool {
			return slices.Contains(had[c.entry.UID], i)
		})
		switch {
		case len(added) == len(c.indexes):
			standings[c] = holdsNone
		case len(added) == 0:
			standings[c] = holdsAll
		case slices.ContainsFunc(added, func(i consumerauth.Index) bool { return held[i] }):
			standings[c] = addsHeldIndex
		default:
			standings[c] = addsFreeIndex
		}
	}
	return standings
}
