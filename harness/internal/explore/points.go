package explore

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

// pointName is the name of a point's trap in its scenario.
const pointName = "sweep"

// points returns each site with each fault that is swept there. A kind that is named, and that a sweep would not try
// unasked, is tried at the first site of each kind in each piece of work.
func points(sites []site, names []string, wait time.Duration) (all []suite.Point) {
	var kinds []faults.Kind
	for _, k := range faults.Kinds() {
		swept := func(s site) bool { return k.Swept != nil && k.Suits(s.Site) && k.Swept(s.Site) }
		if k.Among(names) && !slices.ContainsFunc(sites, swept) {
			k.Swept = func(s faults.Site) bool { return s.First }
		}
		if k.Wanted(names, nil) && k.Swept != nil {
			kinds = append(kinds, k)
		}
	}
	for _, s := range sites {
		for _, k := range kinds {
			if k.Suits(s.Site) && k.Swept(s.Site) {
				all = append(all, s.point(k, wait))
			}
		}
	}
	return all
}

// point puts a fault at the site. A trap with no window is waited for after the last step, where that changes nothing.
func (s site) point(k faults.Kind, wait time.Duration) suite.Point {
	s.Name = pointName
	// The arguments depend on nothing that differs between recordings, so that shards agree on them.
	key := checksum(scenario.Args(step.HoldRequest{RequestMatch: s.Request}) + s.Disk.Op)
	f := k.Make(s.Site, rand.New(rand.NewPCG(uint64(key), uint64(s.set+s.Disk.Nth))))
	p := suite.Point{Words: k.Name + " " + s.words, After: map[int][]scenario.Step{}}
	add := func(after int, steps ...scenario.Step) { p.After[after] = append(p.After[after], steps...) }
	if f.Begin != nil {
		add(s.set, f.Begin)
	}
	switch {
	case f.Late:
		s.ended = math.MaxInt
	case s.On&faults.Operation == 0:
		add(s.set, f.Then...)
		if k.Effects&step.Restarts != 0 && len(f.End) == 0 {
			add(s.set, step.AwaitReady{Node: s.Node})
		}
	case len(f.End) == 0:
		add(math.MaxInt, step.AwaitHit{Name: s.Name, Within: wait})
		add(math.MaxInt, f.Then...)
	default:
		add(max(s.set, s.bitten), step.AwaitHit{Name: s.Name, Within: wait + (2 * s.late).Round(time.Second)})
		add(max(s.set, s.bitten), f.Then...)
	}
	add(max(s.set, s.bitten, s.ended), f.End...)
	return p
}

func checksum(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

// withPoint returns the fixture with a point's steps put in.
func withPoint(base *scenario.Scenario, p suite.Point, number int) *scenario.Scenario {
	var steps []scenario.Line
	taken, note := 0, p.Words
	for _, after := range slices.Sorted(maps.Keys(p.After)) {
		upTo := min(max(after, 0), len(base.Steps))
		steps, taken = append(steps, base.Steps[taken:upTo]...), upTo
		for _, s := range p.After[after] {
			steps, note = append(steps, scenario.Line{Step: s, Note: note}), ""
		}
	}
	sc := withSteps(base, append(steps, base.Steps[taken:]...))
	sc.Name, sc.Summary = fmt.Sprintf("%s-point-%d", base.Name, number), "A sweep tried: "+p.Words+"."
	sc.Source, sc.Reproduces = "", nil
	return sc
}

// Share returns the points that fall to one of several shards, counting from 1. Each shard
// makes its own recording, so a point goes by its first step and not by its place in the list.
func Share(points []suite.Point, shard, shards int) []suite.Point {
	return slices.DeleteFunc(slices.Clone(points), func(p suite.Point) bool {
		var fault string
		if steps := withPoint(&scenario.Scenario{}, p, 0).Steps; len(steps) > 0 {
			fault = steps[0].Step.Verb() + scenario.Args(steps[0].Step)
		}
		return int(checksum(fault)%uint32(shards)) != shard-1
	})
}
