package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aftershock/aftershock/harness/history"
)

// An operator with nothing to do looks like one that hangs. So once the last state is recorded it is given
// more work, made from the workload's own. The baselines show which of that it answers with a write.

// The kinds of work for which a Recovery is recorded.
const (
	workActs    = "act on the API"
	workStaysUp = "stay up and ready"
)

// A sample is an object as an edit of the workload left it.
type sample struct {
	place
	object *unstructured.Unstructured
}

// A nudge is one way to give the operator work. It is done to each sample, with its number.
type nudge struct {
	words string
	do    func(d *driver, ctx context.Context, s sample, number int) error
}

// nudges are tried in order, until one is answered. The later ones are for an operator that serves only one name.
var nudges = []nudge{
	{"copies of the workload's objects", (*driver).createAgain},
	{"the deletion of the workload's objects", (*driver).deleteSample},
	{"the workload's objects made anew", (*driver).createAgain},
}

// keepSample leaves out what the API server or the operator has added.
func (d *driver) keepSample(p place, o *unstructured.Unstructured) {
	plain := o.DeepCopy()
	delete(plain.Object, "status")
	delete(plain.Object, "metadata")
	plain.SetLabels(o.GetLabels())
	plain.SetAnnotations(o.GetAnnotations())
	d.samples = append(d.samples, sample{p, plain})
}

// createAgain creates an object under its own name or, if that is taken, under another.
func (d *driver) createAgain(ctx context.Context, s sample, number int) (err error) {
	for _, name := range []string{s.name, fmt.Sprintf("%s-%d", s.name, number)} {
		s.object.SetName(name)
		_, err = s.in(d.client).Create(ctx, s.object, metav1.CreateOptions{FieldManager: fieldManager})
		if !apierrors.IsAlreadyExists(err) {
			break
		}
	}
	return err
}

// deleteSample spares what the others need in order to be made again, and the operator in order to answer.
func (d *driver) deleteSample(ctx context.Context, s sample, _ int) error {
	if slices.Contains([]string{"namespaces", "customresourcedefinitions", "serviceaccounts"}, s.resource.Resource) ||
		s.resource.Group == "rbac.authorization.k8s.io" {
		return nil
	}
	return s.in(d.client).Delete(ctx, s.name, metav1.DeleteOptions{})
}

// nudge reports whether the operator answers a nudge before it has been still for long enough.
func (d *driver) nudge(ctx context.Context, n nudge, since time.Duration, enough func(*stillness) bool) (bool, error) {
	for i := 0; i < len(d.samples) && !d.answered(since); i++ {
		// Not every object can be copied, and one that cannot could not in the baselines either.
		if err := n.do(d, ctx, d.samples[i], i+1); err != nil && !rejected(err) {
			return false, fmt.Errorf("trying the operator with %s: %w", n.words, err)
		}
	}
	s := d.newStillness()
	err := d.world.Await(ctx, "an answer to "+n.words, longestWait, func(ctx context.Context) (string, bool) {
		if d.answered(since) {
			return "", true
		}
		s.round(ctx)
		return s.String(), s.crashLooping() || enough(s)
	})
	if err == nil && s.crashLooping() {
		err = s.crashLoop("an answer to " + n.words)
	}
	return d.answered(since), err
}

func rejected(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) ||
		apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err)
}

// answered reports whether the operator has written since some time. A heartbeat, which changes nothing, does not count.
func (d *driver) answered(since time.Duration) bool {
	d.catchUp()
	d.mu.Lock()
	defer d.mu.Unlock()
	for o, t := range d.activity.writes {
		if t.last > since && (o.Name == "" || d.mirror.changedSince(o, since)) {
			return true
		}
	}
	return false
}

// learnAnswer records the first nudge that the operator answers with no fault.
func (d *driver) learnAnswer(ctx context.Context) error {
	since := d.world.Now()
	for i, n := range nudges {
		answered, err := d.nudge(ctx, n, since, func(s *stillness) bool {
			return s.isCalm() && (i < len(nudges)-1 || len(d.samples) == 0 || s.isFinal(s.rest()))
		})
		if answered {
			d.world.Record(laneUser, answer(i+1))
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// checkRecovery records whether each node calls the API server again, and whether the operator answers as in the baselines.
// A standby need only do the first.
func (d *driver) checkRecovery(ctx context.Context) error {
	d.mu.Lock()
	silent := d.activity.replicas.find((*replica).silent)
	d.mu.Unlock()
	if silent != "" {
		// The wait for the last state has given it its time.
		d.world.Record(silent, history.Recovery{Work: workActs, Failure: "it has made no request since it started"})
		return nil
	}
	usual := usualAnswer(d.baselines)
	if usual == 0 {
		if !d.answered(lastFault(d.world.History())) {
			return errors.New("there is no telling whether the operator still works: it has not written since the last " +
				"fault, and with no fault it answers no copy or deletion of the workload's objects; end the workload with an edit")
		}
		return nil
	}
	since, answered := d.world.Now(), false
	for i := 0; i < int(usual) && !answered; i++ {
		var err error
		if answered, err = d.nudge(ctx, nudges[i], since, func(s *stillness) bool {
			return s.isCalm() && (i < int(usual)-1 || s.isFinal(max(s.proof(), s.comeback())))
		}); err != nil && !answered {
			return err
		}
	}
	recovery := history.Recovery{Work: workActs}
	if !answered {
		recovery.Failure = fmt.Sprintf("it wrote nothing in %s after %s, which it answers with no fault",
			(d.world.Now() - since).Round(time.Second), nudges[usual-1].words)
	}
	leader, err := d.Resolve(ctx, aliasLeader)
	d.world.Record(leader, recovery)
	return err
}

// lastFault is when the last fault bit. It is 0 if none did.
func lastFault(h *history.History) (at time.Duration) {
	for _, f := range history.All[history.Fault](h) {
		if f.Value.Stage == history.Bit {
			at = f.At
		}
	}
	return at
}
