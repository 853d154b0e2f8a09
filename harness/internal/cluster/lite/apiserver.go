package lite

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// An apiServer is kube-apiserver under a supervisor, which can move its clock.
type apiServer struct {
	container  *engine.Container
	supervisor *nodeapi.Client
	argv       []string
	clock      nodeapi.Clock
}

func (a *apiServer) KillAPIServer(ctx context.Context) error {
	if running(ctx, a.container) != nil {
		return nil
	}
	_, err := a.supervisor.Kill(ctx)
	return err
}

func (a *apiServer) launch(ctx context.Context) error {
	if err := a.boot(ctx); err != nil {
		return err
	}
	_, err := a.supervisor.Start(ctx, nodeapi.Command{Argv: a.argv, Clock: nodeapi.MovableClockAlone})
	if errors.Is(err, nodeapi.ErrRunning) {
		return nil
	}
	return err
}

// boot starts the container unless it runs.
func (a *apiServer) boot(ctx context.Context) error {
	if running(ctx, a.container) == nil {
		return nil
	}
	a.supervisor.Disconnect()
	if err := a.container.Start(ctx); err != nil {
		return err
	}
	if err := cluster.Await(ctx, "the supervisor of kube-apiserver to answer", a.supervisor.Ping); err != nil {
		return err
	}
	if _, err := a.supervisor.Boot(ctx, nil); err != nil || a.clock == (nodeapi.Clock{}) {
		return err
	}
	return a.supervisor.SetClock(ctx, a.clock)
}

// running returns an error, with the end of its log, for an API server that has exited.
func (a *apiServer) running(ctx context.Context) error {
	if info, err := a.supervisor.Info(ctx); err != nil || info.PID != 0 {
		return running(ctx, a.container)
	}
	log, err := a.container.Logs(ctx, 5)
	return errors.Join(fmt.Errorf("kube-apiserver exited:\n%s", log), err)
}

func (a *apiServer) ahead() bool { return a.clock.Skipped+a.clock.Stepped != 0 }

// SkipTime leaves etcd's clock alone, which only decides when events and the API server's own address expire.
func (a *apiServer) SkipTime(ctx context.Context, by time.Duration) error {
	return a.setClock(ctx, nodeapi.Clock{Skipped: a.clock.Skipped + by, Stepped: a.clock.Stepped})
}

// ResetClock steps the wall clock back, which the API server must not live through. gRPC's keepalive goes by that
// clock, and would drop its connections to etcd in some later run.
func (a *apiServer) ResetClock(ctx context.Context) (restart bool, err error) {
	if !a.ahead() {
		return false, nil
	}
	return true, a.setClock(ctx, nodeapi.Clock{Skipped: a.clock.Skipped, Stepped: -a.clock.Skipped})
}

func (a *apiServer) setClock(ctx context.Context, to nodeapi.Clock) error {
	// A call that is cut off may still have moved it.
	last := a.clock
	a.clock = to
	err := a.supervisor.SetClock(context.WithoutCancel(ctx), to)
	if errors.Is(err, nodeapi.ErrClockBypassed) {
		a.clock = last
	}
	return err
}
