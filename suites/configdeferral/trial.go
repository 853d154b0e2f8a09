package configdeferral

import (
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// longSilence is a wait for an answered poll that can cost a trial with no fault, on a starved machine.
const longSilence = 2 * time.Second

// trial is a boot that may have tried a new OS, from the agent's first start to its last exit.
type trial struct {
	bootID   string
	from, to time.Duration
}

// trials returns the boots that ended after a version was ordered and were not seen to run another.
// A trial need not have been seen at all, for no sight counts while the controller is down.
func (t *timeline) trials(version string, ordered time.Duration) []trial {
	boots := slices.CompactFunc(slices.Clone(t.starts), func(a, b history.Entry[history.Start]) bool {
		return a.Value.BootID == b.Value.BootID
	})
	var trials []trial
	for i := 1; i < len(boots); i++ {
		boot, end := boots[i-1], boots[i].At
		ranAnother := slices.ContainsFunc(between(t.sights, boot.At, end), func(s history.Entry[sight]) bool {
			return s.Value.Ready && s.Value.Began >= boot.At && s.Value.OS != version
		})
		if end < ordered || ranAnother {
			continue
		}
		// The time that the reboot takes is no loss of contact.
		if exit := latest(t.exits, end); exit.At > latest(t.starts, end-1).At {
			end = exit.At
		}
		trials = append(trials, trial{boot.Value.BootID, boot.At, end})
	}
	return trials
}

// lostContact reports whether a fault or a slow machine may have kept a trial from the controller.
func (t *timeline) lostContact(tr trial) bool {
	return t.longestSilence(tr) >= longSilence || t.faulted(tr.from, tr.to, func(f history.Span) bool {
		return f.Link != "" || f.Node == controllerRole || onDevice(step.Pause{}, step.HoldDisk{})(f)
	})
}

// longestSilence counts only acknowledged polls as contact: the device may have given up on the rest.
func (t *timeline) longestSilence(tr trial) time.Duration {
	longest, last := time.Duration(0), tr.from
	for _, p := range between(t.polls, tr.from, tr.to) {
		if p.Value.Boot == tr.bootID && t.contact.acknowledged[p.Value.Receipt] {
			longest, last = max(longest, p.At-last), p.At
		}
	}
	return max(longest, tr.to-last)
}
