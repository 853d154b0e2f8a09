package configdeferral

import (
	"math"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

func bootsOffline(t *timeline, j *harness.Judgement) {
	for i := range t.starts {
		b, ok := t.offlineBoot(i)
		if !ok || !b.right && !b.final {
			continue
		}
		j.Evidence++
		if b.right {
			continue
		}
		kind := "wrong apps"
		if len(b.last.Value.Apps) == 0 {
			kind = "no apps"
		}
		j.ViolateAs(kind, proof(t.confirmed(b.last.At).Event, t.starts[i].Event, b.last.Event),
			"booted cut off, the device runs %v; its %s checkpoint has %v",
			versions(b.last.Value.Apps), b.checkpoint, versions(b.allowed[0].Apps))
	}
}

// An offlineBoot is what was seen of a boot with no contact.
type offlineBoot struct {
	last       history.Entry[sight]
	checkpoint string
	allowed    []config
	// right is set if it ran a config that is allowed, and final if it has had the time to.
	right, final bool
}

// offlineBoot judges one start of the agent, unless that was no offline boot or a fault excuses it.
func (t *timeline) offlineBoot(i int) (b offlineBoot, ok bool) {
	boot, end := t.starts[i], history.Never
	if i == 0 || boot.Value.BootID == t.starts[i-1].Value.BootID {
		return b, false
	}
	if i+1 < len(t.starts) {
		end = t.starts[i+1].At
	}
	sights := slices.DeleteFunc(slices.Clone(between(t.sights, boot.At, end)), func(s history.Entry[sight]) bool {
		return !t.showsOfflineBoot(boot, s)
	})
	if len(sights) == 0 {
		return b, false
	}
	b.last = sights[len(sights)-1]
	b.checkpoint, b.allowed = t.calledFor(boot, b.last)
	b.right = slices.ContainsFunc(sights, func(s history.Entry[sight]) bool {
		return slices.ContainsFunc(b.allowed, func(c config) bool { return t.runs(s, c) })
	})
	b.final = b.last.At-sights[0].At >= t.terms.Patience
	return b, len(b.allowed) > 0 && !t.checkpointsDamaged(sights[0].At+t.terms.Patience)
}

// runs reports whether a sight has the apps of a config. One whose data a fault damaged may be missing.
func (t *timeline) runs(s history.Entry[sight], c config) bool {
	due := slices.DeleteFunc(slices.Clone(c.Apps), func(a app) bool {
		return !slices.ContainsFunc(s.Value.Apps, named(a.Name)) && t.dataDamaged(a, s.At)
	})
	return slices.Equal(versions(due), versions(s.Value.Apps))
}

// showsOfflineBoot reports whether a sight is of a finished boot that had a working disk and no contact.
func (t *timeline) showsOfflineBoot(boot history.Entry[history.Start], s history.Entry[sight]) bool {
	cutOff := t.faulted(boot.At, s.At, func(f history.Span) bool {
		return harness.Has(f, step.Cuts) && f.From <= boot.At
	})
	heard := t.contact.heard.by(boot.Value.BootID, s.At)
	goingDown := t.faulted(s.Value.Began, s.At, func(f history.Span) bool {
		return f.From > boot.At && restartsDevice(f)
	})
	return s.Value.Ready && s.Value.Began >= boot.At && cutOff && !heard && !goingDown &&
		len(between(t.gaps, boot.At, s.At)) == 0 && !t.faulted(boot.At, s.At, diskRefuses)
}

// calledFor names the checkpoint that a boot should load, and returns the configs that it can hold.
// The primary is no older than what a poll confirmed. The backup is no older than what was
// reported before the boot, and no newer than what a poll confirmed, for a config proves itself in contact.
func (t *timeline) calledFor(boot history.Entry[history.Start], s history.Entry[sight]) (string, []config) {
	confirmed, sent := t.confirmed(s.At).Value.Generation, t.sent(s.At)
	if confirmed == 0 {
		return "", nil
	}
	backup := t.backup(boot.At)
	name, oldest, newest := "primary", confirmed, int64(math.MaxInt64)
	switch {
	case boot.Value.Reason == "watchdog":
		name, oldest = "backup", backup
		if backup > 0 && len(between(t.gaps, 0, s.At)) == 0 {
			newest = max(t.backup(s.At), confirmed)
		}
	case t.mayHaveFallenBack(boot, s.Value.OS, sent):
		name, oldest = "primary or backup", backup
	}
	return name, slices.DeleteFunc(sent, func(c config) bool { return c.Generation < oldest || c.Generation > newest })
}

// backup returns the newest generation that was reported as the backup by a time, or 0.
func (t *timeline) backup(at time.Duration) (generation int64) {
	for _, r := range between(t.reports, 0, at) {
		generation = max(generation, r.Value.Backup)
	}
	return generation
}

// mayHaveFallenBack reports whether a boot may be the end of an update, which from outside looks like one whose update
// never began. It is not if the boot before it ran the same OS on a working disk, and had reported
// the last update over.
func (t *timeline) mayHaveFallenBack(boot history.Entry[history.Start], os string, sent []config) bool {
	if !slices.ContainsFunc(sent, func(c config) bool { return c.BaseOS != "" && c.BaseOS != os }) {
		return false
	}
	before, said := latest(t.starts, boot.At-1), latest(t.reports, boot.At)
	u := said.Value.OS.Update
	over := said.At > before.At && u.Version == sent[len(sent)-1].BaseOS && !u.underWay()
	return !over || t.osSeen(before.At, boot.At) != os || t.faulted(before.At, boot.At, diskRefuses)
}
