package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
)

// stopUnwanted stops apps that were deleted or edited, and destroys the volumes that this frees.
func (a *agent) stopUnwanted() {
	a.problems.forgetWorkload()
	for _, app := range a.apps.running() {
		if wanted, ok := a.taken.App(app.Name); !ok || !wanted.Equal(app) {
			a.apps.stop(app.Name)
		}
	}
	if !a.mayCollect {
		return
	}
	for _, name := range slices.Clone(a.volumes.present) {
		if a.references(name) == 0 {
			a.problems.set("volume/"+name, a.volumes.destroy(name))
		}
	}
}

// references counts one for the config and one for each app that uses the volume.
func (a *agent) references(volume string) int {
	count := 0
	if slices.Contains(a.taken.Volumes, volume) {
		count++
	}
	for _, app := range a.taken.Apps {
		if slices.Contains(app.Volumes, volume) {
			count++
		}
	}
	return count
}

// startWanted creates missing volumes, and starts each app that has all of its own.
func (a *agent) startWanted() {
	for _, name := range a.taken.Volumes {
		if !a.volumes.has(name) {
			a.problems.set("volume/"+name, a.volumes.create(name))
		}
	}
	for _, app := range a.taken.Apps {
		if !a.apps.runs(app) {
			a.problems.set("app/"+app.Name, a.start(app))
		}
	}
}

func (a *agent) start(app deviceapi.App) error {
	if slices.Contains(a.halting, app.Name) {
		return errors.New("waiting for the old instance to halt")
	}
	if a.coolingOff(app) {
		return errors.New("it exited, and is cooling off")
	}
	for _, name := range app.Volumes {
		if !a.volumes.has(name) {
			return fmt.Errorf("waiting for volume %s", name)
		}
	}
	return a.apps.start(app)
}

func (a *agent) allRunning() bool {
	return !slices.ContainsFunc(a.config.Apps, func(app deviceapi.App) bool { return !a.apps.runs(app) })
}
