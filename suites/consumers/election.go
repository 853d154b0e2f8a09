package consumers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/internal/faults"
)

// A beat is a renewal of the controller's lease. It shows that the leader ran
// and that the API server served it, so waits that count beats stretch on a
// starved machine, where waits that count seconds would run out.
type beat struct {
	leader string
	at     time.Time
	// lease is how long the leader may go without another.
	lease time.Duration
}

// An election follows the controller's lease.
type election struct {
	world harness.World
	// leases is nil for a controller that has no lease, whose beats come from the clock.
	leases coordinationv1.LeaseInterface
	name   string

	mu     sync.Mutex
	holder string
}

// beat returns the latest beat.
func (e *election) beat(ctx context.Context) (beat, error) {
	if e.leases == nil {
		return beat{at: time.Time{}.Add(e.world.Now()).Truncate(e.world.Timing("beat"))}, nil
	}
	lease, err := e.leases.Get(ctx, e.name, metav1.GetOptions{})
	if err != nil {
		return beat{}, fmt.Errorf("reading the controller's lease: %w", err)
	}
	holder := lease.Spec.HolderIdentity
	if holder == nil || *holder == "" || lease.Spec.RenewTime == nil {
		return beat{}, errors.New("nobody holds the controller's lease")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	// By custom an identity is the host name, with or without "_" and a random part.
	e.holder, _, _ = strings.Cut(*holder, "_")
	b := beat{leader: e.holder, at: lease.Spec.RenewTime.Time}
	if seconds := lease.Spec.LeaseDurationSeconds; seconds != nil {
		b.lease = time.Duration(*seconds) * time.Second
	}
	return b, nil
}

// leader returns who held the lease at the latest beat.
func (e *election) leader() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.holder
}

// awaitNewLeader gives up as soon as it is of no use to wait, as in a scenario that has been generated or shrunk.
func (d *driver) awaitNewLeader(ctx context.Context, _ AwaitNewLeader) error {
	want := "a leader other than " + d.incumbent
	if d.election.leases == nil || len(d.world.Nodes(roleController)) == 1 || d.allPaused() || faults.Outage(d.world) {
		return fmt.Errorf("%w for a new leader: no replica can take a lease over", harness.ErrUnmet)
	}
	var last beat
	renewals := map[time.Time]bool{}
	err := d.world.Await(ctx, want, d.deadline, func(ctx context.Context) (string, bool) {
		b, err := d.election.beat(ctx)
		if err != nil {
			return err.Error(), false
		}
		last, renewals[b.at] = b, true
		return b.leader + " holds the lease", b.leader != d.incumbent || len(renewals) > 1+d.calmBeats
	})
	if err != nil {
		return err
	}
	if last.leader == d.incumbent {
		return fmt.Errorf("%w for %s, which goes on renewing its lease", harness.ErrUnmet, want)
	}
	d.incumbent = last.leader
	return nil
}

// node resolves an alias by the latest beat. A lone replica is its own standby,
// so that any scenario can run on it.
func (e *election) node(alias string) (string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	nodes := e.world.Nodes(roleController)
	i := slices.IndexFunc(nodes, func(n harness.Node) bool { return n.Name() == e.holder })
	if e.leases == nil || len(nodes) == 1 {
		i = 0
	}
	if i < 0 {
		return "", fmt.Errorf("the lease is held by %q, which is no node; make each replica's identity its host name, with or without a suffix after an underscore", e.holder)
	}
	if alias == aliasStandby {
		i = (i + 1) % len(nodes)
	}
	return nodes[i].Name(), nil
}
