package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/suite"
)

// A Subject is a suite with the target that fills its roles.
type Subject struct {
	// Suite has the target's own roles and links too.
	Suite     *suite.Suite
	Reference *target.Target
	// Target is the reference unless the user gave another.
	Target *target.Target
	// Images holds each ROLE=REF that was applied to the target.
	Images []string
	// plain is the suite without them.
	plain *suite.Suite
	// passedOver is the target that the user gave, if that is of another suite.
	passedOver *target.Target
}

func newSubject(s *suite.Suite) (*Subject, error) {
	if err := checkSuite(s); err != nil {
		return nil, err
	}
	whole := *s
	sub := &Subject{Suite: &whole, plain: &whole}
	if !slices.Contains(sub.invariants(), judge.Recovers.Name) {
		whole.Invariants = append(slices.Clip(s.Invariants), judge.Recovers)
	}
	ref, err := target.Parse("the reference target of "+s.Name, s.Reference, []target.Shape{sub.Shape()})
	if err != nil {
		return nil, err
	}
	sub.Reference = ref
	sub.use(ref)
	return sub, nil
}

func (s *Subject) use(t *target.Target) {
	extended := *s.plain
	roles, links := t.Additions()
	extended.Roles, extended.Links = slices.Concat(extended.Roles, roles), slices.Concat(extended.Links, links)
	s.Suite, s.Target = &extended, t
}

// Shape returns what the suite asks of its targets.
func (s *Subject) Shape() target.Shape {
	return target.Shape{
		Suite: s.Suite.Name, Cluster: target.NeedsCluster(s.Suite), Invariants: s.invariants(),
		Reference: s.Reference, Timings: s.Suite.Timings, Check: s.Suite.CheckTarget, RecordsObjects: s.Suite.RecordsObjects,
		Roles: target.RoleShapes(s.plain.Roles, s.plain.Links),
	}
}

// Foreign reports whether some role is filled by another program than the reference's.
func (s *Subject) Foreign() bool {
	for name, role := range s.Target.Roles {
		if role.Image != s.Reference.Roles[name].Image {
			return true
		}
	}
	return false
}

func (s *Subject) invariants() []string {
	var names []string
	for _, inv := range s.Suite.Invariants {
		names = append(names, inv.Name)
	}
	return names
}

// nodeNames returns every name by which a step can mean nodes of a role.
func nodeNames(r suite.Role, t *target.Target) []string {
	return slices.Concat([]string{r.Name}, target.NodeNames(r, t.Roles[r.Name].Replicas), r.Aliases)
}

// Vocabulary returns what a fixture may name. It covers the reference too, so
// that a shipped fixture which another target cannot run is skipped, not refused.
func (s *Subject) Vocabulary() scenario.Vocabulary {
	v := scenario.Vocabulary{Suite: s.Suite.Name, Invariants: s.invariants(), Names: map[string][]string{}, Ends: map[string][]string{}, Options: map[string][]string{}}
	v.Invariants = append(v.Invariants, slices.Sorted(maps.Keys(s.Target.Invariants))...)
	for _, k := range allSteps(s.Suite) {
		v.Steps = append(v.Steps, k.Zero)
	}
	byRole := map[string][]string{}
	for _, t := range []*target.Target{s.Reference, s.Target} {
		for _, r := range s.Suite.Roles {
			byRole[r.Name] = append(byRole[r.Name], nodeNames(r, t)...)
		}
		v.Defects = slices.AppendSeq(v.Defects, maps.Keys(t.Defects))
		for name, o := range t.Options {
			v.Options[name] = o.Values
		}
	}
	_, referenceLinks := s.Reference.Additions()
	for _, l := range slices.Concat(referenceLinks, s.Suite.Links) {
		v.Names["link"] = append(v.Names["link"], l.Name)
		v.Ends[l.Name] = union(byRole[l.From], byRole[l.To])
	}
	v.Names["link"] = union(v.Names["link"])
	v.Names["node"], v.Defects = union(slices.Collect(maps.Values(byRole))...), union(v.Defects)
	return v
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Lacks says what the target is missing to run a scenario with these defects on,
// or "" if nothing.
func (s *Subject) Lacks(sc *scenario.Scenario, defects []string) string {
	if t := s.passedOver; t != nil {
		return fmt.Sprintf("the target %s is of the suite %s", t.Name, t.Suite)
	}
	t := s.Target
	for _, d := range defects {
		if _, ok := t.Defects[d]; !ok {
			return fmt.Sprintf("the target %s has no defect %s", t.Name, d)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sc.Options)) {
		if _, ok := t.Options[name]; !ok {
			return fmt.Sprintf("the target %s has no option %s", t.Name, name)
		}
	}
	checked := func(invariant string) bool { return t.Unchecked[invariant] == "" }
	if r := sc.Reproduces; r != nil && len(r.Violates) > 0 && !slices.ContainsFunc(r.Violates, checked) {
		return fmt.Sprintf("the target %s does not check %s", t.Name, strings.Join(r.Violates, ", "))
	}
	for i, line := range sc.Steps {
		if lack := s.LacksFor(line.Step); lack != "" {
			return fmt.Sprintf("step %d %s", i+1, lack)
		}
	}
	return ""
}

// LacksFor says what a step needs that the target is missing, or "" if nothing.
func (s *Subject) LacksFor(st scenario.Step) string {
	t := s.Target
	for _, link := range scenario.Refers(st, "link") {
		i := slices.IndexFunc(s.Suite.Links, func(l suite.Link) bool { return l.Name == link })
		if i < 0 {
			return fmt.Sprintf("names %s, and the target %s has no such link", link, t.Name)
		}
		if faults.NeedsOf(st)&faults.HTTP != 0 && s.Suite.Links[i].From == suite.APIServer {
			return fmt.Sprintf("names requests on %s, and the link to a webhook carries only bytes", link)
		}
	}
	for _, node := range scenario.Refers(st, "node") {
		i := slices.IndexFunc(s.Suite.Roles, func(r suite.Role) bool { return slices.Contains(nodeNames(r, t), node) })
		if i < 0 {
			return fmt.Sprintf("names %s, and the target %s has no such node", node, t.Name)
		}
		if faults.NeedsOf(st)&faults.Disk != 0 && len(t.Roles[s.Suite.Roles[i].Name].Disks) == 0 {
			return fmt.Sprintf("needs a disk on %s, and the target %s lists none", node, t.Name)
		}
	}
	return ""
}
