package world

import (
	"context"
	"fmt"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

// A controlPlane carries out the faults of the cluster.
type controlPlane struct {
	// cluster is nil for a suite without one.
	cluster cluster.ControlPlane
	faults  *faultLog
	// outage is the fault that keeps the API server down.
	outage *fault
}

func (p *controlPlane) do(ctx context.Context, s scenario.Step) error {
	c := p.cluster
	if c == nil {
		return fmt.Errorf("%s needs a cluster, and no link of this suite leads to one", s.Verb())
	}
	var change func(context.Context) (string, error)
	switch s.(type) {
	case step.StartAPIServer:
		return p.endOutage(ctx)
	case step.SnapshotEtcd:
		_, err := c.SnapshotEtcd(ctx)
		return err
	case step.StopAPIServer:
		if p.outage != nil {
			return nil
		}
		change = c.StopAPIServer
	case step.RestoreEtcd:
		change = c.RestoreEtcd
	case step.CompactEtcd:
		change = c.CompactEtcd
	default:
		return fmt.Errorf("%s is not a built-in step", s.Verb())
	}

	f := p.faults.inject(suite.APIServer, history.Fault{Verb: s.Verb()})
	proof, err := change(ctx)
	if err != nil {
		return err
	}
	f.bit(proof)
	if s == (step.StopAPIServer{}) {
		p.outage = f
	} else {
		f.heal("")
	}
	return nil
}

func (p *controlPlane) endOutage(ctx context.Context) error {
	if p.outage == nil {
		return nil
	}
	proof, err := p.cluster.StartAPIServer(ctx)
	if err != nil {
		return err
	}
	p.outage.heal(proof)
	p.outage = nil
	return nil
}
