package operator

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// tendPeriod is how soon the stand-ins answer a change while no step of the workload waits.
const tendPeriod = 50 * time.Millisecond

type driver struct {
	pace
	world     harness.World
	client    dynamic.Interface
	kinds     *kinds
	mirror    *mirror
	journal   *journal
	baselines []history.Entry[baseline]
	// controlled is set for a cluster that has controllers and a kubelet of its own.
	controlled bool

	// tending guards standIns, and mu activity.
	tending, mu sync.Mutex
	standIns    *standIns
	activity    *activity

	// undisturbed is the time since the last upset, over all waits.
	undisturbed spell

	// backlog holds the steps of the workload that a fault has held up.
	backlog []task
	settles int
	// missedEdit is why an edit that the baselines made was given up.
	missedEdit error
	// unawaited holds the objects that have been edited since the last wait.
	unawaited map[id]bool
	// confirmed is set once an await of a status has been met, and gaveUp once one has been held against the operator.
	confirmed, gaveUp bool
	samples           []sample
	// terms holds how long each lease lasts, and unbeaten the time that has been skipped since each role's last beat.
	terms    map[id]time.Duration
	unbeaten map[string]spell
	// finalizers are those that the workload's edits name.
	finalizers []string
}

func open(ctx context.Context, w harness.World) (harness.Driver, error) {
	c, _, err := readConfig(w.Timing, w.Setting)
	if err != nil {
		return nil, err
	}
	d := &driver{
		pace: pace{config: c}, world: w, unawaited: map[id]bool{}, kinds: &kinds{},
		terms: map[id]time.Duration{}, unbeaten: map[string]spell{},
	}
	d.baselines = history.All[baseline](w.History())
	d.pause = longestPause(d.baselines)
	if len(c.masks) > 0 {
		w.Record(laneUser, masking(w.Setting("mask")))
	}
	if d.client, err = dynamic.NewForConfig(w.Cluster()); err != nil {
		return nil, err
	}
	if d.kinds.discovery, err = discovery.NewDiscoveryClientForConfig(w.Cluster()); err != nil {
		return nil, err
	}
	if err := d.kinds.discover(ctx); err != nil {
		return nil, err
	}
	namespaces, err := d.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	d.activity = newActivity(c.masks)
	d.mirror = &mirror{
		world: w, client: d.client, masks: c.masks, origin: namespaces.GetResourceVersion(),
		resources: map[schema.GroupResource]*followed{}, generated: map[string]string{}, seen: map[id]bool{},
		changed: map[id]time.Duration{}, secrets: map[id]map[string]*secretValue{},
	}
	d.journal = newJournal(w, d.client, d.kinds, d.mirror.origin)
	return d, d.chooseStandIns(ctx)
}

// chooseStandIns leaves pods, workloads and namespaces to a cluster that has controllers of its own. The
// collector runs beside the real one, which takes up to 30 s to learn of a new kind.
func (d *driver) chooseStandIns(ctx context.Context) error {
	d.standIns = &standIns{
		collector: d.collector, pods: d.pods, workloads: d.workloads, namespaces: true,
		client: d.client, kinds: d.kinds, mirror: d.mirror, handled: map[types.UID]string{},
		remaining: map[types.UID][]schema.GroupVersionResource{},
	}
	accounts := d.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"}).Namespace(metav1.NamespaceSystem)
	_, err := accounts.Get(ctx, "service-account-controller", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	d.controlled, d.standIns.pods, d.standIns.workloads, d.standIns.namespaces = true, false, false, false
	return err
}

// Begin waits until the operator has started its work, so that a step's count of requests starts at the same place in every run.
func (d *driver) Begin(ctx context.Context) error {
	d.world.Go(func(ctx context.Context) error {
		// A wait for quiet meets any error itself.
		wait.UntilWithContext(ctx, func(ctx context.Context) { _ = d.tend(ctx) }, tendPeriod)
		return nil
	})
	s := d.newStillness()
	err := d.world.Await(ctx, "the operator to start work", d.deadline, func(ctx context.Context) (string, bool) {
		if s.round(ctx); s.served == 0 {
			return "the API server has served it no request; see its log" + d.refused(), s.crashLooping()
		}
		return s.String(), s.restless() || s.crashLooping() || s.working && s.isCalm() || s.isFinal(s.patience)
	})
	switch {
	case s.crashLooping():
		return fmt.Errorf("%s keeps exiting at its start; see its log%s", s.exiting, d.refused())
	case errors.Is(err, harness.ErrUnmet) && s.served > 0:
		return nil
	default:
		return err
	}
}

// refused names the requests that the API server has denied, to follow the message of an error.
func (d *driver) refused() string {
	if len(d.baselines) > 0 {
		return ""
	}
	return say("; ", inList(refusals(d.world.History())), "")
}

// Audit carries out what a fault held up of the workload, records the state once quiet, and sees
// whether the operator still works.
func (d *driver) Audit(ctx context.Context) error {
	if err := d.drain(ctx); errors.Is(err, harness.ErrUnmet) {
		d.world.Record(laneUser, history.Problem{Cause: err.Error(), Unmet: true})
	} else if err != nil {
		return err
	}
	err := d.recordState(ctx, 0)
	if err == nil {
		err = d.examine(ctx)
	}
	if loop, ok := errors.AsType[crashLoop](err); ok && len(d.baselines) > 0 {
		d.world.Record(loop.node, history.Recovery{Work: workStaysUp, Failure: loop.Error()})
		return nil
	} else if errors.Is(err, harness.ErrUnmet) {
		return fmt.Errorf("%w%s", err, d.refused())
	}
	return err
}

// examine follows the last state, with what a baseline must show or what a run with faults must match.
func (d *driver) examine(ctx context.Context) error {
	h := d.world.History()
	if len(d.baselines) == 0 {
		if cause := untested(h, d.config, d.confirmed); cause != "" {
			return errors.New(cause)
		}
	}
	if states := history.All[state](h); states[len(states)-1].Value.Restless != nil {
		return nil
	}
	if err := d.recordAged(ctx); err != nil {
		return err
	}
	d.journal.close()
	if len(d.baselines) == 0 {
		return d.learnAnswer(ctx)
	}
	return d.checkRecovery(ctx)
}

// Resolve implements harness.Resolver. The leader is whoever last renewed a lease, or else wrote.
func (d *driver) Resolve(context.Context, string) (string, error) {
	d.catchUp()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.activity.leader == "" {
		return d.world.Nodes(roleOperator)[0].Name(), nil
	}
	return d.activity.leader, nil
}

// catchUp reads the link's record, and follows what the operator has written.
func (d *driver) catchUp() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, q := range d.activity.catchUp(d.world.History()) {
		d.follow(resourceOf(q), q.Namespace)
	}
}

// follow has a resource compared and recorded, once it is written in a namespace.
func (d *driver) follow(resource schema.GroupVersionResource, namespace string) {
	d.mirror.follow(resource, namespace)
	d.journal.follow(resource.GroupResource().String(), maxUnread)
}

func (d *driver) tend(ctx context.Context) error {
	d.catchUp()
	d.tending.Lock()
	defer d.tending.Unlock()
	ctx, cancel := context.WithTimeout(ctx, d.deadline)
	defer cancel()
	return d.standIns.act(ctx)
}
