package cluster_test

import (
	"context"
	"crypto/rand"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/cluster/kind"
	"github.com/aftershock/aftershock/harness/internal/cluster/lite"
	"github.com/aftershock/aftershock/harness/internal/dockertest"
	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/image"
)

type starter func(context.Context, *engine.Engine, *image.Store) (cluster.Cluster, error)

func startLite(ctx context.Context, e *engine.Engine, store *image.Store) (cluster.Cluster, error) {
	images, err := lite.Prepare(ctx, store)
	if err != nil {
		return nil, err
	}
	return lite.Start(ctx, e, images)
}

// rig is a pool of one real cluster.
type rig struct {
	*cluster.Pool
	engine *engine.Engine
	starts int
}

func newRig(t testing.TB, start starter) *rig {
	t.Helper()
	e, store := dockertest.Connect(t)
	r := &rig{engine: e}
	r.Pool = cluster.NewPool(1, 1, func(ctx context.Context) (cluster.Cluster, error) {
		r.starts++
		return start(ctx, e, store)
	})
	t.Cleanup(func() {
		assert.NoError(t, r.Close(context.Background()))
		dockertest.AssertNothingLeft(t, e)
	})
	return r
}

func (r *rig) acquire(t testing.TB, objects []*unstructured.Unstructured) *cluster.Lease {
	t.Helper()
	lease, err := r.Acquire(t.Context(), objects)
	require.NoError(t, err)
	return lease
}

func parse(t testing.TB, text string) (objects []*unstructured.Unstructured) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &objects))
	return objects
}

func load(t testing.TB, name string) []*unstructured.Unstructured {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return parse(t, string(text))
}

func clientFor(access cluster.Access, object *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return dynamic.NewForConfigOrDie(access.Admin).Resource(resource).Namespace(object.GetNamespace())
}

func fetch(t *testing.T, access cluster.Access, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return clientFor(access, object).Get(t.Context(), object.GetName(), metav1.GetOptions{})
}

func createAll(t testing.TB, access cluster.Access, objects []*unstructured.Unstructured) {
	t.Helper()
	for _, object := range objects {
		_, err := clientFor(access, object).Create(t.Context(), object, metav1.CreateOptions{})
		require.NoError(t, err, object.GetName())
	}
}

func assertGone(t *testing.T, access cluster.Access, objects []*unstructured.Unstructured) {
	t.Helper()
	for _, object := range objects {
		_, err := fetch(t, access, object)
		assert.True(t, apierrors.IsNotFound(err), "%s %s: %v", object.GetKind(), object.GetName(), err)
	}
}

// checkReset is what every kind of cluster must pass.
func checkReset(t *testing.T, r *rig) {
	ctx := t.Context()
	given, mess := load(t, "given.yaml"), load(t, "mess.yaml")
	removed, definition := given[:6], given[7]
	var firstDefinition string
	for range 2 {
		lease := r.acquire(t, given)
		access := lease.Access()
		admin := kubernetes.NewForConfigOrDie(access.Admin)

		token, err := admin.CoreV1().ServiceAccounts("shop").CreateToken(ctx, "clerk", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
		require.NoError(t, err)
		config := rest.AnonymousClientConfig(access.Admin)
		config.BearerToken = token.Status.Token
		clerk := kubernetes.NewForConfigOrDie(config).CoreV1()
		_, err = clerk.Pods("shop").List(ctx, metav1.ListOptions{})
		require.NoError(t, err)
		_, err = clerk.Secrets("shop").List(ctx, metav1.ListOptions{})
		require.True(t, apierrors.IsForbidden(err), err)

		kept, err := fetch(t, access, definition)
		require.NoError(t, err)
		if firstDefinition == "" {
			firstDefinition = string(kept.GetUID())
		}
		assert.EqualValues(t, firstDefinition, kept.GetUID())

		createAll(t, access, mess)
		require.NoError(t, admin.RbacV1().ClusterRoles().Delete(ctx, "system:heapster", metav1.DeleteOptions{}))
		lease.Release()
		lease = r.acquire(t, given[7:])

		assertGone(t, access, mess)
		assertGone(t, access, removed)
		_, err = admin.RbacV1().ClusterRoles().Get(ctx, "system:heapster", metav1.GetOptions{})
		require.NoError(t, err)
		namespace, err := admin.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{})
		require.NoError(t, err)
		assert.NotContains(t, namespace.Labels, "touched")
		lease.Release()
	}
	assert.Equal(t, load(t, "given.yaml"), given, "the caller's objects are not changed")

	lease := r.acquire(t, nil)
	assertGone(t, lease.Access(), given[7:])
	lease.Release()
	assert.Equal(t, 1, r.starts)
}

