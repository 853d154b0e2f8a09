package main

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/features"
	featurestesting "k8s.io/client-go/features/testing"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/proxytest"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// cluster is client-go talking through a link to an apiServer that starts with one object.
type cluster struct {
	*proxytest.Proxy
	server *apiServer
	client *typedcorev1.CoreV1Client
}

func eachEncoding(t *testing.T, test func(*testing.T, cluster)) {
	for name, mediaType := range map[string]string{"json": runtime.ContentTypeJSON, "protobuf": runtime.ContentTypeProtobuf} {
		t.Run(name, func(t *testing.T) {
			ca, server := proxytest.NewCA(t), newAPIServer(mediaType)
			server.add("first")
			upstream := ca.Serve(server)
			p := proxytest.Start(t)
			client, err := typedcorev1.NewForConfig(&rest.Config{
				Host:            "https://" + p.Link(upstream.Listener.Addr().String(), ca.Layer()),
				TLSClientConfig: rest.TLSClientConfig{CAData: ca.PEM},
				ContentConfig:   rest.ContentConfig{ContentType: mediaType},
				QPS:             -1,
			})
			require.NoError(t, err)
			test(t, cluster{p, server, client})
		})
	}
}

// inform runs an informer, and returns the names of the objects that it adds.
func (c cluster) inform(t *testing.T) (cache.SharedInformer, <-chan string) {
	source := cache.NewListWatchFromClient(c.client.RESTClient(), "configmaps", "", fields.Everything())
	informer, added := cache.NewSharedInformer(source, &corev1.ConfigMap{}, 0), make(chan string, 10)
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(object any) { added <- object.(*corev1.ConfigMap).Name }})
	require.NoError(t, err)
	go informer.RunWithContext(t.Context())
	return informer, added
}

func (c cluster) nextWatch() linkapi.Request {
	for {
		if request := c.Next(linkapi.RequestSeen).Request; request.Verb == linkapi.Watch {
			return request
		}
	}
}

func TestInformerThroughHoldsDropsAndACompaction(t *testing.T) {
	for _, streamed := range []bool{true, false} {
		t.Run(fmt.Sprint("streamed=", streamed), func(t *testing.T) {
			featurestesting.SetFeatureDuringTest(t, features.WatchListClient, streamed)
			eachEncoding(t, func(t *testing.T, c cluster) {
				list := c.Arm(linkapi.Rule{Action: linkapi.HoldReply, Match: linkapi.Match{Verb: linkapi.List, Resource: "configmaps"}})
				informer, added := c.inform(t)
				assert.Equal(t, streamed, c.Next(linkapi.RuleFired).Request.StreamedList)
				assert.False(t, informer.HasSynced())
				c.Disarm(list, linkapi.Proceed)
				require.Equal(t, "first", proxytest.Receive(t, added))

				c.Arm(linkapi.Rule{Action: linkapi.DropEvent, Match: linkapi.Match{Name: "dropped"}, Times: 1})
				c.Arm(linkapi.Rule{Action: linkapi.HoldEvent, Match: linkapi.Match{EventType: "ADDED", Namespace: "team", Name: "held"}, Times: 1})
				for _, name := range []string{"dropped", "passed", "held"} {
					c.server.add(name)
				}
				require.Equal(t, "passed", proxytest.Receive(t, added))
				assert.Equal(t, "dropped", c.Next(linkapi.RuleFired).Object.Name)
				assert.Equal(t, &linkapi.WatchEvent{Type: "ADDED", Namespace: "team", Name: "held", ResourceVersion: "4"}, c.Next(linkapi.RuleFired).Object)
				assert.ElementsMatch(t, []string{"team/first", "team/passed"}, informer.GetStore().ListKeys())

				ended, err := c.EndWatches(t.Context(), proxytest.LinkName, linkapi.Match{Resource: "configmaps"})
				require.NoError(t, err)
				assert.Equal(t, 1, ended)
				// Only a new list can bring the dropped object: its version is behind the informer's.
				assert.ElementsMatch(t, []string{"dropped", "held"}, []string{proxytest.Receive(t, added), proxytest.Receive(t, added)})
				assert.Equal(t, http.StatusOK, c.nextWatch().Status)
				c.server.add("last")
				assert.Equal(t, "last", proxytest.Receive(t, added))

				for version, want := range map[string]watch.EventType{"3": watch.Error, "4": watch.Added} {
					resumed, err := c.client.ConfigMaps("").Watch(t.Context(), metav1.ListOptions{ResourceVersion: version})
					require.NoError(t, err)
					event := proxytest.Receive(t, resumed.ResultChan())
					resumed.Stop()
					assert.Equal(t, want, event.Type)
					assert.Equal(t, want == watch.Error, apierrors.IsResourceExpired(apierrors.FromObject(event.Object)))
				}
			})
		})
	}
}

