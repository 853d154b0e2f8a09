package main

import (
	"log/slog"
	"slices"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
	"github.com/aftershock/aftershock/images/internal/switches"
)

const defaultPolicy = "apply-deletions,retry-next-poll,stop-on-error"

// policy says what becomes of a config's apps when the same config starts an OS update. They are
// deferred, since the device is about to reboot. But the update may itself be waiting for one of
// them to go, or may never happen, and with no policy only a later config ends the deferral.
type policy struct {
	// applyDeletions removes deleted apps even while deferring.
	applyDeletions bool
	// retryNextPoll takes the deferred apps up at the next poll that is answered.
	retryNextPoll bool
	// stopOnError ends the deferral when the update fails.
	stopOnError bool
	// deferTogether holds the volumes back with the apps. The config stays whole, and stuck.
	deferTogether bool
	// forgetHash is the tempting half of retryNextPoll: it has the config sent again, but the
	// decision to defer that config is remembered, so nothing changes.
	forgetHash bool
	// silent leaves deferred work out of reports. It cannot be chosen by name.
	silent bool
}

func (p *policy) switches() switches.Board {
	return switches.Board{
		"apply-deletions": &p.applyDeletions,
		"retry-next-poll": &p.retryNextPoll,
		"stop-on-error":   &p.stopOnError,
		"defer-together":  &p.deferTogether,
		"forget-hash":     &p.forgetHash,
	}
}

// take adopts the volumes and then the apps of the controller's config, unless they are deferred.
func (a *agent) take() {
	if !a.deferring || !a.policy.deferTogether {
		a.taken.Volumes, a.mayCollect = a.config.Volumes, true
	}
	switch {
	case !a.deferring:
		a.taken.Apps = a.config.Apps
	case a.policy.applyDeletions:
		a.taken.Apps = slices.DeleteFunc(slices.Clone(a.taken.Apps), func(app deviceapi.App) bool {
			_, wanted := a.config.App(app.Name)
			return !wanted
		})
	}
}

func (a *agent) hashToSend() string {
	if a.deferring && a.policy.forgetHash {
		return ""
	}
	return a.hash
}

func (a *agent) onPoll() {
	if a.deferring && a.policy.retryNextPoll {
		a.endDeferral("a poll has passed")
	}
}

// onUpdateProgress is the trigger that stopOnError needs, for no new config will come.
func (a *agent) onUpdateProgress() {
	if a.deferring && a.policy.stopOnError && a.os.failure() != "" {
		a.endDeferral("the OS update is in error")
	}
}

func (a *agent) endDeferral(why string) {
	slog.Info("taking up deferred work", "because", why)
	a.deferring = false
	a.take()
}

// deferred lists the apps and volumes that differ from the config because of an OS update.
func (a *agent) deferred() []deviceapi.Problem {
	if !a.deferring || a.policy.silent {
		return nil
	}
	var items []string
	for _, app := range slices.Concat(a.config.Apps, a.apps.running()) {
		if wanted, ok := a.config.App(app.Name); !ok || !a.apps.runs(wanted) {
			items = append(items, "app/"+app.Name)
		}
	}
	for _, name := range slices.Concat(a.config.Volumes, a.volumes.present) {
		if slices.Contains(a.config.Volumes, name) != a.volumes.has(name) {
			items = append(items, "volume/"+name)
		}
	}
	slices.Sort(items)
	var list []deviceapi.Problem
	for _, item := range slices.Compact(items) {
		list = append(list, deviceapi.Problem{Item: item, Reason: "waiting for the update to " + a.config.BaseOS})
	}
	return list
}
