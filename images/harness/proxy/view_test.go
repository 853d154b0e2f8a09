package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/features"
	featurestesting "k8s.io/client-go/features/testing"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/proxytest"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// freeze stands at version 2, and the server goes on to 3.
func (c cluster) freeze() string {
	c.server.add("second")
	c.server.add("hidden")
	return c.Arm(linkapi.Rule{Action: linkapi.FreezeView, Version: 2})
}

func TestOnlyAReadThatAcceptsThePastIsStale(t *testing.T) {
	eachEncoding(t, func(t *testing.T, c cluster) {
		view, maps := c.freeze(), c.client.ConfigMaps("team")
		const notOlder = metav1.ResourceVersionMatchNotOlderThan
		for options, want := range map[metav1.ListOptions]int{
			{}:                                 3,
			{Limit: 500}:                       3,
			{ResourceVersion: "0"}:             2,
			{ResourceVersion: "0", Limit: 500}: 2,
			{ResourceVersion: "2"}:             2,
			{ResourceVersion: "3"}:             3,
			{ResourceVersion: "1", ResourceVersionMatch: notOlder, Limit: 500}:             2,
			{ResourceVersion: "1", ResourceVersionMatch: metav1.ResourceVersionMatchExact}: 1,
			{ResourceVersion: "0", Continue: "page"}:                                       3,
		} {
			list, err := maps.List(t.Context(), options)
			require.NoError(t, err)
			assert.Len(t, list.Items, want, "%+v", options)
		}
		assert.Equal(t, &linkapi.WatchEvent{Type: "ADDED", Namespace: "team", Name: "hidden", ResourceVersion: "3"},
			c.Next(linkapi.RuleFired).Object)

		for version, stale := range map[string]bool{"": false, "0": true, "2": true, "3": false} {
			_, err := maps.Get(t.Context(), "hidden", metav1.GetOptions{ResourceVersion: version})
			assert.Equal(t, stale, apierrors.IsNotFound(err), "at %q: %v", version, err)
		}
		old, err := maps.Get(t.Context(), "second", metav1.GetOptions{ResourceVersion: "0"})
		require.NoError(t, err)
		now, err := maps.Get(t.Context(), "second", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, now, old)
		assert.Equal(t, 4+2, c.Disarm(view, linkapi.Proceed), "an answer that hides nothing is no bite")
	})
}

func TestInformerStartsInThePastAndIsThenToldTheRest(t *testing.T) {
	featurestesting.SetFeatureDuringTest(t, features.WatchListClient, false)
	eachEncoding(t, func(t *testing.T, c cluster) {
		view := c.freeze()
		informer, added := c.inform(t)
		assert.ElementsMatch(t, []string{"first", "second"}, []string{proxytest.Receive(t, added), proxytest.Receive(t, added)})
		assert.True(t, c.Next(linkapi.RuleFired).Request.AnyVersion)
		assert.Equal(t, linkapi.Watch, c.Next(linkapi.RuleFired).Request.Verb)
		c.server.add("last")
		assert.Len(t, informer.GetStore().ListKeys(), 2)

		c.Disarm(view, linkapi.Proceed)
		assert.Equal(t, []string{"hidden", "last"}, []string{proxytest.Receive(t, added), proxytest.Receive(t, added)})
	})
}

func TestInformerThatStreamsAConsistentListIsNeverStale(t *testing.T) {
	featurestesting.SetFeatureDuringTest(t, features.WatchListClient, true)
	eachEncoding(t, func(t *testing.T, c cluster) {
		view := c.freeze()
		_, added := c.inform(t)
		for range 3 {
			proxytest.Receive(t, added)
		}
		assert.Zero(t, c.Disarm(view, linkapi.Proceed))
	})
}

func TestWatchFromAnyVersionStartsWithTheFrozenState(t *testing.T) {
	for name, streamed := range map[string]*bool{"plain": nil, "streamed": new(true)} {
		t.Run(name, func(t *testing.T) {
			eachEncoding(t, func(t *testing.T, c cluster) {
				view := c.freeze()
				w, err := c.client.ConfigMaps("").Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0", SendInitialEvents: streamed})
				require.NoError(t, err)
				defer w.Stop()
				next := func(want watch.EventType) *corev1.ConfigMap {
					event := proxytest.Receive(t, w.ResultChan())
					require.Equal(t, want, event.Type, "%+v", event.Object)
					return event.Object.(*corev1.ConfigMap)
				}
				assert.Equal(t, "first", next(watch.Added).Name)
				assert.Equal(t, "second", next(watch.Added).Name)
				if streamed != nil {
					assert.Equal(t, metav1.ObjectMeta{
						ResourceVersion: "2", Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"},
					}, next(watch.Bookmark).ObjectMeta)
				}
				c.Next(linkapi.RuleFired)
				c.Next(linkapi.RuleFired)
				assert.Equal(t, 2, c.Disarm(view, linkapi.Proceed), "once for the state, and once for the event that it held")
				assert.Equal(t, "hidden", next(watch.Added).Name)
			})
		})
	}
}

func TestViewFreezesAtAnEventAndSparesTheOpenWatch(t *testing.T) {
	eachEncoding(t, func(t *testing.T, c cluster) {
		_, added := c.inform(t)
		proxytest.Receive(t, added)
		c.nextWatch()
		// The event of version 2 is from before the rule, however late it comes.
		c.Arm(linkapi.Rule{Action: linkapi.FreezeView, Version: 2, After: &linkapi.Match{EventType: "ADDED"}, Nth: 2})
		for _, name := range []string{"2", "3", "4", "5"} {
			c.server.add(name)
			assert.Equal(t, name, proxytest.Receive(t, added))
		}
		assert.Equal(t, "4", c.Next(linkapi.ViewFrozen).Object.Name)
		list, err := c.client.ConfigMaps("").List(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
		require.NoError(t, err)
		assert.Equal(t, "4", list.ResourceVersion)
	})
}
