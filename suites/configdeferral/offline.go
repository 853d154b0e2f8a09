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
	for i, boot := range t.starts {
		if i == 0 || boot.Value.BootID == t.starts[i-1].Value.BootID {
			continue
		}
		end := history.Never
		if i+1 < len(t.starts) {
			end = t.starts[i+1].At
		}
		sights := slices.DeleteFunc(slices.Clone(between(t.sights, boot.At, end)), func(s history.Entry[sight]) bool {
			return !t.showsOfflineBoot(boot, s)
		})
		if len(sights) == 0 {
			continue
		}
		last := sights[len(sights)-1]
		checkpoint, allowed := t.calledFor(boot, last)
		if len(allowed) == 0 || t.checkpointsDamaged(last.At) {
			continue
		}
		j.Evidence++
		if !slices.ContainsFunc(sights, func(s history.Entry[sight]) bool { return runsOneOf(s.Value, allowed) }) {
			j.Violatef(proof(t.confirmed(last.At).Event, boot.Event, last.Event),
				"booted cut off, the device runs %v; its %s checkpoint has %v", versions(last.Value.Apps), checkpoint, versions(allowed[0].Apps))
		}
	}
}

func runsOneOf(s sight, configs []config) bool {
	return slices.ContainsFunc(configs, func(c config) bool { return slices.Equal(versions(c.Apps), versions(s.Apps)) })
}

// showsOfflineBoot reports whether a sight is of a finished boot that had a working disk and no contact.
func (t *timeline) showsOfflineBoot(boot history.Entry[history.Start], s history.Entry[sight]) bool {
	cutOff := t.faulted(boot.At, s.At, func(f history.Span) bool { return f.Is(step.Partition{}) && f.From <= boot.At })
	heard := t.contact.heard.by(boot.Value.BootID, s.At)
	goingDown := t.faulted(s.Value.Began, s.At, func(f history.Span) bool {
		return f.From > boot.At && restartsDevice(f)
	})
	return s.Value.Ready && s.Value.Began >= boot.At && cutOff && !heard && !goingDown &&
		len(between(t.gaps, boot.At, s.At)) == 0 && !t.faulted(boot.At, s.At, diskRefuses)
}

// calledFor names the checkpoint that a boot should load, and returns the configs that it can hold.
// The primary is no older than what a poll confirmed. The backup is no older than what was
// reported, and no newer than what a poll confirmed, for a config proves itself in contact.
func (t *timeline) calledFor(boot history.Entry[history.Start], s history.Entry[sight]) (string, []config) {
	confirmed, sent := t.confirmed(s.At).Value.Generation, t.sent(s.At)
	if confirmed == 0 {
		return "", nil
	}
	var backup int64
	for _, r := range between(t.reports, 0, s.At) {
		backup = max(backup, r.Value.Backup)
	}
	name, oldest, newest := "primary", confirmed, int64(math.MaxInt64)
	switch {
	case boot.Value.Reason == "watchdog":
		name, oldest = "backup", backup
		if backup > 0 && len(between(t.gaps, 0, s.At)) == 0 {
			newest = max(backup, confirmed)
		}
	case slices.ContainsFunc(sent, func(c config) bool { return c.BaseOS != "" && c.BaseOS != s.Value.OS }):
		// From outside, a boot that fell back looks like one whose update never began.
		name, oldest = "primary or backup", backup
	}
	return name, slices.DeleteFunc(sent, func(c config) bool { return c.Generation < oldest || c.Generation > newest })
}

// checkpointsDamaged reports whether files were removed or cut short, and no config edited since
// has been reported as the backup, which shows that both checkpoints were written afresh.
func (t *timeline) checkpointsDamaged(at time.Duration) bool {
	return t.faulted(0, at, func(f history.Span) bool {
		if !filesDamaged(f) {
			return false
		}
		stale := latest(t.configs, f.To).Value.Generation
		return !slices.ContainsFunc(between(t.reports, f.From, at), func(r history.Entry[report]) bool { return r.Value.Backup > stale })
	})
}
