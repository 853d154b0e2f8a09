package faults

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
)

// everySite has a few sites of each sort, at a place that has everything.
func everySite() (sites []Site) {
	place := Site{Has: ^Need(0), Node: "n", Role: "n", Leader: "n", Link: "l", From: "n", Name: "trap", Object: "a"}
	for _, place.On = range []Aim{Node, Link, Cluster, Request, Event, DiskOp} {
		for _, place.When = range []string{before, after} {
			for _, verb := range []string{"get", "list", "watch", "create", "update", "delete"} {
				place.Request = step.RequestMatch{Link: "l", APIVerb: verb, Resource: "pods"}
				place.Event = step.EventMatch{Link: "l", Resource: "pods"}
				sites = append(sites, place)
			}
		}
	}
	return sites
}

func TestEveryKindMakesValidStepsOfItsVerb(t *testing.T) {
	v := scenario.Vocabulary{Suite: "s", Names: map[string][]string{"node": {"n"}, "link": {"l"}}}
	for _, row := range Table {
		v.Steps = append(v.Steps, row.Step)
	}
	r, names := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	for _, k := range Kinds() {
		assert.False(t, names[k.Name], "two kinds are named %s", k.Name)
		names[k.Name] = true
		assert.Positive(t, k.Weight, k.Name)
		assert.NotZero(t, k.Effects, "%s has no effect, so nothing can excuse it", k.Name)
		sites := slices.DeleteFunc(everySite(), func(s Site) bool { return !k.Suits(s) })
		assert.NotEmpty(t, sites, "%s fits no site", k.Name)
		for _, s := range sites {
			f := k.Make(s, r)
			steps := slices.DeleteFunc([]scenario.Step{f.Begin}, func(s scenario.Step) bool { return s == nil && f.Late })
			if s.On&Operation != 0 && !f.Late {
				steps = append(steps, step.AwaitHit{Name: s.Name})
			}
			steps = slices.Concat(steps, f.Then, f.End)
			sc := &scenario.Scenario{Name: "x", Suite: "s", Steps: scenario.Lines(steps...)}
			require.NoError(t, scenario.Check(sc, v), k.Name)
			require.True(t, slices.ContainsFunc(steps, func(s scenario.Step) bool { return s.Verb() == k.Verb }), k.Name)
		}
	}
}

// The fields of a match only narrow a fault, and are the site's to give.
func TestEveryArgumentOfAFaultIsDrawn(t *testing.T) {
	r, drawn := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	for _, k := range Kinds() {
		for _, s := range slices.Repeat(everySite(), 5) {
			if !k.Suits(s) {
				continue
			}
			f := k.Make(s, r)
			for _, made := range slices.Concat([]scenario.Step{f.Begin}, f.Then, f.End) {
				if made == nil || RowOf(made.Verb()).Effects == 0 {
					continue
				}
				for field, value := range reflect.ValueOf(made).Fields() {
					if name := made.Verb() + " " + field.Name; !field.Anonymous {
						drawn[name] = drawn[name] || !value.IsZero()
					}
				}
			}
		}
	}
	delete(drawn, "edit-child Merge") // Only a user knows a patch for their object.
	for name, ever := range drawn {
		assert.True(t, ever, "no kind of fault draws %s", name)
	}
}

func TestAFaultHasTheEffectsOfItsRow(t *testing.T) {
	assert.True(t, Has(history.Span{Verb: "power-cut"}, step.Kills|step.Cuts))
	assert.False(t, Has(history.Span{Verb: "reboot"}, step.Kills))
	assert.False(t, Has(history.Span{Verb: "of-a-later-release"}, ^step.Effect(0)))
}

func TestAnArmedFaultNeedsWhatItsTriggerDoes(t *testing.T) {
	assert.Zero(t, NeedsOf(step.Crash{}))
	assert.Equal(t, Disk, NeedsOf(step.Crash{At: &step.Trigger{Disk: &step.DiskMatch{}}}))
	assert.Equal(t, HTTP, NeedsOf(step.Pause{At: &step.Trigger{Request: &step.RequestMatch{}}}))
}
