package configdeferral

import (
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

func noUnorderedDestruction(t *timeline, j *harness.Judgement) {
	// born holds when the last sight began that lacked the present data of each volume.
	born := map[string]time.Duration{}
	var before history.Entry[sight]
	for _, after := range t.sights {
		for _, name := range before.Value.volumeNames() {
			data := before.Value.Volumes[name]
			if data == "" {
				continue
			}
			j.Evidence++
			has := func(c config) bool { return slices.Contains(c.Volumes, name) }
			if after.Value.Volumes[name] == data || t.orderedAway(has, before, after) ||
				t.excusesLoss(name, born[name], before, after) {
				continue
			}
			j.ViolateAs(t.kindOfLoss(name, before, after), proof(t.confirmed(after.At).Event, before.Event, after.Event),
				"the data of volume %s was destroyed, though no config sent to the device deletes it", name)
		}
		for name, data := range after.Value.Volumes {
			if before.Value.Volumes[name] != data {
				born[name] = before.Value.Began
			}
		}
		before = after
	}
	if t.final != nil && t.final.ending == quiet {
		appsStoppedForGood(t, j)
	}
}

func (t *timeline) kindOfLoss(volume string, before, after history.Entry[sight]) string {
	boot := latest(t.starts, after.At)
	switch {
	case t.checkpointsDamaged(after.At):
		return "volume lost after damage to other files"
	case t.faulted(before.Value.Began, after.At, losesWrites):
		return "volume lost in a power cut"
	case t.contact.heard.by(boot.Value.BootID, after.At):
		return "volume lost"
	case t.newerThanBackup(volume, after.At):
		return "volume newer than the backup lost in an offline boot"
	}
	return "volume lost in an offline boot"
}

// newerThanBackup reports whether the device has named a backup, and that config lacks a volume.
func (t *timeline) newerThanBackup(volume string, at time.Duration) bool {
	backup := t.backup(at)
	return slices.ContainsFunc(t.configs, func(c history.Entry[config]) bool {
		return c.Value.Generation == backup && !slices.Contains(c.Value.Volumes, volume)
	})
}

func losesWrites(f history.Span) bool { return onDevice(step.LosesUnsynced)(f) && len(f.Paths) > 0 }

func appsStoppedForGood(t *timeline, j *harness.Judgement) {
	final := t.final.sight
	judged := slices.Clone(final.Value.Apps)
	j.Evidence += len(judged)
	for _, s := range slices.Backward(between(t.sights, 0, final.At)) {
		for _, a := range s.Value.Apps {
			if slices.ContainsFunc(judged, named(a.Name)) {
				continue
			}
			judged = append(judged, a)
			j.Evidence++
			has := func(c config) bool { return slices.ContainsFunc(c.Apps, named(a.Name)) }
			if !t.orderedAway(has, s, final) && !t.refusedForDamage(*t.final, "app/"+a.Name) {
				j.ViolateAs("app stopped", proof(t.final.desired.Event, s.Event, final.Event),
					"app %s was stopped for good, though no config sent to the device deletes it", a.Name)
			}
		}
	}
}

// orderedAway reports whether a config that deletes a thing was sent before it was seen gone.
// One that is older than the thing, or that the device had already left behind, deletes nothing.
func (t *timeline) orderedAway(has func(config) bool, lastSeen, gone history.Entry[sight]) bool {
	current := t.confirmed(lastSeen.Value.Began).Value.Generation
	existed := false
	for _, c := range t.sent(gone.At) {
		if existed && !has(c) && c.Generation >= current {
			return true
		}
		existed = existed || has(c)
	}
	return false
}

// excusesLoss covers damage to the volume's own files, and a power cut that lost writes before the device had
// reported the volume and so vouched for it. What is left of truncated data may be thrown away at any time.
func (t *timeline) excusesLoss(volume string, born time.Duration, before, after history.Entry[sight]) bool {
	damaged := t.damagesVolume(volume)
	truncated := func(f history.Span) bool { return damaged(f) && harness.Has(f, step.TruncatesFiles) }
	return t.faulted(born, after.At, truncated) || t.faulted(before.Value.Began, after.At, func(f history.Span) bool {
		said := latest(t.reports, f.From)
		return damaged(f) || losesWrites(f) && (said.At < born || !slices.Contains(said.Value.Volumes, volume))
	})
}
