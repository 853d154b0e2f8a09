package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/suite"
)

// A role's name becomes a host name, and the others become file names and flags.
var validName = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$`)

// checkSuite reports the mistakes in a suite's definition.
func checkSuite(s *suite.Suite) error {
	var errs []error
	fail := func(format string, args ...any) {
		errs = append(errs, fmt.Errorf("suite %q: %s", s.Name, fmt.Sprintf(format, args...)))
	}
	seen := map[string]bool{"role " + suite.APIServer: true}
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
		if r.InCluster && !slices.ContainsFunc(s.Links, func(l suite.Link) bool { return l.From == r.Name && l.To == suite.APIServer }) {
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
		if l.To != suite.APIServer && !slices.Contains(ports[l.To], l.Port) {
			fail("the link %q leads to port %q of %q; declare that role with that port", l.Name, l.Port, l.To)
		}
	}
	for _, k := range allSteps(s) {
		declare("step", k.Zero.Verb())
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
