package world

import (
	"context"
	"fmt"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/suite"
	"github.com/aftershock/aftershock/harness/step"
)

func (w *World) doToCluster(ctx context.Context, s scenario.Step) error {
	c := w.spec.Cluster
	if c == nil {
		return fmt.Errorf("%s needs a cluster, and no link of this suite leads to one", s.Verb())
	}
	var change func(context.Context) (string, error)
	switch s.(type) {
	case step.StartAPIServer:
		return w.endOutage(ctx)
	case step.SnapshotEtcd:
		_, err := c.SnapshotEtcd(ctx)
		return err
	case step.StopAPIServer:
		if w.outage != nil {
			return nil
		}
		change = c.StopAPIServer
	case step.RestoreEtcd:
		change = c.RestoreEtcd
	default:
		change = c.CompactEtcd
	}

	f := w.inject(suite.APIServer, history.Fault{Verb: s.Verb()})
	proof, err := change(ctx)
	if err != nil {
		return err
	}
	f.bit(proof)
	if s == (step.StopAPIServer{}) {
		w.outage = f
	} else {
		f.heal("")
	}
	return nil
}

func (w *World) endOutage(ctx context.Context) error {
	if w.outage == nil {
		return nil
	}
	proof, err := w.spec.Cluster.StartAPIServer(ctx)
	if err != nil {
		return err
	}
	w.outage.heal(proof)
	w.outage = nil
	return nil
}
