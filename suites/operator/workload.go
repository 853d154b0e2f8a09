package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/internal/faults"
)

// fieldManager owns what the workload writes.
const fieldManager = "workload"

// A task is a step of the workload. Every edit is made, in order, whatever the faults, so
// that the run stays comparable. A wait that a fault holds up gives way to the next edit.
type task struct {
	isEdit bool
	run    func(context.Context) error
	// heldUp is set once a fault has held it up.
	heldUp bool
}

func (d *driver) enqueue(ctx context.Context, t task) error {
	d.backlog = append(d.backlog, t)
	return d.drain(ctx)
}

// drain carries out the backlog as far as the faults allow.
func (d *driver) drain(ctx context.Context) error {
	var unmet error
	for ; len(d.backlog) > 0; d.backlog = d.backlog[1:] {
		t := &d.backlog[0]
		err := errHeldUp
		if !t.heldUp || !slices.ContainsFunc(d.world.InForce(), hinders) {
			err = t.run(ctx)
		}
		switch {
		case errors.Is(err, errHeldUp):
			t.heldUp = true
			if t.isEdit || !slices.ContainsFunc(d.backlog, func(later task) bool { return later.isEdit }) {
				return unmet
			}
		case errors.Is(err, harness.ErrUnmet):
			if unmet = errors.Join(unmet, err); t.isEdit && len(d.baselines) > 0 {
				d.missedEdit = err
			}
		case err != nil:
			return err
		}
	}
	return unmet
}

// pursue tries until it succeeds, a fault holds it up, or the operator has come to rest without
// it. Where the baselines succeeded, that last is for an invariant to judge, and no error.
func (d *driver) pursue(ctx context.Context, want string, within time.Duration, try attempt) error {
	seen, rested, err := d.keepTrying(ctx, want, within, try)
	if rested && !d.gaveUp {
		// A timer may yet bring it about.
		restedAgain := true
		timely, leapErr := d.leap(ctx, minutes, func() (err error) {
			_, restedAgain, err = d.keepTrying(ctx, want, 0, try)
			return err
		})
		if leapErr != nil || timely && !restedAgain {
			return leapErr
		}
	}
	switch {
	case !rested:
		return err
	case len(d.baselines) == 0:
		return fmt.Errorf("%w for %s, and the operator does no more; last seen: %s%s%s",
			harness.ErrUnmet, want, seen, say("; ", d.pendingWork(d.controlled), ""), d.refused())
	}
	d.gaveUp = true
	d.world.Record(laneUser, unmetWait{For: want, Seen: seen})
	return nil
}

// An attempt does what a task is for, if that can be done yet.
type attempt func(context.Context) (seen string, ok bool)

// keepTrying reports whether the operator came to rest first.
func (d *driver) keepTrying(ctx context.Context, want string, within time.Duration, try attempt) (seen string, rested bool, err error) {
	s := d.newStillness()
	var met, heldUp, final bool
	err = d.world.Await(ctx, want, longestWait, func(ctx context.Context) (string, bool) {
		if heldUp = faults.Outage(d.world); heldUp {
			return "", true
		}
		// The round comes first, so that what the try sees is no older than the stillness.
		s.round(ctx)
		if seen, met = try(ctx); met {
			return seen, true
		}
		need, due := s.proof(), s.waited() >= within
		if d.gaveUp {
			need = s.rest()
		}
		heldUp, final = s.heldUp(), due && !s.hindered() && s.isFinal(need)
		s.hurried = s.hurried || !due
		return seen, heldUp || final || s.crashLooping() || due && s.waited() >= s.limit()
	})
	switch {
	case err != nil || met:
	case heldUp:
		err = errHeldUp
	case s.crashLooping():
		err = s.crashLoop(want)
	case !final:
		err = fmt.Errorf("%w %s for %s; last seen: %s; %s%s", harness.ErrUnmet, s.limit().Round(time.Second), want, seen, s, d.refused())
	default:
		rested = true
	}
	return seen, rested, err
}

// A write makes one edit. It returns the object that it was about, where it has the whole of it.
type write func(context.Context, resourceClient) (*rawObject, error)

type (
	resourceClient = dynamic.ResourceInterface
	rawObject      = unstructured.Unstructured
)

// edit repeats a write until the API server takes it: the object or its kind may be the operator's to make.
func (d *driver) edit(ctx context.Context, verb string, ref Ref, version string, write write) error {
	return d.enqueue(ctx, task{isEdit: true, run: func(ctx context.Context) error {
		// Only a fault may hide a state from the operator, or runs with none would differ by chance.
		if p, err := d.kinds.locate(ctx, ref, version); err == nil && d.unawaited[p.id()] {
			if err := d.awaitCalm(ctx); err != nil {
				return err
			}
		}
		var refused error
		err := d.pursue(ctx, fmt.Sprintf("the %s of %s", verb, ref.words()), 0, func(ctx context.Context) (string, bool) {
			var o *rawObject
			p, err := d.kinds.locate(ctx, ref, version)
			if err == nil {
				d.follow(p.resource, p.namespace)
				d.mirror.noteEdit()
				o, err = write(ctx, p.in(d.client))
			}
			switch {
			case err == nil:
				d.unawaited[p.id()] = true
				d.world.Record(laneUser, edit{Verb: verb, Object: p.id()})
				if o != nil {
					d.keepSample(p, o)
				}
			case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
				refused = fmt.Errorf("the API server refuses the %s of %s; correct the step: %s",
					verb, ref.words(), reason(p, err))
			default:
				return reason(p, err), false
			}
			return "", true
		})
		return errors.Join(err, refused)
	}})
}

