package cache

import (
	"context"
	"fmt"
	"time"

	"github.com/aftershock/aftershock/harness"
)

// An informer is given up on only when both its time has passed and the cache has answered so many other requests.
// A slow machine then makes a run longer, and not red.
const (
	syncAnswers     = 20
	convergeAnswers = 40
)

func (d *driver) watch(ctx context.Context, s Watch) error {
	q := s.request()
	if ready, err := d.prepareCall(ctx, q.scope); !ready {
		return err
	}
	d.use(q.scope, q.Name == "")
	inf, err := d.startInformer(s, q)
	if err != nil {
		return err
	}
	d.informers = append(d.informers, inf)
	began := d.world.Now()
	if s.From == "" && newFacts(d.world.History()).offline(began, began) {
		return d.awaitOfflineSync(ctx, inf, began)
	}
	return d.world.Await(ctx, "the informer to sync", d.world.Timing("request"), func(context.Context) (string, bool) {
		hindered := d.inForce(holdsUp) || d.inForce(cutsOff)
		synced := inf.synced.Load() && (s.From == "" || inf.watching.Load())
		return "that it has not", synced || hindered && d.world.Now()-began >= patience
	})
}

// awaitOfflineSync records whether an informer syncs from a cache that shows itself warm, by answering plain lists.
func (d *driver) awaitOfflineSync(ctx context.Context, inf *informer, began time.Duration) error {
	result, warm := startup{Scope: inf.scope, Streaming: inf.how.Streaming, Began: began}, true
	period := d.world.Timing("sync")
	err := d.world.Await(ctx, "the informer to sync offline", period+d.world.Timing("request"), func(ctx context.Context) (string, bool) {
		if result.Synced = inf.synced.Load(); result.Synced {
			return "", true
		}
		if warm = !d.inForce(holdsUp) && d.fetchList(ctx, inf.request).ok(); !warm {
			return "", true
		}
		result.Lists++
		return "that it has not", result.Lists >= syncAnswers && d.world.Now()-began >= period
	})
	if err == nil && warm {
		d.world.Record(inf.Client, result)
	}
	return err
}

func (d *driver) awaitWatch(ctx context.Context, _ AwaitWatch) error {
	if d.inForce(cutsOff) || d.paused() {
		return fmt.Errorf("%w: the cache is paused or cut off; heal or resume it before this step", harness.ErrUnmet)
	}
	comparisons, err := d.converge(ctx, d.informers)
	if err != nil {
		return err
	}
	for _, c := range comparisons {
		if c.Difference != "" {
			return fmt.Errorf("%w: %s", harness.ErrUnmet, c)
		}
	}
	return nil
}

// converge waits for informers to equal the API server, and says where each stands. It reads nothing through the cache.
func (d *driver) converge(ctx context.Context, informers []*informer) ([]comparison, error) {
	var (
		comparisons = make([]comparison, len(informers))
		period      = d.world.Timing("converge")
		since       = d.world.Now() // The cache has been online since then.
		answers     int
	)
	within := d.world.Timing("notice") + period
	err := d.world.Await(ctx, "the informers to equal the API server", within, func(ctx context.Context) (string, bool) {
		var behind string
		for i, inf := range informers {
			if comparisons[i] == (comparison{Scope: inf.scope}) {
				continue
			}
			all, lag := d.followers[inf.Resource].current(ctx)
			if lag != "" {
				return "the suite's own watch: " + lag, false
			}
			if comparisons[i] = (comparison{inf.scope, inf.differenceFrom(all)}); comparisons[i].Difference != "" {
				behind = comparisons[i].String()
			}
		}
		if behind == "" {
			return "", true
		}
		if _, online := d.probeAnswers(ctx, d.probe.online); !online {
			since, answers = d.world.Now(), 0
			return behind + ", and the cache is not online", false
		}
		answers++
		return behind, answers >= convergeAnswers && d.world.Now()-since >= period
	})
	return comparisons, err
}
