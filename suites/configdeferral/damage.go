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

// damages reports whether a fault removed or cut short a file of the device that matches.
func damages(f history.Span, matches func(path string) bool) bool {
	return f.Node == deviceRole && harness.Has(f, step.DamagesFiles) && slices.ContainsFunc(f.Paths, matches)
}

// under reports whether a path is a directory or lies in it.
func under(p, dir string) bool { return strings.HasPrefix(p+"/", dir+"/") }

// damagesState is true of damage to anything but the volumes, and so perhaps to checkpoints or OS slots.
func (t *timeline) damagesState(f history.Span) bool {
	return damages(f, func(p string) bool {
		return !slices.ContainsFunc(t.configs, func(c history.Entry[config]) bool {
			return slices.ContainsFunc(c.Value.Volumes, func(v string) bool { return under(p, t.volumePath(v)) })
		})
	})
}

func (t *timeline) volumePath(volume string) string {
	return path.Join(t.terms.VolumesDir, t.terms.VolumeEntry.entry(volume))
}

func (t *timeline) damagesVolume(volume string) func(history.Span) bool {
	dir := t.volumePath(volume)
	return func(f history.Span) bool {
		return damages(f, func(p string) bool { return under(p, dir) || under(dir, p) })
	}
}

// dataDamaged reports whether a fault has damaged one of an app's volumes.
func (t *timeline) dataDamaged(a app, until time.Duration) bool {
	return slices.ContainsFunc(a.Volumes, func(v string) bool { return t.faulted(0, until, t.damagesVolume(v)) })
}

// refusedForDamage reports whether an item is an app or a volume whose data a fault damaged,
// and is reported as an error.
func (t *timeline) refusedForDamage(f outcome, item string) bool {
	return mentions(f.report.Value.Errors, item) && slices.ContainsFunc(f.desired.Value.Apps, func(a app) bool {
		own := item == "app/"+a.Name || slices.Contains(a.Volumes, strings.TrimPrefix(item, "volume/"))
		return own && t.dataDamaged(a, f.end.At)
	})
}

// checkpointsDamaged reports whether the device's state was damaged, and no config edited since
// has been reported as the backup, which shows that both checkpoints were written afresh.
func (t *timeline) checkpointsDamaged(at time.Duration) bool {
	return t.faulted(0, at, func(f history.Span) bool {
		stale := latest(t.configs, f.To).Value.Generation
		renewed := func(r history.Entry[report]) bool { return r.Value.Backup > stale }
		return t.damagesState(f) && !slices.ContainsFunc(between(t.reports, f.From, at), renewed)
	})
}
