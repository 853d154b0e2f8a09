package target

import (
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
	"github.com/aftershock/aftershock/harness/suite"
)

// A Link is a route that a target adds to its suite's.
type Link struct {
	From    string `yaml:"from" doc:"The role that calls, or apiserver for a webhook."`
	To      string `yaml:"to" doc:"The role that is called."`
	Port    string `yaml:"port" doc:"The name of one of that role's ports."`
	Service string `yaml:"service,omitempty" doc:"NAMESPACE/NAME:PORT of a Service by whose names the caller reaches the role's first node. A webhook needs one."`
	Spare   bool   `yaml:"spare,omitempty" doc:"Keep the faults of sweep and soak off it."`
}

var (
	// A role's name is part of a host name, and must not read as that of another role's node.
	roleName       = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,48}[a-z0-9])?$`)
	linkName       = regexp.MustCompile(`^[a-z][a-z0-9-]{0,119}$`)
	servicePattern = regexp.MustCompile(`^([a-z0-9-]+)/([a-z0-9-]+):([1-9]\d{0,4})$`)
)

func (l Link) service() suite.Service {
	parts := servicePattern.FindStringSubmatch(l.Service)
	if parts == nil {
		return suite.Service{}
	}
	port, _ := strconv.Atoi(parts[3]) // The pattern has seen to it.
	return suite.Service{Namespace: parts[1], Name: parts[2], Port: port}
}

// Additions returns the roles and links that a target adds to its suite's. An extra role with a
// service account runs as in a pod, and has a link of its own to the API server.
func (t *Target) Additions() (roles []suite.Role, links []suite.Link) {
	for _, name := range keys(t.ExtraRoles) {
		identity := t.ExtraRoles[name].Identity
		roles = append(roles, suite.Role{Name: name, Replicated: true, InCluster: identity.ServiceAccount != ""})
		if identity.ServiceAccount != "" || identity.User != "" {
			links = append(links, suite.Link{Name: name + "-apiserver", From: name, To: suite.APIServer, Requests: true})
		}
	}
	for _, name := range keys(t.Links) {
		l := t.Links[name]
		links = append(links, suite.Link{Name: name, From: l.From, To: l.To, Port: l.Port, Service: l.service(), Spare: l.Spare})
	}
	return roles, links
}

// RoleShapes returns what is asked of some roles, given all the links.
func RoleShapes(roles []suite.Role, links []suite.Link) (shapes []RoleShape) {
	for _, r := range roles {
		shape := RoleShape{Name: r.Name, Ports: r.Ports, Replicated: r.Replicated, Aliases: r.Aliases}
		for _, l := range links {
			if l.From == r.Name {
				shape.Links = append(shape.Links, l.Name)
			}
			if l.From == r.Name && l.To == suite.APIServer && r.InCluster {
				shape.PodLink = l.Name
			}
		}
		shapes = append(shapes, shape)
	}
	return shapes
}

// extend checks the names of the target's additions, and takes them into the shape and the roles.
func (c *checker) extend() {
	nodes, links := []string{suite.APIServer, "kubernetes"}, []string{}
	for _, r := range c.shape.Roles {
		nodes, links = slices.Concat(nodes, r.Aliases, []string{r.Name}), append(links, r.Links...)
	}
	for _, name := range keys(c.own.ExtraRoles) {
		at := c.Root.At("extra-roles").Key(name)
		isNode := func(role string) bool {
			return slices.Contains(NodeNames(suite.Role{Name: role, Replicated: true}, 9), name)
		}
		if !roleName.MatchString(name) {
			c.Errorf(at, "%s cannot name a role; use up to 50 lower-case letters, digits and hyphens", yamlfile.Quote(name))
		} else if slices.Contains(nodes, name) || slices.ContainsFunc(slices.Concat(nodes, keys(c.own.ExtraRoles)), isNode) {
			c.Errorf(at, "the name %s is taken; give the role another, or put it under roles if it is the suite's", name)
		} else if id := c.own.ExtraRoles[name].Identity; id.User != "" && !c.shape.Cluster {
			c.Errorf(at, "the suite %s has no cluster for an identity; remove it", c.shape.Suite)
		}
	}
	extraRoles, extraLinks := c.whole.Additions()
	for _, l := range extraLinks {
		if at := c.Root.At("links").Key(l.Name); slices.Contains(links, l.Name) {
			c.Errorf(at, "there is a link %s already; give this one another name", l.Name)
		} else if !linkName.MatchString(l.Name) && l.To != suite.APIServer {
			c.Errorf(at, "%s cannot name a link; use lower-case letters, digits and hyphens", yamlfile.Quote(l.Name))
		}
		links = append(links, l.Name)
	}
	c.shape.Roles = slices.Clone(c.shape.Roles)
	for i, r := range c.shape.Roles {
		c.shape.Roles[i].Links = slices.Concat(r.Links, RoleShapes([]suite.Role{{Name: r.Name}}, extraLinks)[0].Links)
	}
	c.shape.Roles = append(c.shape.Roles, RoleShapes(extraRoles, extraLinks)...)
	c.whole.Roles = overlay(c.whole.ExtraRoles, c.whole.Roles)
}

func (c *checker) links() {
	// A node reaches all its Services at one address, and the API server has a port there too.
	taken := map[Link]string{}
	for _, r := range c.shape.Roles {
		if r.PodLink != "" {
			taken[Link{From: r.Name, Port: strconv.Itoa(PodAPIPort)}] = r.PodLink
		}
	}
	callers := keys(c.whole.Roles)
	if c.shape.Cluster {
		callers = append(callers, suite.APIServer)
	}
	for _, name := range keys(c.own.Links) {
		n, l := c.Root.At("links", name), c.own.Links[name]
		c.Known(n.At("from"), "role", l.From, callers)
		if c.Known(n.At("to"), "role", l.To, keys(c.whole.Roles)) {
			c.Known(n.At("port"), "port name", l.Port, keys(c.whole.Roles[l.To].Ports))
		}
		s := l.service()
		use := Link{From: l.From, Port: strconv.Itoa(s.Port)}
		if l.From == suite.APIServer {
			use.Service = l.Service
		}
		switch at := n.At("service"); {
		case l.Service == "" && l.From != suite.APIServer:
		case s.Port == 0 || s.Port > 65535:
			c.Errorf(at, "the link %s needs the Service that is called; write service: NAMESPACE/NAME:PORT", name)
		case l.From == l.To:
			c.Errorf(at, "a role cannot call its own Service; remove service")
		case taken[use] != "":
			c.Errorf(at, "the link %s takes %s to that port already; give this Service another", taken[use], l.From)
		case l.From == suite.APIServer && !c.whole.hasService(s):
			c.Errorf(at, "the objects have no Service %s/%s with the port %d; add it", s.Namespace, s.Name, s.Port)
		default:
			taken[use] = name
		}
	}
}

func (t *Target) hasService(s suite.Service) bool {
	ports, _, _ := unstructured.NestedFieldNoCopy(t.object(objectID{"", "Service", s.Namespace, s.Name}), "spec", "ports")
	list, _ := ports.([]any)
	return slices.ContainsFunc(list, func(item any) bool {
		port, _ := item.(map[string]any)
		return yamlfile.Encode(port["port"]).Text == strconv.Itoa(s.Port)
	})
}

// object returns nil if there is none.
func (t *Target) object(id objectID) scenario.Object {
	if i := slices.IndexFunc(t.Objects, func(o scenario.Object) bool { return identify(o) == id }); i >= 0 {
		return t.Objects[i]
	}
	return nil
}
