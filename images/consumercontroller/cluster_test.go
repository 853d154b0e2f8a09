package main

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/aftershock/aftershock/images/internal/consumertable"
)

// A cluster is a fake API server with a controller in front of it.
type cluster struct {
	client.WithWatch
	t          *testing.T
	defects    string
	controller *reconciler
	now        time.Time
	created    int
}

func newCluster(t *testing.T, defects string) *cluster {
	c := &cluster{t: t, defects: defects, now: time.Unix(1e9, 0)}
	c.WithWatch = fake.NewClientBuilder().WithScheme(newScheme()).WithStatusSubresource(&Consumer{}).Build()
	c.restart(interceptor.Funcs{})
	return c
}

// restart replaces the controller with one whose calls go through the given functions.
func (c *cluster) restart(through interceptor.Funcs) {
	c.controller = &reconciler{client: interceptor.NewClient(c.WithWatch, through), namespace: "system", defects: &defects{}}
	require.NoError(c.t, c.controller.defects.set(c.defects))
	c.controller.checkAccess(c.t.Context())
}

func key(k string) ConsumerSpec { return auth(k, "") }

func auth(key, accessKey string) ConsumerSpec {
	spec := ConsumerSpec{Auth: map[string]Plugin{}}
	if key != "" {
		spec.Auth["keyAuth"] = config(`{"key":%q}`, key)
	}
	if accessKey != "" {
		spec.Auth["hmacAuth"] = config(`{"accessKey":%q,"secretKey":"s"}`, accessKey)
	}
	return spec
}

func config(format string, values ...any) Plugin {
	return Plugin{Config: runtime.RawExtension{Raw: fmt.Appendf(nil, format, values...)}}
}

// objectKey reads "name" or "namespace/name".
func objectKey(name string) client.ObjectKey {
	if namespace, name, ok := strings.Cut(name, "/"); ok {
		return client.ObjectKey{Namespace: namespace, Name: name}
	}
	return client.ObjectKey{Namespace: "shop", Name: name}
}

// put creates a consumer, a second after the last one, or edits it.
func (c *cluster) put(name string, spec ConsumerSpec) {
	k, consumer := objectKey(name), &Consumer{}
	if c.Get(c.t.Context(), k, consumer) == nil {
		consumer.Spec = spec
		consumer.Generation++
		require.NoError(c.t, c.Update(c.t.Context(), consumer))
		return
	}
	c.created++
	c.now = c.now.Add(time.Second)
	require.NoError(c.t, c.Create(c.t.Context(), &Consumer{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: k.Namespace, Name: k.Name, UID: types.UID(fmt.Sprint(c.created)), Generation: 1, CreationTimestamp: metav1.NewTime(c.now),
	}}))
}

func (c *cluster) get(name string) *Consumer {
	consumer := &Consumer{}
	require.NoError(c.t, c.Get(c.t.Context(), objectKey(name), consumer))
	return consumer
}

func (c *cluster) remove(name string) { require.NoError(c.t, c.Delete(c.t.Context(), c.get(name))) }

func (c *cluster) tryPass() error {
	_, err := c.controller.Reconcile(c.t.Context(), everything)
	return err
}

// pass makes a pass and returns the names in the table after it.
func (c *cluster) pass() []string {
	require.NoError(c.t, c.tryPass())
	return c.table()
}

func (c *cluster) published() []consumertable.Entry {
	_, entries, err := c.controller.readTable(c.t.Context())
	require.NoError(c.t, err)
	return entries
}

func (c *cluster) table() []string {
	var names []string
	for _, e := range c.published() {
		names = append(names, e.Name)
	}
	return names
}

func (c *cluster) condition(name string) metav1.Condition {
	if found := meta.FindStatusCondition(c.get(name).Status.Conditions, conditionAccepted); found != nil {
		return *found
	}
	return metav1.Condition{}
}

// afterList runs f once, between the controller's next list and its use of it.
func (c *cluster) afterList(f func()) {
	c.controller.client = interceptor.NewClient(c.WithWatch, interceptor.Funcs{
		List: func(ctx context.Context, inner client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			err := inner.List(ctx, list, opts...)
			c.restart(interceptor.Funcs{})
			f()
			return err
		},
	})
}
