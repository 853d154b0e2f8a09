package target

import (
	"maps"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/internal/scenario"
)

// inherit completes t from the reference, which may be nil and is left as it is.
func inherit(t Target, shape Shape) *Target {
	reference := shape.Reference
	if reference == nil {
		t.Timings = overlay(shape.Timings, t.Timings)
		return &t
	}
	timings := reference.Timings
	if len(t.Roles)+len(t.ExtraRoles) > 0 {
		timings = shape.Untuned(timings)
	}
	t.Timings = overlay(timings, t.Timings)
	t.Settings = overlay(reference.Settings, t.Settings)
	keepsRole := slices.ContainsFunc(keys(reference.Roles), func(name string) bool {
		_, replaced := t.Roles[name]
		return !replaced
	})
	if !keepsRole {
		return &t
	}
	links := maps.Clone(reference.Links)
	maps.DeleteFunc(links, func(_ string, l Link) bool { return t.Roles[l.From].Image != "" || t.Roles[l.To].Image != "" })
	t.Roles, t.Links = overlay(reference.Roles, t.Roles), overlay(links, t.Links)

	// A switch that only a replaced role listened to would now do nothing, and a
	// fixture that needs it must be skipped rather than pass for held.
	before, after := reference.placeholders(), t.placeholders()
	lost := func(placeholder string) bool { return before[placeholder] && !after[placeholder] }
	if !lost("defects") {
		t.Defects = overlay(reference.Defects, t.Defects)
	}
	options := maps.Clone(reference.Options)
	maps.DeleteFunc(options, func(name string, _ Option) bool { return lost("option." + name) })
	t.Options = overlay(options, t.Options)
	t.Objects = overlayObjects(reference.Objects, t.Objects)
	return &t
}

// Untuned returns timings with the suite's own in place of those that are tuned to its reference.
func (s Shape) Untuned(timings map[string]time.Duration) map[string]time.Duration {
	timings = maps.Clone(timings)
	for name, patient := range s.Timings {
		if timings[name] == s.Reference.Timings[name] {
			timings[name] = patient
		}
	}
	return timings
}

func overlay[V any](below, above map[string]V) map[string]V {
	if len(below) == 0 {
		return above
	}
	merged := maps.Clone(below)
	maps.Copy(merged, above)
	return merged
}

// overlayObjects replaces an object in its place, since later ones may need it.
func overlayObjects(below, above []scenario.Object) []scenario.Object {
	merged := slices.Clone(below)
	for _, o := range above {
		id := identify(o)
		if i := slices.IndexFunc(below, func(b scenario.Object) bool { return identify(b) == id }); i >= 0 {
			merged[i] = o
		} else {
			merged = append(merged, o)
		}
	}
	return merged
}

// placeholders returns those that any role uses.
func (t *Target) placeholders() map[string]bool {
	used := map[string]bool{}
	for _, r := range t.Roles {
		texts := slices.Concat(r.Command, r.Args, slices.Collect(maps.Values(r.Env)))
		for _, f := range r.Files {
			texts = append(texts, f.Content)
		}
		for _, text := range texts {
			// An unclosed placeholder is reported where the role is checked.
			_, _ = Expand(text, func(name string) (string, error) {
				used[name] = true
				return "", nil
			})
		}
	}
	return used
}
