package cluster

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// SkipTime implements ControlPlane.
func (f *Faults) SkipTime(ctx context.Context, by time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, faultTimeout)
	defer cancel()
	if f.stopped {
		return "the API server is down, and will start with its clock moved", f.machinery.SkipTime(ctx, by)
	}
	before, err := f.date(ctx)
	if err != nil {
		return "", err
	}
	if err := f.machinery.SkipTime(ctx, by); err != nil {
		return "", err
	}
	after, err := f.date(ctx)
	if err != nil {
		return "", err
	}
	// The header counts whole seconds.
	if after.Sub(before) < by.Truncate(time.Second) {
		return "", fmt.Errorf("skip %s: the API server's clock went from %s to %s", by, before, after)
	}
	return fmt.Sprintf("the date of its replies went on by %s", after.Sub(before)), nil
}

// ResetClock implements Cluster.
func (f *Faults) ResetClock(ctx context.Context) error {
	restart, err := f.machinery.ResetClock(ctx)
	if err == nil && restart {
		_, err = f.StopAPIServer(ctx)
	}
	return err
}

// date reads the API server's clock.
func (f *Faults) date(ctx context.Context) (date time.Time, err error) {
	client, err := rest.HTTPClientFor(f.access.Admin)
	if err != nil {
		return date, err
	}
	err = Await(ctx, "the API server to tell the time", func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.access.Admin.Host+"/version", nil)
		if err != nil {
			return err
		}
		reply, err := client.Do(request)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		date, err = http.ParseTime(reply.Header.Get("Date"))
		return err
	})
	return date, err
}
