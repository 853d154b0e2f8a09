package suite

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/aftershock/aftershock/harness/internal/faults"
)

// A role's name becomes a host name, and the others become file names and flags.
var validName = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$`)

// Check reports the mistakes in a suite's definition.
func Check(s *Suite) error {
	var errs []error
	fail := func(format string, args ...any) {
		errs = append(errs, fmt.Errorf("suite %q: %s", s.Name, fmt.Sprintf(format, args...)))
	}
	seen := map[string]bool{"role " + APIServer: true}
	declare := func(kind, name string) {
		if !validName.MatchString(name) {
			fail("%q cannot name a %s; use up to 40 lower-case letters, digits and hyphens", name, kind)
		}
		if seen[kind+" "+name] {
			fail("the %s %q is declared twice, or is built in; give it another name", kind, name)
		}
		seen[kind+" "+name] = true
	}

	declare("suite", s.Name)
	ports := map[string][]string{}
	for _, r := range s.Roles {
		declare("role", r.Name)
		ports[r.Name] = r.Ports
		if r.InCluster && !slices.ContainsFunc(s.Links, func(l Link) bool { return l.From == r.Name && l.To == APIServer }) {
			fail("the role %q is InCluster; give it a link to APIServer", r.Name)
		}
		for _, name := range r.Faults {
			if !slices.Contains(faults.Names(), name) {
				fail("the role %q asks for the unknown fault %q; use one of %v", r.Name, name, faults.Names())
			}
		}
		for _, alias := range r.Aliases {
			declare("role", alias)
		}
	}
	for _, l := range s.Links {
		declare("link", l.Name)
		if _, ok := ports[l.From]; !ok {
			fail("the link %q starts at %q; make that one of Roles", l.Name, l.From)
		}
		if l.To != APIServer && !slices.Contains(ports[l.To], l.Port) {
			fail("the link %q leads to port %q of %q; declare that role with that port", l.Name, l.Port, l.To)
		}
	}
	for _, k := range AllSteps(s) {
		declare("step", k.zero.Verb())
	}
	for _, inv := range s.Invariants {
		declare("invariant", inv.Name)
		if inv.Check == nil {
			fail("the invariant %q checks nothing; set its Check", inv.Name)
		}
	}
	if len(s.Roles) == 0 || len(s.Invariants) == 0 || s.Open == nil || len(s.Reference) == 0 {
		fail("set its Roles, Invariants, Reference and Open")
	}
	return errors.Join(errs...)
}

// NodeNames returns the names of a role's nodes.
func NodeNames(r Role, replicas int) []string {
	if !r.Replicated {
		return []string{r.Name}
	}
	names := make([]string, max(replicas, 1))
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", r.Name, i+1)
	}
	return names
}
