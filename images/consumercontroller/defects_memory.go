package main

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aftershock/aftershock/images/internal/consumertable"
)

// Four defects show only after a restart, because they trust the process's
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
	return slices.DeleteFunc(slices.Clone(published), func(e consumertable.Entry) bool { return slices.Contains(*w, e.UID) })
}

// recalled holds the generation of each consumer whose status a new leader took from an event. It is nil until then.
type recalled map[types.UID]int64

// recall takes no notice of who posted an event. A reason that is not the controller's own gives no verdict.
func (r *recalled) recall(ctx context.Context, c client.Client, consumers []Consumer) error {
	var events corev1.EventList
	if err := c.List(ctx, &events); err != nil {
		return err
	}
	*r = recalled{}
	for _, consumer := range consumers {
		if slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			about := e.InvolvedObject
			return about.Kind == "Consumer" && about.Namespace == consumer.Namespace && about.Name == consumer.Name
		}) {
			(*r)[consumer.UID] = consumer.Generation
		}
	}
	return nil
}

// emptyUntilEdit is a client that lists no consumers until one is made or edited.
type emptyUntilEdit struct {
	client.Client
	edited bool
}

func (e *emptyUntilEdit) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	err := e.Client.List(ctx, list, opts...)
	page, ok := list.(*ConsumerList)
	if !ok {
		return err
	}
	e.edited = e.edited || slices.ContainsFunc(page.Items, func(c Consumer) bool {
		last := meta.FindStatusCondition(c.Status.Conditions, conditionAccepted)
		return last == nil || last.ObservedGeneration != c.Generation
	})
	if !e.edited {
		page.Items = nil
	}
	return err
}
