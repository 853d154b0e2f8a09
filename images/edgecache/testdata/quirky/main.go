// Command quirky stands for other people's caches in the suite's tests. It is the edge cache with one habit, good or
// bad, that the reference lacks.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net/http"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/aftershock/aftershock/images/edgecache/internal/proxy"
	"github.com/aftershock/aftershock/images/edgecache/internal/store"
)

var (
	writeBehind = flag.Duration("write-behind", 0, "how long the first of a run of writes waits")
	rewatch     = flag.Duration("rewatch-after", 0, "how long the first watch after an outage waits")
	noFlush     = flag.Bool("no-flush", false, "die at SIGTERM")
	noStore     = flag.Bool("no-store", false, "write no file, and so be a plain proxy")
	stuck       = flag.String("stuck", "", "what hangs or fails for good after an outage: link, reads or watches")

	// A process that starts offline has had no outage.
	wasOnline, hadOutage atomic.Bool
	rewatched            atomic.Bool
)

type disk struct {
	store.OS
	lastWrite atomic.Int64
}

func (d *disk) WriteFile(name string, data []byte) error {
	if *noStore {
		return errors.ErrUnsupported
	}
	if time.Since(time.UnixMilli(d.lastWrite.Load())) > time.Second {
		time.Sleep(*writeBehind)
	}
	defer func() { d.lastWrite.Store(time.Now().UnixMilli()) }()
	return d.OS.WriteFile(name, data)
}

type link struct{ http.RoundTripper }

func (l link) RoundTrip(req *http.Request) (*http.Response, error) {
	probe, watch := req.URL.Path == "/readyz", req.URL.Query().Has("watch")
	switch {
	case !hadOutage.Load():
	case *stuck == "link", *stuck == "reads" && req.Method == http.MethodGet && !probe && !watch:
		return nil, errors.New("the connection is dead")
	case *stuck == "watches" && watch:
		<-req.Context().Done()
	case watch && !rewatched.Swap(true):
		time.Sleep(*rewatch)
	}
	resp, err := l.RoundTripper.RoundTrip(req)
	if err == nil {
		wasOnline.Store(true)
	} else if probe && wasOnline.Load() {
		hadOutage.Store(true)
	}
	return resp, err
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	flag.Parse()
	ctx := context.Background()
	if !*noFlush {
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGTERM)
	}
	config := must(clientcmd.BuildConfigFromFlags("", "/etc/edgecache/kubeconfig"))
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return link{next} })
	upstream := must(proxy.NewUpstream(config, proxy.Probe{Interval: 100 * time.Millisecond, Timeout: 4 * time.Second}))
	cache := must(store.Open(&disk{}, "/var/lib/edgecache", nil))
	go func() { log.Fatal(http.ListenAndServe(":10261", proxy.New(upstream, cache, nil))) }()
	upstream.Monitor(ctx)
	if err := cache.Flush(context.Background()); err != nil {
		log.Fatal(err)
	}
}