func TestInformerThatNeverHeardTheGoneStillListsAgain(t *testing.T) {
	eachEncoding(t, func(t *testing.T, c cluster) {
		_, added := c.inform(t)
		require.Equal(t, "first", proxytest.Receive(t, added))
		c.nextWatch()
		// An informer resumes only a watch that has brought it an event.
		c.server.add("second")
		require.Equal(t, "second", proxytest.Receive(t, added))

		c.Set(linkapi.Conditions{StallDownstream: true})
		_, err := c.EndWatches(t.Context(), proxytest.LinkName, linkapi.Match{})
		require.NoError(t, err)
		_, err = c.Reset(t.Context(), proxytest.LinkName)
		require.NoError(t, err)
		c.Set(linkapi.Conditions{})

		assert.Equal(t, http.StatusGone, c.nextWatch().Status)
		relist := c.Next(linkapi.RequestSeen).Request
		assert.True(t, relist.StreamedList || relist.Verb == linkapi.List, "%+v", relist)
		assert.Equal(t, http.StatusOK, relist.Status)
	})
}

func TestWritesAreReadInEitherEncoding(t *testing.T) {
	eachEncoding(t, func(t *testing.T, c cluster) {
		maps := c.client.ConfigMaps("team")
		create := func(name string) error {
			_, err := maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
			return err
		}
		c.Arm(linkapi.Rule{Action: linkapi.DropReply, Match: linkapi.Match{Verb: linkapi.Create, Name: "lost"}})
		require.NoError(t, create("kept"))
		assert.Equal(t, "2", c.Next(linkapi.RequestSeen).Request.ResourceVersion)
		require.Error(t, create("lost"))
		assert.Equal(t, "3", c.Next(linkapi.RequestSeen).Request.ResourceVersion)

		require.NoError(t, maps.Delete(t.Context(), "kept", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
		assert.True(t, c.Next(linkapi.RequestSeen).Request.DryRun)
	})
}

func TestFailuresAreTakenAsTheAPIServersOwn(t *testing.T) {
	eachEncoding(t, func(t *testing.T, c cluster) {
		maps, object := c.client.ConfigMaps("team"), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "first"}}
		fail := func(status int, call func() (any, error)) error {
			defer c.Disarm(c.Arm(linkapi.Rule{Action: linkapi.Fail, Status: status}), linkapi.Proceed)
			_, err := call()
			return err
		}
		get := func() (any, error) { return maps.Get(t.Context(), "first", metav1.GetOptions{}) }
		create := func() (any, error) { return maps.Create(t.Context(), object, metav1.CreateOptions{}) }
		update := func() (any, error) { return maps.Update(t.Context(), object, metav1.UpdateOptions{}) }
		list := func() (any, error) { return maps.List(t.Context(), metav1.ListOptions{}) }
		follow := func() (any, error) { return maps.Watch(t.Context(), metav1.ListOptions{}) }

		for status, reason := range map[int]metav1.StatusReason{
			403: metav1.StatusReasonForbidden, 429: metav1.StatusReasonTooManyRequests,
			500: metav1.StatusReasonInternalError, 504: metav1.StatusReasonTimeout,
		} {
			for _, call := range []func() (any, error){get, list, follow, update} {
				err := fail(status, call)
				assert.Equal(t, reason, apierrors.ReasonForError(err))
				require.EqualError(t, err, http.StatusText(status), "the message is the Status body's")
			}
		}
		resource := corev1.Resource("configmaps")
		for want, err := range map[*apierrors.StatusError]error{
			apierrors.NewNotFound(resource, "first"):                                    fail(404, get),
			apierrors.NewAlreadyExists(resource, "first"):                               fail(409, create),
			apierrors.NewConflict(resource, "first", errors.New(optimisticLockMessage)): fail(409, update),
		} {
			got, ok := errors.AsType[*apierrors.StatusError](err)
			require.True(t, ok, err)
			got.ErrStatus.TypeMeta = metav1.TypeMeta{}
			assert.Equal(t, want, got)
		}

		c.Arm(linkapi.Rule{Action: linkapi.Fail, Status: 429, RetryAfterSeconds: 7})
		err := c.client.RESTClient().Get().Resource("configmaps").MaxRetries(0).Do(t.Context()).Error()
		seconds, _ := apierrors.SuggestsClientDelay(err)
		assert.Equal(t, 7, seconds)
	})
}

const optimisticLockMessage = "the object has been modified; please apply your changes to the latest version and try again"
