package consumers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/faults"
)

type driver struct {
	config
	world     harness.World
	kube      kubernetes.Interface
	consumers dynamic.NamespaceableResourceInterface
	observer  *observer
	prober    *prober
	election  *election
	// incumbent is the replica that await-new-leader waits to see replaced.
	incumbent string
}

func open(ctx context.Context, w harness.World) (harness.Driver, error) {
	c, err := readConfig(w.Timing, w.Setting)
	if err != nil {
		return nil, err
	}
	kube, err := kubernetes.NewForConfig(w.Cluster())
	if err != nil {
		return nil, err
	}
	untyped, err := dynamic.NewForConfig(w.Cluster())
	if err != nil {
		return nil, err
	}
	d := &driver{
		config: c, world: w, kube: kube, consumers: untyped.Resource(c.resource),
		election: &election{world: w, name: c.lease.Name},
	}
	if c.lease.Name != "" {
		d.election.leases = kube.CoordinationV1().Leases(c.lease.Namespace)
	}
	d.observer, err = newObserver(ctx, d)
	return d, err
}

// Begin waits until a controller leads and the gateway has something to go by.
func (d *driver) Begin(ctx context.Context) error {
	d.prober = newProber(d.world, d.protocol)
	want := fmt.Sprintf("a leader, and %d from the gateway for a key that nobody has", d.refusal)
	err := d.world.Await(ctx, want, d.deadline, func(ctx context.Context) (string, bool) {
		if _, err := d.election.beat(ctx); err != nil {
			return err.Error(), false
		}
		answers, err := d.prober.round(ctx)
		if err != nil {
			return err.Error(), false
		}
		return answers[0].String(), answers[0].Status == http.StatusUnauthorized
	})
	if err != nil {
		return cmp.Or(lacksAccess(d.world.History()), err)
	}
	d.incumbent = d.election.leader()
	d.world.Go(d.observer.follow)
	d.world.Go(d.prober.follow)
	return nil
}

// Audit makes no edit until it has recorded the view to be judged. It ends by gathering the cluster's events.
func (d *driver) Audit(ctx context.Context) error {
	last, err := d.awaitCalm(ctx)
	if err == nil {
		err = d.checkRecovery(ctx, last)
	}
	return cmp.Or(err, d.observer.recordEvents(ctx))
}

// Resolve implements harness.Resolver.
func (d *driver) Resolve(ctx context.Context, alias string) (string, error) {
	// With no API server to ask, the leader is whoever led last.
	if !faults.Outage(d.world) {
		err := d.world.Await(ctx, "a leader", d.deadline, func(ctx context.Context) (string, bool) {
			_, err := d.election.beat(ctx)
			return fmt.Sprint(err), err == nil
		})
		if err != nil {
			return "", err
		}
	}
	d.incumbent = d.election.leader()
	return d.election.node(alias)
}

func (d *driver) putConsumer(ctx context.Context, s PutConsumer) error {
	e, manifest, err := d.render(s)
	if err != nil {
		return err
	}
	d.prober.add(e.Credentials)
	client := d.consumers.Namespace(e.Consumer.Namespace)
	return d.write(ctx, e, func(ctx context.Context) error {
		object, err := client.Get(ctx, s.Name, metav1.GetOptions{})
		switch {
		case err == nil:
			fill(object, manifest, e, s.Finalizer && d.finalizers)
			object, err = client.Update(ctx, object, metav1.UpdateOptions{})
		case apierrors.IsNotFound(err):
			if err := d.ensureNamespace(ctx, e.Consumer.Namespace); err != nil {
				return err
			}
			object = &unstructured.Unstructured{Object: map[string]any{}}
			fill(object, manifest, e, s.Finalizer && d.finalizers)
			object, err = client.Create(ctx, object, metav1.CreateOptions{})
		}
		if err == nil {
			// The watch may miss it, and a tie can turn on its age.
			_, err = d.observer.see(object, true)
		}
		return err
	})
}

func (d *driver) ensureNamespace(ctx context.Context, name string) error {
	if name == defaultNamespace {
		return nil
	}
	_, err := d.kube.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (d *driver) deleteConsumer(ctx context.Context, s DeleteConsumer) error {
	e := edit{Consumer: refTo(s.Namespace, s.Name), Delete: true}
	return d.write(ctx, e, func(ctx context.Context) error {
		err := d.consumers.Namespace(e.Consumer.Namespace).Delete(ctx, s.Name, metav1.DeleteOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
}

// apply refuses a consumer, since the invariants must know of every edit to one.
func (d *driver) apply(ctx context.Context, s step.Apply) error {
	if s.Object["kind"] == d.kind {
		return fmt.Errorf("a %s cannot be applied; write put-consumer", d.kind)
	}
	if about, ok := s.Object["involvedObject"].(map[string]any); ok && about["kind"] == nil {
		s.Object, about = maps.Clone(s.Object), maps.Clone(about)
		about["apiVersion"], about["kind"] = d.resource.GroupVersion().String(), d.kind
		s.Object["involvedObject"] = about
	}
	return d.world.Do(ctx, s)
}

// write repeats an edit until it lands, since it can lose to a write of the
// status or meet an API server that has only just come back.
func (d *driver) write(ctx context.Context, e edit, send func(context.Context) error) error {
	e.Failed = faults.Outage(d.world)
	d.world.Record(laneUser, e)
	if e.Failed {
		return nil
	}
	var last error
	err := d.world.Await(ctx, "the API server to take the edit", d.deadline, func(ctx context.Context) (string, bool) {
		last = send(ctx)
		return fmt.Sprint(last), last == nil || apierrors.IsInvalid(last) || apierrors.IsBadRequest(last)
	})
	if err == nil && last != nil {
		return fmt.Errorf("the API server refuses the %s; make the setting object and the target's CRD agree: %w", d.kind, last)
	}
	return err
}
