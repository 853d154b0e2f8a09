package configdeferral

import (
	"context"
	"fmt"

	"github.com/aftershock/aftershock/harness"
)

// KillApp kills an app's processes on the device, behind the agent's back.
type KillApp struct {
	Name string `yaml:"name" refers:"app" doc:"The app."`
}

// Verb implements harness.Step.
func (KillApp) Verb() string { return "kill-app" }

func (d *driver) killApp(ctx context.Context, s KillApp) error {
	node, killed := d.observer.device.node, false
	// A device that is down runs no app.
	processes, _ := node.Processes(ctx)
	for _, p := range processes {
		if valueAfter(p.Args, d.world.Setting("app-name-prefix")) == s.Name && node.Kill(ctx, p.PID) == nil {
			killed = true
		}
	}
	if !killed {
		return fmt.Errorf("%w for a process of app %s to kill; put an await-app before this step", harness.ErrUnmet, s.Name)
	}
	return nil
}