func TestPoolOfLite(t *testing.T) {
	r := newRig(t, startLite)
	require.Zero(t, r.starts)
	given := load(t, "given.yaml")

	t.Run("the next lease has nothing of the run", func(t *testing.T) { checkReset(t, r) })

	t.Run("a bad object is named and costs no cluster", func(t *testing.T) {
		for text, want := range map[string]string{
			`[{apiVersion: v1, kind: Wodget, metadata: {name: w}}]`:              `create Wodget "w": no matches for kind`,
			`[{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, dota: {}}]`: `unknown field "dota"`,
		} {
			_, err := r.Acquire(t.Context(), parse(t, text))
			require.ErrorContains(t, err, want)
		}
		assert.Equal(t, 1, r.starts)
	})

	t.Run("a second run waits for the first", func(t *testing.T) {
		lease := r.acquire(t, nil)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		_, err := r.Acquire(ctx, nil)
		require.ErrorContains(t, err, "waiting for a free cluster")
		lease.Release()
		lease.Release()
	})

	t.Run("a run's outage and snapshot do not reach the next", func(t *testing.T) {
		lease := r.acquire(t, given)
		_, err := lease.SnapshotEtcd(t.Context())
		require.NoError(t, err)
		_, err = lease.StopAPIServer(t.Context())
		require.NoError(t, err)
		lease.Release()

		lease = r.acquire(t, nil)
		assertGone(t, lease.Access(), given[:6])
		_, err = lease.RestoreEtcd(t.Context())
		require.ErrorIs(t, err, cluster.ErrNoSnapshot)
		lease.Release()
		assert.Equal(t, 1, r.starts)
	})

	t.Run("a broken cluster is replaced", func(t *testing.T) {
		lease := r.acquire(t, nil)
		owned, err := r.engine.Owned(t.Context())
		require.NoError(t, err)
		require.NoError(t, r.engine.RemoveContainer(t.Context(), owned[0].Name))
		lease.Release()
		r.acquire(t, given)
		assert.Equal(t, 2, r.starts)
	})
}

func TestPoolOfKind(t *testing.T) {
	r := newRig(t, func(ctx context.Context, e *engine.Engine, store *image.Store) (cluster.Cluster, error) {
		node, err := store.Node(ctx)
		if err != nil {
			return nil, err
		}
		return kind.Start(ctx, e, node)
	})
	ctx := t.Context()
	lease := r.acquire(t, nil)
	core := kubernetes.NewForConfigOrDie(lease.Access().Admin).CoreV1()
	nodes, err := core.Nodes().List(ctx, metav1.ListOptions{})
	require.NoError(t, err)
	own := nodes.Items[0]
	_, err = core.Nodes().Patch(ctx, own.Name, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	lease.Release()

	checkReset(t, r)

	node, err := core.Nodes().Get(ctx, own.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, own.UID, node.UID)
	assert.False(t, node.Spec.Unschedulable)
	// The controller manager still works, in a namespace whose name has been used before.
	r.acquire(t, load(t, "given.yaml"))
	wait, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	require.NoError(t, cluster.Await(wait, "the CA to be published", func(ctx context.Context) error {
		_, err := core.ConfigMaps("shop").Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
		return err
	}))
}

func BenchmarkLease(b *testing.B) {
	r := newRig(b, startLite)
	given := load(b, "given.yaml")
	r.acquire(b, given).Release()
	for _, definition := range []string{"kept", "changed"} {
		b.Run(definition, func(b *testing.B) {
			for b.Loop() {
				if definition == "changed" {
					given[7].SetLabels(map[string]string{"edition": rand.Text()})
				}
				r.acquire(b, given).Release()
			}
		})
	}
}
