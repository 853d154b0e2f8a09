// Package follow is how a suite learns of every version of a resource.
package follow

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/aftershock/aftershock/harness/step"
)

const relistPeriod = 100 * time.Millisecond

// A Source is a resource, as a dynamic client gives it.
type Source interface {
	List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// A Follower is client-go's reflector, but for one thing: when its watch breaks it lists the present again, because a
// watch that is resumed cannot tell that etcd has been restored. What came and went in that gap is not seen.
type Follower struct {
	Source Source
	// From, if set, is the version of the first list, so that the past since then is replayed.
	From string
	// Listed is given all the objects at a version, and Changed each change after that. The calls never overlap.
	Listed  func(list *unstructured.UnstructuredList)
	Changed func(object *unstructured.Unstructured, gone bool)
	// Broke, if set, is called when a list has failed or a watch has ended.
	Broke func()
}

// Run follows until the context ends. It reports no error: those who wait for it to catch up meet the same ones.
func (f Follower) Run(ctx context.Context) {
	silent := klog.Logger{}
	r := &reflected{Follower: f}
	reflector := cache.NewReflectorWithOptions(r, &unstructured.Unstructured{}, r, cache.ReflectorOptions{Logger: &silent})
	wait.UntilWithContext(klog.NewContext(ctx, silent), func(ctx context.Context) {
		if _ = reflector.ListAndWatchWithContext(ctx); f.Broke != nil {
			f.Broke()
		}
	}, relistPeriod)
}

// reflected is both the source and the store of a reflector.
type reflected struct {
	Follower
	// ListerWatcher is nil, as the reflector prefers the methods that take a context.
	cache.ListerWatcher
	watched bool
}

func (r *reflected) IsWatchListSemanticsUnSupported() bool { return true }

func (r *reflected) ListWithContext(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	var options metav1.ListOptions
	if r.From != "" {
		options.ResourceVersion, options.ResourceVersionMatch, r.From = r.From, metav1.ResourceVersionMatchExact, ""
	}
	return r.Source.List(ctx, options)
}

// WatchWithContext opens one watch for each list, which no skip of time ends.
func (r *reflected) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if r.watched {
		return nil, errors.New("the watch has ended")
	}
	r.watched, options.TimeoutSeconds, options.AllowWatchBookmarks = true, new(int64(2*step.MaxClockMove.Seconds())), false
	w, err := r.Source.Watch(ctx, options)
	if err != nil {
		return nil, errors.New(err.Error()) // The reflector would back off from some kinds of error, for seconds.
	}
	return w, nil
}

func (r *reflected) Replace(items []any, version string) error {
	list := &unstructured.UnstructuredList{Items: make([]unstructured.Unstructured, len(items))}
	list.SetResourceVersion(version)
	for i, item := range items {
		list.Items[i] = *item.(*unstructured.Unstructured)
	}
	r.watched = false
	r.Listed(list)
	return nil
}

func (r *reflected) Add(o any) error    { return r.change(o, false) }
func (r *reflected) Update(o any) error { return r.change(o, false) }
func (r *reflected) Delete(o any) error { return r.change(o, true) }
func (r *reflected) Resync() error      { return nil }

func (r *reflected) change(o any, gone bool) error {
	r.Changed(o.(*unstructured.Unstructured), gone)
	return nil
}
