package configdeferral

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

func noUnorderedDestruction(t *timeline, j *harness.Judgement) {
	// born holds when the present data of each volume was first seen.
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
			if after.Value.Volumes[name] == data || t.orderedAway(has, before, after) || t.excusesLoss(name, born[name], before, after) {
				continue
			}
			j.Violatef(proof(t.confirmed(after.At).Event, before.Event, after.Event),
				"the data of volume %s was destroyed, though no config sent to the device deletes it", name)
		}
		for name, data := range after.Value.Volumes {
			if before.Value.Volumes[name] != data {
				born[name] = after.Value.Began
			}
		}
		before = after
	}
	if t.final != nil && t.final.ending != restless {
		j.Evidence++
		appsStoppedForGood(t, j)
	}
}

func appsStoppedForGood(t *timeline, j *harness.Judgement) {
	final := t.final.sight
	judged := slices.Clone(final.Value.Apps)
	for _, s := range slices.Backward(between(t.sights, 0, final.At)) {
		for _, a := range s.Value.Apps {
			if slices.ContainsFunc(judged, named(a.Name)) {
				continue
			}
			judged = append(judged, a)
			if !t.orderedAway(func(c config) bool { return slices.ContainsFunc(c.Apps, named(a.Name)) }, s, final) {
				j.Violatef(proof(t.final.desired.Event, s.Event, final.Event),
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

// excusesLoss covers damage to the volume's own files, and a power cut before the device had
// reported the volume and so vouched for it.
func (t *timeline) excusesLoss(volume string, born time.Duration, before, after history.Entry[sight]) bool {
	dir := path.Join(t.terms.VolumesDir, volume) + "/"
	touches := func(p string) bool { return strings.HasPrefix(p+"/", dir) || strings.HasPrefix(dir, p+"/") }
	vouches := func(r history.Entry[report]) bool { return slices.Contains(r.Value.Volumes, volume) }
	return t.faulted(before.Value.Began, after.At, func(f history.Span) bool {
		return filesDamaged(f) && slices.ContainsFunc(f.Paths, touches) ||
			onDevice(step.PowerCut{})(f) && !slices.ContainsFunc(between(t.reports, born, f.From), vouches)
	})
}
