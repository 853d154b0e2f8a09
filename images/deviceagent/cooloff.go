package main

import "github.com/aftershock/aftershock/images/internal/deviceapi"

// coolingOff reports whether an app that ended by itself must wait before it is started again.
func (a *agent) coolingOff(app deviceapi.App) bool {
	p := a.apps.processes[app.Name]
	if p == nil || !p.app.Equal(app) {
		return false
	}
	if p.foundDead.IsZero() {
		p.foundDead = a.now()
		if a.defects.coolOffByWallClock {
			p.foundDead = p.foundDead.Round(0) // This strips the monotonic reading.
		}
	}
	return a.now().Sub(p.foundDead) < a.coolOff
}
