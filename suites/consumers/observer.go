package consumers

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/internal/follow"
)

// An observer records what the cluster says about consumers.
type observer struct {
	world     harness.World
	kube      kubernetes.Interface
	consumers dynamic.NamespaceableResourceInterface
	protocol  *protocol
	// earlier holds the events that an earlier run or the cluster's start left.
	earlier map[types.UID]bool

	mu   sync.Mutex
	last map[types.UID]sighting
}

type sighting struct {
	version  uint64
	consumer consumer
}

func newObserver(ctx context.Context, d *driver) (*observer, error) {
	o := &observer{
		world: d.world, kube: d.kube, consumers: d.consumers, protocol: d.protocol,
		earlier: map[types.UID]bool{}, last: map[types.UID]sighting{},
	}
	events, err := d.kube.CoreV1().Events("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing events: %w", err)
	}
	for _, e := range events.Items {
		o.earlier[e.UID] = true
	}
	return o, nil
}

// follow records even a status that is soon replaced.
func (o *observer) follow(ctx context.Context) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	see := func(object *unstructured.Unstructured, gone bool) {
		if gone || err != nil {
			return
		}
		if _, err = o.see(object, true); err != nil {
			stop()
		}
	}
	follow.Follower{Source: o.consumers, Changed: see, Listed: func(list *unstructured.UnstructuredList) {
		for i := range list.Items {
			see(&list.Items[i], false)
		}
	}}.Run(ctx)
	return err
}

// list returns the consumers that are not terminating, by namespace and name.
func (o *observer) list(ctx context.Context) ([]consumer, error) {
	list, err := o.consumers.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing consumers: %w", err)
	}
	var consumers []consumer
	for i := range list.Items {
		c, err := o.see(&list.Items[i], false)
		if err != nil {
			return nil, err
		}
		if !c.Terminating && len(c.Credentials) > 0 {
			consumers = append(consumers, c)
		}
	}
	return consumers, nil
}

// see records a consumer that has changed. A watch can lag behind a list, and
// what it then brings is not recorded as if it were news.
func (o *observer) see(object *unstructured.Unstructured, watched bool) (consumer, error) {
	c, err := o.protocol.read(object)
	if err != nil {
		return c, err
	}
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	o.mu.Lock()
	defer o.mu.Unlock()
	last := o.last[object.GetUID()]
	if watched && version < last.version {
		return c, nil
	}
	if c.Ref.Name == "" && last.consumer.Ref.Name != "" {
		return c, fmt.Errorf("%s lost the annotation %s, by which the suite reads it; the controller must keep that",
			last.consumer.Ref, editAnnotation)
	}
	if !c.equal(last.consumer) {
		o.world.Record(laneCluster, c)
	}
	o.last[object.GetUID()] = sighting{version, c}
	return c, nil
}

func (o *observer) recordEvents(ctx context.Context) error {
	events, err := o.kube.CoreV1().Events("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing events: %w", err)
	}
	for _, e := range events.Items {
		if !o.earlier[e.UID] {
			o.world.Record(laneCluster, notice{Object: e.InvolvedObject.Kind + " " + e.InvolvedObject.Name, Reason: e.Reason, Text: e.Message})
		}
	}
	return nil
}
