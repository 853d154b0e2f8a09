package target

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

var (
	imagePattern = regexp.MustCompile(`^[\w\[][\w.:/@+\[\]-]*$`)
	userPattern  = regexp.MustCompile(`^[\w.$-]+(:[\w.$-]+)?$`)
)

// IsImage reports whether ref could name an image.
func IsImage(ref string) bool { return imagePattern.MatchString(ref) }

func (c *checker) role(n *yamlfile.Node, r Role, shape RoleShape) {
	if !IsImage(r.Image) {
		c.Errorf(n.At("image"), "%s is not the name of an image; write NAME:TAG or NAME@DIGEST", yamlfile.Quote(r.Image))
	}
	if r.Replicas > 1 && !shape.Replicated {
		c.Errorf(n.At("replicas"), "the role %s has just one node; remove replicas", shape.Name)
	}
	if r.User != "" && !userPattern.MatchString(r.User) {
		c.Errorf(n.At("user"), "%s is not a user; write USER or USER:GROUP, by name or number", yamlfile.Quote(r.User))
	}
	for _, name := range keys(r.Env) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			c.Errorf(n.At("env").Key(name), "%s cannot name a variable; write NAME: VALUE", yamlfile.Quote(name))
		}
	}
	if shape.PodLink != "" && r.Identity.ServiceAccount == "" {
		c.Errorf(n.At("identity"), "the role %s runs as in a pod; add identity: {service-account: NAMESPACE/NAME}", shape.Name)
	}
	c.ports(n, r, shape)
	c.paths(n, r)
	c.pod(n, r)
	c.identity(n.At("identity"), r.Identity)
	c.placeholders(n, r, shape)
}

func (c *checker) ports(n *yamlfile.Node, r Role, shape RoleShape) {
	for _, name := range shape.Ports {
		if _, ok := r.Ports[name]; !ok {
			c.Errorf(n.At("ports"), "the role %s lacks the port %q; add \"%s: NUMBER\" under ports", shape.Name, name, name)
		}
	}
	if r.Ready == nil {
		return
	}
	if !slices.Contains(shape.Ports, r.Ready.Port) {
		c.Known(n.At("ready", "port"), "port name", r.Ready.Port, keys(r.Ports))
	}
	if p := r.Ready.Path; p != "" && (p[0] != '/' || strings.ContainsFunc(p, func(r rune) bool { return r == ' ' || unicode.IsControl(r) })) {
		c.Errorf(n.At("ready", "path"), "%s is not an HTTP path; write one such as /healthz", yamlfile.Quote(p))
	}
}

// maxPaths bounds a role's disks, and its files, each of which is compared with all the others.
const maxPaths = 200

// paths checks a role's disks and files, and spells each in its shortest form.
func (c *checker) paths(n *yamlfile.Node, r Role) {
	if len(r.Disks) > maxPaths || len(r.Files) > maxPaths {
		c.Errorf(n, "the role has more than %d disks or files; use fewer", maxPaths)
		return
	}
	for i := range r.Disks {
		c.path(n.At("disks").Item(i), "disk", &r.Disks[i], r.Disks[:i])
	}
	var earlier []string
	for i := range r.Files {
		c.path(n.At("files").Item(i).At("path"), "file", &r.Files[i].Path, earlier)
		earlier = append(earlier, r.Files[i].Path)
	}
}

func (c *checker) path(n *yamlfile.Node, kind string, p *string, earlier []string) {
	switch {
	case strings.Contains(*p, "${"):
		c.Errorf(n, "a %s's path cannot hold a placeholder; write it out", kind)
		return
	case !path.IsAbs(*p) || path.Clean(*p) == "/" || slices.Contains(strings.Split(*p, "/"), "..") || strings.ContainsFunc(*p, unicode.IsControl):
		c.Errorf(n, "%s cannot be a %s's path; write an absolute one below /, with no \"..\"", yamlfile.Quote(*p), kind)
		return
	}
	*p = path.Clean(*p)
	for _, other := range earlier {
		if path.IsAbs(other) && (within(*p, other) || within(other, *p)) {
			c.Errorf(n, "the %s %s overlaps %s; keep one of them", kind, yamlfile.Quote(*p), yamlfile.Quote(other))
			return
		}
	}
}

func within(p, dir string) bool {
	rest, ok := strings.CutPrefix(p, dir)
	return ok && (rest == "" || rest[0] == '/')
}

func (c *checker) identity(n *yamlfile.Node, id Identity) {
	if len(id.Groups) > 0 && id.User == "" {
		c.Errorf(n.Key("groups"), "groups belong to a user; add user, or remove them")
	}
	if id.ServiceAccount == "" {
		return
	}
	at := n.At("service-account")
	namespace, name, _ := strings.Cut(id.ServiceAccount, "/")
	declared := func(o scenario.Object) bool { return identify(o) == objectID{"", "ServiceAccount", namespace, name} }
	switch {
	case id.User != "":
		c.Errorf(at, "an identity is a user or a service account, not both; remove one")
	case !c.shape.Cluster:
		c.Errorf(at, "the suite %s has no cluster to hold a service account; remove it", c.shape.Suite)
	case namespace == "" || name == "":
		c.Errorf(at, "%s does not name a service account; write NAMESPACE/NAME", yamlfile.Quote(id.ServiceAccount))
	case !slices.ContainsFunc(c.whole.Objects, declared):
		c.Errorf(at, "the service account %s is not among the objects; add a ServiceAccount of that namespace and name", yamlfile.Quote(id.ServiceAccount))
	}
}
