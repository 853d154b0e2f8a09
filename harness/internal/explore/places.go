package explore

import (
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/faults"
	"github.com/aftershock/aftershock/harness/internal/suggest"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/suite"
)

// places returns where a fault can go in a subject: its nodes and their disks, its links with their requests and
// events, and its cluster.
func places(s *catalog.Subject) (all []faults.Place) {
	at := func(p faults.Place, on faults.Aim, needs faults.Need) {
		if p.On = on; needs&^p.Has == 0 {
			all = append(all, p)
		}
	}
	for _, role := range s.Suite.Roles {
		node := placeOf(s, role)
		at(node, faults.Node, 0)
		at(node, faults.DiskOp, faults.Disk)
		if !role.Supporting {
			at(node, faults.Cluster, faults.APIServer)
		}
		for _, l := range s.Suite.Links {
			// A webhook is a link of the role that serves it.
			if l.Spare || l.From != role.Name && (l.From != suite.APIServer || l.To != role.Name) {
				continue
			}
			link := node
			if link.Link = l.Name; l.To != suite.APIServer {
				link.Has &^= faults.APIServer
			}
			if target.CarriesHTTP(l) {
				link.Has |= faults.HTTP
			}
			at(link, faults.Link, 0)
			if !role.Supporting {
				at(link, faults.Request, faults.HTTP)
			}
			at(link, faults.Event, faults.APIServer)
		}
	}
	return all
}

// placeOf returns what all the places of a role share.
func placeOf(s *catalog.Subject, role suite.Role) faults.Place {
	filled := s.Target.Roles[role.Name]
	p := faults.Place{
		Site:  faults.Site{Node: role.Name, Role: role.Name},
		Nodes: []string{role.Name}, Asks: role.Faults, Supporting: role.Supporting,
	}
	if len(filled.Disks) > 0 && role.Supporting {
		p.Spared = faults.Disk
	} else if len(filled.Disks) > 0 {
		p.Has |= faults.Disk
	}
	if target.NeedsCluster(s.Suite) {
		p.Has |= faults.APIServer
	}
	if role.InCluster {
		p.Has |= faults.InCluster
	}
	switch {
	case filled.Replicas <= 1:
	case len(role.Aliases) > 0:
		p.Has, p.Leader = p.Has|faults.Standby, role.Aliases[0]
		p.Nodes = slices.Concat(p.Nodes, role.Aliases, []string{p.Leader, p.Leader})
	default:
		p.Nodes = append(p.Nodes, target.NodeNames(role, filled.Replicas)...)
	}
	return p
}

// Faults returns the kinds of fault that fit a subject, of those that --faults names.
func Faults(s *catalog.Subject, names []string) []faults.Choice {
	return faults.Choose(places(s), names)
}

// CheckFaults refuses a name that is unknown, or for which the subject has no place.
func CheckFaults(s *catalog.Subject, names []string) error {
	for _, name := range names {
		if !slices.Contains(faults.Names(), name) {
			return suggest.Unknown("fault", name, faults.Names())
		}
		reaches := func(k faults.Kind) bool {
			k.Needs &^= faults.StaleReads // Only a run can tell.
			return k.Wanted([]string{name}, nil) &&
				slices.ContainsFunc(places(s), func(p faults.Place) bool { return k.Reaches(p.For(k)) })
		}
		if !slices.ContainsFunc(faults.Kinds(), reaches) {
			return fmt.Errorf("the target %s has no place for %s; 'aftershock list %s' shows the faults that fit",
				s.Target.Name, name, s.Suite.Name)
		}
	}
	return nil
}
