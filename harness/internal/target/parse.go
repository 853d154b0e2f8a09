package target

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// Parse reads a target file for one of the given suites, and completes it from
// that suite's reference. Its error has a line for each problem, which starts
// with FILE:LINE:COLUMN:.
func Parse(file string, data []byte, shapes []Shape) (*Target, error) {
	f, err := yamlfile.Parse(file, data, Version)
	if err != nil {
		return nil, err
	}
	var own Target
	f.Decode(f.Root, "the target", &own)
	if strings.TrimSpace(own.Name) == "" || strings.ContainsAny(own.Name, "\r\n") {
		f.Errorf(f.Root.At("name"), "the name must be one line of text; write one such as my-component")
	}
	suites := make([]string, len(shapes))
	for i, s := range shapes {
		suites[i] = s.Suite
	}
	if !f.Known(f.Root.At("suite"), "suite", own.Suite, suites) {
		return nil, f.Err()
	}
	shape := shapes[slices.Index(suites, own.Suite)]
	c := checker{File: f, shape: shape, own: &own}
	whole := own
	whole.Objects = overlayObjects(c.objectFiles(), own.Objects)
	c.whole = inherit(whole, shape)
	c.extend()
	c.roles(shape)
	c.links()
	c.objects()
	c.switches()
	c.invariants()
	c.names()
	c.values()
	c.variables()
	if err := f.Err(); err != nil {
		return nil, err
	}
	for _, r := range c.shape.Roles {
		c.whole.addPods(r)
		if r.PodLink != "" {
			c.whole.Roles[r.Name] = inPod(c.whole.Roles[r.Name], r.PodLink)
		}
	}
	c.whole.Private = privateOf(c.whole)
	return c.whole, nil
}

// A checker checks what a file says, in the light of what it inherits.
type checker struct {
	*yamlfile.File
	shape      Shape
	own, whole *Target
}

func keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// roles checks those that fill the suite's, and the extra ones.
func (c *checker) roles(of Shape) {
	n := c.Root.At("roles")
	var known []string
	for _, r := range c.shape.Roles[len(of.Roles):] {
		c.role(c.Root.At("extra-roles", r.Name), c.whole.ExtraRoles[r.Name], r)
	}
	for _, r := range of.Roles {
		known = append(known, r.Name)
		if _, ok := c.whole.Roles[r.Name]; !ok {
			c.Errorf(n, "the role %q is not filled; add it under roles", r.Name)
		}
	}
	for _, name := range keys(c.own.Roles) {
		if c.Known(n.Key(name), "role", name, known) {
			c.role(n.At(name), c.own.Roles[name], c.shape.Roles[slices.Index(known, name)])
		}
	}
}

// An objectID tells Kubernetes objects apart.
type objectID struct{ group, kind, namespace, name string }

func identify(o scenario.Object) objectID {
	kind, _ := o["kind"].(string)
	metadata, _ := o["metadata"].(map[string]any)
	namespace, _ := metadata["namespace"].(string)
	name, _ := metadata["name"].(string)
	if namespace == "" {
		namespace = "default"
	}
	version, _ := o["apiVersion"].(string)
	return objectID{version[:max(strings.Index(version, "/"), 0)], kind, namespace, name}
}

func (c *checker) objects() {
	n := c.Root.At("objects")
	if len(c.own.Objects) > 0 && !c.shape.Cluster {
		c.Errorf(c.Root.Key("objects"), "the suite %s has no cluster to hold objects; remove them", c.shape.Suite)
		return
	}
	seen := map[objectID]int{}
	for i, o := range c.own.Objects {
		at, id := n.Item(i), identify(o)
		if version, _ := o["apiVersion"].(string); version == "" || id.kind == "" || id.name == "" {
			c.Errorf(at, "this object is not a whole manifest; give it apiVersion, kind and metadata.name, each as text")
		} else if line, ok := seen[id]; ok {
			c.Errorf(at, "the %.80s %s is already on line %d; remove one of them", id.kind, yamlfile.Quote(id.name), line)
		} else {
			seen[id] = at.Line
		}
	}
}

// objectFiles reads the manifests that the file names.
func (c *checker) objectFiles() []scenario.Object {
	if len(c.own.ObjectFiles) > 0 && !c.shape.Cluster {
		c.Errorf(c.Root.Key("object-files"), "the suite %s has no cluster to hold objects; remove them", c.shape.Suite)
		return nil
	}
	var all []scenario.Object
	for i, path := range c.own.ObjectFiles {
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(c.Name), path)
		}
		objects, err := readObjectFile(path)
		if err != nil {
			c.Errorf(c.Root.At("object-files").Item(i), "%v", err)
		}
		all = overlayObjects(all, objects)
	}
	return all
}

// switches checks the defects and options that the file declares.
func (c *checker) switches() {
	for _, name := range keys(c.own.Defects) {
		if name == "" || strings.ContainsAny(name, ", \t\r\n") {
			c.Errorf(c.Root.At("defects").Key(name), "%s cannot be a defect's name; use no comma or space", yamlfile.Quote(name))
		}
	}
	for _, name := range keys(c.own.Options) {
		if option := c.own.Options[name]; len(option.Values) > 0 {
			c.Known(c.Root.At("options", name, "default"), "default", option.Default, option.Values)
		}
	}
}

// values has the suite check the timings and settings.
func (c *checker) values() {
	if c.shape.Check == nil {
		return
	}
	t := c.whole
	name, err := c.shape.Check(func(name string) time.Duration { return t.Timings[name] }, func(name string) string { return t.Settings[name] })
	if _, timing := t.Timings[name]; err != nil && timing {
		c.Errorf(c.Root.At("timings", name), "%v", err)
	} else if err != nil {
		c.Errorf(c.Root.At("settings", name), "%v", err)
	}
}

// names checks the keys that the suite defines.
func (c *checker) names() {
	invariants := slices.Concat(c.shape.Invariants, keys(c.own.Invariants))
	for _, name := range keys(c.own.Known) {
		n := c.Root.At("known")
		if c.Known(n.Key(name), "invariant", judge.InvariantOf(name), invariants) && strings.TrimSpace(c.own.Known[name]) == "" {
			c.Errorf(n.At(name), "%s is listed with no reason; say why it fails", name)
		}
	}
	for _, name := range keys(c.own.Unchecked) {
		n, reason := c.Root.At("unchecked"), strings.TrimSpace(c.own.Unchecked[name])
		if c.Known(n.Key(name), "invariant", name, c.shape.Invariants) && reason == "" {
			c.Errorf(n.At(name), "%s is listed with no reason; say why it cannot be checked", name)
		}
	}
	reference := c.shape.Reference
	if reference == nil {
		return
	}
	for _, name := range keys(c.own.Timings) {
		c.Known(c.Root.At("timings").Key(name), "timing", name, keys(reference.Timings))
	}
	for _, name := range keys(c.own.Settings) {
		c.Known(c.Root.At("settings").Key(name), "setting", name, keys(reference.Settings))
	}
}
