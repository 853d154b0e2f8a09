package main

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aftershock/aftershock/images/internal/consumertable"
)

// Three defects show only after a restart, because they trust the process's
// memory instead of the cluster. The correct controller runs nothing in this file.

// arrivals is the order in which this process first listed each consumer: by
// name for those that were there at its start, then by age.
type arrivals []types.UID

func (a *arrivals) sort(claims []*claim) {
	for _, c := range claims {
		if !slices.Contains(*a, c.UID) {
			*a = append(*a, c.UID)
		}
	}
	slices.SortFunc(claims, func(x, y *claim) int { return slices.Index(*a, x.UID) - slices.Index(*a, y.UID) })
}

// witnessed holds the UID of each consumer that this process has listed, and so can see go.
type witnessed []string

// strangers returns the entries whose consumers went before this process could list them.
func (w *witnessed) strangers(published []consumertable.Entry, consumers []Consumer) []consumertable.Entry {
	for _, c := range consumers {
		if !slices.Contains(*w, string(c.UID)) {
			*w = append(*w, string(c.UID))
		}
	}
	return slices.DeleteFunc(published, func(e consumertable.Entry) bool { return slices.Contains(*w, e.UID) })
}

// emptyUntilEdit is a client that lists no consumers until one is made or edited.
type emptyUntilEdit struct {
	client.Client
	edited bool
}

func (e *emptyUntilEdit) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	err := e.Client.List(ctx, list, opts...)
	page := list.(*ConsumerList)
	e.edited = e.edited || slices.ContainsFunc(page.Items, func(c Consumer) bool {
		last := meta.FindStatusCondition(c.Status.Conditions, conditionAccepted)
		return last == nil || last.ObservedGeneration != c.Generation
	})
	if !e.edited {
		page.Items = nil
	}
	return err
}
