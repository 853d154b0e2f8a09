package operator

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aftershock/aftershock/harness"
)

// A sight is what one look at the operator and the cluster shows.
type sight struct {
	at time.Duration
	counts
	// changes and news are the mirror's.
	changes, news int
	failedFor     time.Duration
	// working is set once the operator watches or polls.
	working bool
	// busy is set if some program is at work, or would be if it had a processor.
	busy bool
	// leases are the activity's.
	leases map[string]heldLease

	// busiest is the named object written most in this wait, and recent the same among all that are still being written.
	busiest, recent restless
	// exiting is a node that keeps exiting, and exitingFor how long it has.
	exiting    string
	exitingFor time.Duration

	// absence is why the operator may not have seen all that there is to do.
	absence string
	// pending is work of the cluster's own that is not done, and controlled whether it has the controllers for it.
	pending    string
	controlled bool
	// trouble is a failure of the suite's own, during which nothing may be held against the operator.
	trouble error
}

func (s *stillness) look(ctx context.Context) (v sight) {
	d := s.d
	ping := d.kinds.discovery.RESTClient().Get().AbsPath("/livez/ping")
	v.trouble = errors.Join(d.tend(ctx), d.readLease(ctx), ping.Do(ctx).Error())
	for _, n := range d.world.Nodes(everyRole) {
		if s.outlasts(n.Name()) {
			continue
		}
		processes, err := n.Processes(ctx)
		if err != nil || !n.Running() {
			v.absence = n.Name() + " is not running"
		}
		v.busy = v.busy || v.absence != "" || slices.ContainsFunc(processes, func(p harness.Process) bool { return p.Busy })
	}
	v.at = d.world.Now()
	v.changes, v.news = d.mirror.counts()
	v.pending, v.controlled = d.pendingWork(d.controlled), d.controlled

	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.activity
	v.counts, v.failedFor, v.working = a.counts, a.failedFor, a.polls || len(a.watches.ever) > 0
	v.busiest, v.recent = s.weigh(a.writes, v.at)
	v.leases = maps.Clone(a.leases)
	// A program that has ended by itself is not trusted until it has run for twice as long.
	unproven := func(r *replica) bool { return r.lived > 0 && v.at-r.started < min(2*r.lived, s.rest())+s.calm }
	if v.exiting = a.replicas.find(func(r *replica) bool { return unproven(r) && r.exitingFor() > 0 }); v.exiting != "" {
		v.exitingFor = a.replicas[v.exiting].exitingFor()
	}
	v.absence = cmp.Or(v.absence,
		say("", a.replicas.find(unproven), " has only just been started again"),
		say("", a.replicas.find((*replica).silent), " has made no request since it started"),
		say("", a.unled(), " has not taken its lease again"),
		say("it has not gone back to watching ", a.watches.missing(), ""))
	return v
}

// say makes a sentence about a subject, if there is one.
func say(before, subject, after string) string {
	if subject == "" {
		return ""
	}
	return before + subject + after
}

func (s *stillness) weigh(writes map[id]tally, now time.Duration) (busiest, recent restless) {
	for o, t := range writes {
		r := restless{Object: o, Writes: t.count - s.earlier[o].count, Since: s.began}
		// Creates that leave the name to the API server all count as one object, and a large workload makes many.
		if r.Writes > busiest.Writes && o.Name != "" {
			busiest = r
		}
		if r.Writes > recent.Writes && now-t.last <= readingCalms*s.calm {
			recent = r
		}
	}
	return busiest, recent
}

// readLease learns how long the leases last, one at a time.
func (d *driver) readLease(ctx context.Context) error {
	d.mu.Lock()
	var o id
	for _, held := range d.activity.leases {
		if d.terms[held.object] == 0 {
			o = held.object
		}
	}
	d.mu.Unlock()
	if o.Name == "" {
		return nil
	}
	client := d.client.Resource(coordinationv1.SchemeGroupVersion.WithResource("leases")).Namespace(o.Namespace)
	lease, err := client.Get(ctx, o.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	seconds, _, _ := unstructured.NestedInt64(lease.Object, "spec", "leaseDurationSeconds")
	d.terms[o] = time.Duration(seconds) * time.Second
	d.lease = max(d.lease, d.terms[o])
	return nil
}
