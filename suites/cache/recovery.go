package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

// witness is the name of the audit's own object, on which the cache shows what it can do.
const witness = "aftershock-witness"

// The cache's work, as a history.Recovery names it.
const (
	comeOnline    = "come back online"
	relayReads    = "relay reads"
	deliverEvents = "deliver watch events"
)

// errNotRecovered ends the audit once the history says what the cache no longer does.
var errNotRecovered = errors.New("the cache has not recovered")

// recordRecovery blames the cache only for work that it had done before some fault.
func (d *driver) recordRecovery(work, failure string, didBefore bool) error {
	if failure != "" && !didBefore {
		return fmt.Errorf("the cache does not %s, and was not seen to before a fault: %s", work, failure)
	}
	d.world.Record(role, history.Recovery{Work: work, Failure: failure})
	if failure != "" {
		return errNotRecovered
	}
	return nil
}

// comesBack waits for the healed cache to be online, as it was before the first step.
func (d *driver) comesBack(ctx context.Context) error {
	want := d.probe.wanted("online", d.probe.online)
	failure, err := d.expect(ctx, want, d.world.Timing("notice"), func(ctx context.Context) (string, bool) {
		return d.probeAnswers(ctx, d.probe.online)
	})
	if err != nil {
		return err
	}
	return d.recordRecovery(comeOnline, failure, true)
}

// servesAfterScenario tries first on a resource that the scenario left alone, where no write can mend what it broke.
func (d *driver) servesAfterScenario(ctx context.Context) error {
	if lastBite(d.world.History()) == 0 {
		return nil
	}
	for _, resource := range basicResources {
		if slices.ContainsFunc(d.asked, func(s scope) bool { return s.Resource == resource }) {
			continue
		}
		spare := scope{Client: d.firstAsked().Client, Resource: resource, Name: witness}
		moment := d.world.Timing("answer")
		failure, err := d.relaysRead(ctx, spare, verbGet, moment)
		if failure == "" && err == nil {
			failure, err = d.deliversEvent(ctx, spare, moment)
		}
		if failure == "" && err == nil {
			return errors.Join(d.recordRecovery(relayReads, "", true), d.recordRecovery(deliverEvents, "", true))
		}
		break
	}
	return d.serves(ctx)
}

// serves records whether the cache relays reads and delivers watch events.
func (d *driver) serves(ctx context.Context) error {
	one, h := d.firstAsked().named(witness), d.world.History()
	faulted, replies := lastBite(h), history.All[reply](h)
	did := func(verb string) bool {
		return slices.ContainsFunc(replies, func(e history.Entry[reply]) bool {
			resource := e.Value.Scope.Resource
			alike := resource == one.Resource || !slices.Contains(basicResources, resource)
			return e.At < faulted && e.Value.ok() && e.Value.Verb == verb && alike
		})
	}
	verb := verbList
	if did(verbGet) {
		verb = verbGet
	}
	failure, err := d.relaysRead(ctx, d.unwatched(one), verb, d.world.Timing("notice"))
	if err != nil {
		return err
	}
	if err := d.recordRecovery(relayReads, failure, did(verb)); err != nil {
		return err
	}
	if failure, err = d.deliversEvent(ctx, one, d.world.Timing("notice")); err != nil {
		return err
	}
	events := history.All[event](h)
	return d.recordRecovery(deliverEvents, failure, len(events) > 0 && events[0].At < faulted)
}

// unwatched turns to a client with no informer of the resource, whose events would fill the cache with the answer.
func (d *driver) unwatched(one scope) scope {
	for _, client := range []string{one.Client, defaultClient, secondClient} {
		other := one
		other.Client = client
		watches := func(inf *informer) bool { return inf.view() == other.view() && inf.spans(other.Name) }
		if !slices.ContainsFunc(d.informers, watches) {
			return other
		}
	}
	return one
}

// lastBite returns when the last fault that bit began, or 0.
func lastBite(h *history.History) (at time.Duration) {
	for _, fault := range h.Faults() {
		if fault.Bit {
			at = max(at, fault.From)
		}
	}
	return at
}

// changeWitness gives the witness a version that the cache has never seen.
func (d *driver) changeWitness(ctx context.Context, resource string) error {
	if _, exists := d.followers[resource].latest(witness); exists {
		return d.update(ctx, Update{Resource: resource, Name: witness})
	}
	return d.create(ctx, Create{Resource: resource, Name: witness})
}

func (d *driver) relaysRead(
	ctx context.Context, one scope, verb string, within time.Duration,
) (failure string, err error) {
	if err := d.changeWitness(ctx, one.Resource); err != nil {
		return "", err
	}
	want, _ := d.followers[one.Resource].latest(witness)
	return d.expect(ctx, fmt.Sprintf("a %s to give a new object", verb), within, func(ctx context.Context) (string, bool) {
		var r reply
		if verb == verbGet {
			r = d.fetchObject(ctx, plain(one))
		} else {
			r = d.fetchList(ctx, plain(one))
		}
		served, _ := r.find(witness)
		return r.String(), served.Version >= want.Version
	})
}

// deliversEvent waits until the latest version of the witness has come in a watch event.
func (d *driver) deliversEvent(ctx context.Context, one scope, within time.Duration) (failure string, err error) {
	inf, err := d.startInformer(Watch{}, plain(one))
	if err != nil {
		return "", err
	}
	defer inf.stop()
	return d.expect(ctx, "a change to reach a new informer", within, func(ctx context.Context) (string, bool) {
		latest, _ := d.followers[one.Resource].latest(witness)
		if inf.heard.Load() >= latest.Version {
			return "", true
		}
		if difference := inf.differenceFrom([]object{latest}); difference != "" {
			return "that it " + difference, false
		}
		if err := d.changeWitness(ctx, one.Resource); err != nil {
			return err.Error(), false
		}
		return "that it learns of changes only by listing", false
	})
}