// reason words an error about an object. The API server's own message may quote all of a Secret.
func reason(p place, err error) string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || p.id().Resource != "secrets" || apierrors.IsNotFound(err) {
		return err.Error()
	}
	text := cmp.Or(string(status.ErrStatus.Reason), http.StatusText(int(status.ErrStatus.Code)))
	if details := status.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			text += say(", at ", cause.Field, "")
		}
	}
	return text
}

// noteFinalizers keeps the finalizers that a manifest, or a part of one, names.
func (d *driver) noteFinalizers(o harness.Object) {
	d.finalizers = append(d.finalizers, (&rawObject{Object: o}).GetFinalizers()...)
}

func (d *driver) putByWorkload(finalizer string) bool {
	return slices.Contains(d.finalizers, finalizer)
}

func (d *driver) apply(ctx context.Context, s Apply) error {
	body, err := json.Marshal(s.Object)
	if err != nil {
		return err
	}
	// What is decoded afresh holds only the types that the client can copy.
	var manifest rawObject
	if err := manifest.UnmarshalJSON(body); err != nil {
		return err
	}
	d.noteFinalizers(manifest.Object)
	ref, version := appliedRef(s), manifest.GroupVersionKind().Version
	return d.edit(ctx, s.Verb(), ref, version, func(ctx context.Context, client resourceClient) (*rawObject, error) {
		old, err := client.Get(ctx, ref.Name, metav1.GetOptions{})
		if err == nil && old.GetDeletionTimestamp() != nil {
			return nil, errors.New("one of that name is still being deleted")
		} else if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		options := metav1.PatchOptions{FieldManager: fieldManager, Force: new(true), FieldValidation: metav1.FieldValidationStrict}
		_, err = client.Patch(ctx, ref.Name, types.ApplyPatchType, body, options)
		return &manifest, err
	})
}

func (d *driver) patch(ctx context.Context, s Patch) error {
	body, err := json.Marshal(s.Merge)
	if err != nil {
		return err
	}
	d.noteFinalizers(s.Merge)
	var subresources []string
	if s.Subresource != "" {
		subresources = []string{s.Subresource}
	}
	return d.edit(ctx, s.Verb(), s.Ref, "", func(ctx context.Context, client resourceClient) (*rawObject, error) {
		options := metav1.PatchOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
		patched, err := client.Patch(ctx, s.Name, types.MergePatchType, body, options, subresources...)
		if s.Subresource == "scale" {
			return nil, err
		}
		return patched, err
	})
}

func (d *driver) delete(ctx context.Context, s Delete) error {
	// A try that failed in any other way than by finding nothing may have taken effect.
	unsure, expected := false, s.Expect != ""
	return d.edit(ctx, s.Verb(), s.Ref, "", func(ctx context.Context, client resourceClient) (*rawObject, error) {
		// If there is none to read, the deletion says why.
		old, _ := client.Get(ctx, s.Name, metav1.GetOptions{})
		err := client.Delete(ctx, s.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
		if expected && (err == nil || byAWebhook(err)) {
			expected = false
			d.world.Record(laneUser, admissionOf(s.Ref, err))
		}
		if unsure && apierrors.IsNotFound(err) {
			return old, nil
		}
		unsure = !apierrors.IsNotFound(err)
		return old, err
	})
}

func (d *driver) await(ctx context.Context, s Await) error {
	return d.enqueue(ctx, task{run: func(ctx context.Context) error {
		clear(d.unawaited)
		return d.pursue(ctx, s.wanted(), s.Within, func(ctx context.Context) (string, bool) {
			p, err := d.kinds.locate(ctx, s.Ref, "")
			if err != nil {
				return err.Error(), false
			}
			o, err := p.in(d.client).Get(ctx, s.Name, metav1.GetOptions{})
			// In a run with faults, a stall may rightly have kept the object from ever being made.
			if s.Gone && apierrors.IsNotFound(err) && len(d.baselines) == 0 && d.mirror.neverSaw(p) {
				return "no object of that name has existed in this run", false
			} else if err != nil {
				return err.Error(), s.Gone && apierrors.IsNotFound(err)
			}
			seen, met := s.metBy(o)
			if met && s.Condition+s.Field != "" {
				d.confirmed = true
				d.mirror.noteUse()
			}
			return seen, met
		})
	}})
}

func (d *driver) settle(ctx context.Context, _ Settle) error {
	d.settles++
	number := d.settles
	return d.enqueue(ctx, task{run: func(ctx context.Context) error {
		clear(d.unawaited)
		return d.recordState(ctx, number)
	}})
}
