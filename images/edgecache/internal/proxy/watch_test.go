package proxy

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	clientfeatures "k8s.io/client-go/features"
	featuretesting "k8s.io/client-go/features/testing"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
)

const (
	streamed  = podsPath + "?sendInitialEvents=true&watch=true"
	endOfList = `{"apiVersion":"v1","kind":"Pod","metadata":{"resourceVersion":"5","annotations":{"k8s.io/initial-events-end":"true"}}}`
	expired   = `{"apiVersion":"v1","kind":"Status","metadata":{},"status":"Failure","reason":"Expired","code":410}`
)

func watchFrom(version string) string {
	return podsPath + "?resourceVersion=" + version + "&watch=true"
}

func TestAWatchIsStoredAndOutlastsAnOutage(t *testing.T) {
	r := newRig(t)
	events := []string{line("ADDED", pod("a", 2)), line("ADDED", pod("b", 1)), line("BOOKMARK", endOfList), line("DELETED", pod("b", 6))}
	r.replies.Store(streamed, events[0]+events[1]+events[2]+events[3])
	next := r.watch(streamed)
	for _, e := range events {
		next(e)
	}

	r.cut()
	r.wantBody(podsPath, podList(5, "", pod("a", 2)))
	r.replies.Store(watchFrom("6"), line("MODIFIED", pod("a", 7)))
	r.heal()
	next(line("MODIFIED", pod("a", 7)))
}

func TestGoneReachesTheClient(t *testing.T) {
	for want, defects := range map[string][]defect.Name{line("ERROR", expired): nil, line("ADDED", pod("a", 9)): {defect.WatchGapIgnored}} {
		r := newRig(t, defects...)
		r.replies.Store(watchFrom("1"), line("ERROR", expired))
		r.replies.Store(podsPath+"?watch=true", line("ADDED", pod("a", 9)))
		r.watch(watchFrom("1"))(want)
	}
}

func TestAnOfflineWatchStreamsTheCachedList(t *testing.T) {
	for want, defects := range map[string][]defect.Name{line("ADDED", pod("a", 1)): nil, line("ADDED", pod("a", 9)): {defect.NoInitialEventsOffline}} {
		r := newRig(t, defects...)
		r.relay(http.MethodGet, podsPath, podList(5, "", pod("a", 1)))
		r.replies.Store(streamed, line("ADDED", pod("a", 9)))
		r.cut()
		next := r.watch(streamed)
		r.heal()
		next(want)
	}
}

func TestAStockInformerSyncsOfflineAndCatchesUp(t *testing.T) {
	for name, streaming := range map[string]bool{"streaming": true, "listing": false} {
		t.Run(name, func(t *testing.T) {
			featuretesting.SetFeatureDuringTest(t, clientfeatures.WatchListClient, streaming)
			r := newRig(t)
			r.relay(http.MethodGet, podsPath, podList(5, "", pod("a", 1)))
			r.cut()

			client, err := corev1client.NewForConfig(&rest.Config{Host: r.url, UserAgent: "kubelet/v1"})
			require.NoError(t, err)
			source := cache.NewListWatchFromClient(client.RESTClient(), "pods", "ns", fields.Everything())
			informer := cache.NewSharedInformer(source, &corev1.Pod{}, 0)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			go informer.RunWithContext(ctx)
			require.True(t, cache.WaitForCacheSync(ctx.Done(), informer.HasSynced))
			require.Equal(t, []string{"ns/a"}, informer.GetStore().ListKeys())

			r.replies.Store(watchFrom("5"), line("DELETED", pod("a", 6)))
			r.heal()
			require.Eventually(t, func() bool { return len(informer.GetStore().List()) == 0 }, time.Minute, time.Millisecond)
		})
	}
}
