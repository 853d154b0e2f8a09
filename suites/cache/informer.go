package cache

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// An informer is client-go's reflector and store, behind the cache, with all that it is sent recorded.
// Only its back-off differs from a stock informer's, which would grow to a minute.
type informer struct {
	toolscache.Store
	request
	driver *driver
	how    Watch
	client dynamic.ResourceInterface
	synced atomic.Bool
	// watching is set once the cache has accepted a watch, until the next list.
	watching atomic.Bool
	// heard is the version in its last watch event.
	heard atomic.Uint64
	// stop ends it before the run does.
	stop func()
}

func (d *driver) startInformer(how Watch, q request) (*informer, error) {
	client, err := dynamic.NewForConfigAndClient(&rest.Config{Host: origin, QPS: -1}, d.clientFor(q))
	if err != nil {
		return nil, err
	}
	inf := &informer{
		Store:   toolscache.NewStore(toolscache.MetaNamespaceKeyFunc),
		request: q, driver: d, how: how, client: resourceOf(client, q.Resource, q.namespace()),
	}
	source := &toolscache.ListWatch{ListWithContextFunc: inf.list, WatchFuncWithContext: inf.watch}
	silent := klog.Logger{} // Its complaints about outages are in the history already.
	reflector := toolscache.NewReflectorWithOptions(
		toolscache.ToListWatcherWithWatchListSemantics(source, inf), &unstructured.Unstructured{}, inf,
		toolscache.ReflectorOptions{Logger: &silent, Backoff: &wait.Backoff{Duration: 200 * time.Millisecond}},
	)
	life, stop := context.WithCancel(context.Background())
	inf.stop = stop
	d.world.Go(func(ctx context.Context) error {
		defer context.AfterFunc(ctx, stop)()
		reflector.RunWithContext(klog.NewContext(life, silent))
		return nil
	})
	return inf, nil
}

// IsWatchListSemanticsUnSupported is how a reflector is told not to stream its list.
func (inf *informer) IsWatchListSemanticsUnSupported() bool { return !inf.how.Streaming }

// Replace is called by the reflector with each whole list.
func (inf *informer) Replace(items []any, version string) error {
	defer inf.synced.Store(true)
	return inf.Store.Replace(items, version)
}

// differenceFrom compares the informer with all the objects of its resource.
func (inf *informer) differenceFrom(all []object) string {
	if !inf.synced.Load() {
		return "has not synced"
	}
	var have []object
	for _, item := range inf.List() {
		have = append(have, inf.reduce(item.(*unstructured.Unstructured)))
	}
	return difference(have, inf.pick(all))
}

func (inf *informer) narrow(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector, options.FieldSelector = inf.Labels, inf.fieldSelector()
	return options
}

func (inf *informer) beginList() reply {
	e := inf.driver.world.Record(inf.Client, listing{inf.scope})
	return reply{Scope: inf.scope, Verb: verbList, Informer: true, Began: e.At}
}

func (inf *informer) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	r := inf.beginList()
	inf.watching.Store(false)
	if inf.how.From != "" { // It starts from nothing, and the watch sends the state.
		empty := &unstructured.UnstructuredList{}
		empty.SetResourceVersion(map[string]string{matchAny: "0"}[inf.how.From])
		return empty, nil
	}
	options.Limit = 0 // One reply is then one whole list.
	list, err := inf.client.List(ctx, inf.narrow(options))
	if err == nil {
		r.Status, r.Version = http.StatusOK, parseVersion(list.GetResourceVersion())
		for i := range list.Items {
			r.Objects = append(r.Objects, inf.reduce(&list.Items[i]))
		}
	} else {
		r.Error = err.Error()
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
			r.Status = int(status.Status().Code)
		}
	}
	inf.driver.recordReply(r)
	return list, err
}

func (inf *informer) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if inf.how.From != "" && inf.watching.Load() {
		return nil, apierrors.NewResourceExpired("a state that came in no order gives no version to resume from")
	}
	if inf.how.Timeout > 0 {
		options.TimeoutSeconds = new(int64(inf.how.Timeout / time.Second))
	}
	tap := &tap{informer: inf, opened: inf.driver.world.Now(), after: parseVersion(options.ResourceVersion)}
	if options.SendInitialEvents != nil && *options.SendInitialEvents {
		tap.streamed = new(inf.beginList())
		tap.streamed.Streamed, tap.after = true, 0
	}
	source, err := inf.client.Watch(ctx, inf.narrow(options))
	if err != nil {
		return nil, err
	}
	inf.watching.Store(true)
	events := make(chan watch.Event)
	out := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer source.Stop()
		for {
			select {
			case <-out.StopChan():
				return
			case e, open := <-source.ResultChan():
				if !open {
					return
				}
				tap.record(e)
				select {
				case <-out.StopChan():
					return
				case events <- e:
				}
			}
		}
	}()
	return out, nil
}

// A tap records the events of one watch.
type tap struct {
	*informer
	opened time.Duration
	after  uint64 // As in an event.
	// streamed is the list that the watch begins with, until its end has come.
	streamed *reply
}

func (t *tap) record(e watch.Event) {
	u, ok := e.Object.(*unstructured.Unstructured)
	if !ok || e.Type == watch.Error {
		return
	}
	o := t.reduce(u)
	if e.Type == watch.Bookmark {
		if t.streamed != nil && u.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true" {
			t.streamed.Status, t.streamed.Version = http.StatusOK, o.Version
			t.driver.recordReply(*t.streamed)
			t.streamed, t.after = nil, o.Version
		}
		return
	}
	t.driver.world.Record(t.Client, event{
		Scope: t.named(o.Name), Type: string(e.Type), Object: o, Watch: t.scope, Opened: t.opened, After: t.after,
	})
	if t.after != 0 {
		t.after = o.Version
	}
	t.driver.noteDelivery(t.scope, o)
	t.heard.Store(o.Version)
	if t.streamed != nil && e.Type == watch.Added {
		t.streamed.Objects = append(t.streamed.Objects, o)
	}
}
