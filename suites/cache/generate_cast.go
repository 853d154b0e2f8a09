package cache

import (
	"maps"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/draw"
)

// A cast is the few objects and ways of asking that a scenario keeps to, so that work and faults often meet on one.
type cast struct {
	resource string
	// live and free are keys.
	live, free []string
	namespaces []string
	// label is what the objects are labelled with, if they are, and field the selectable field that changes.
	label, field string
	queries      []query
}

// A query is what one of a client's informers, or its lists, ask for.
type query struct{ namespace, selector, fieldSelector, format string }

// nameFamilies are names that a cache may take for each other, or for something else.
var nameFamilies = [][]string{
	{"a", "b", "c", "d"},
	{"edge", "edge-1", "edge-10", "edge-1.example.com"},
	{"a", "a.tmp", "a.json", "a.bak", "tmp-a"},
	{"default", "status", "watch", "namespaces", "list", "kubelet", "configmaps"},
	{strings.Repeat("n", 253), strings.Repeat("n", 252), strings.Repeat("n", 63), "0"},
	// These need the looser rule of RBAC's names.
	{"a", "tmp_a", "tmp_b", ".a.swp", "a~"},
	{"system:edge", "system:Edge", "system_edge", "system:edge:a b"},
}

var namespacePairs = [][]string{
	{"", "default-2"}, {"edge", "edge-1"}, {"a", "kubelet"}, {"", "namespaces"}, {"kube-node-lease", "kube-public"},
}

// labelValues follow a key. The last of them removes the label.
var labelValues = []string{"=web", "=web", "=web-2", "=", ""}

var fieldValues = map[string][]string{
	"spec.unschedulable": {"false", "true"},
	"spec.nodeName":      {"edge-1", "edge-10"},
	"status.phase":       {"Pending", "Running"},
}

func (g *generator) drawCast(resource string) *cast {
	c := &cast{resource: resource, namespaces: []string{""}}
	if resource != nodes && g.Chance(0.45) {
		c.namespaces = draw.Pick(g.Script, namespacePairs...)
	}
	var names []string
	for len(names) < 3 {
		names = slices.DeleteFunc(slices.Clone(draw.Pick(g.Script, nameFamilies...)), func(name string) bool {
			return checkName(resource, name) != nil
		})
	}
	g.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for _, name := range names[:min(len(names), 4/len(c.namespaces))] {
		for _, namespace := range c.namespaces {
			c.free = append(c.free, keyOf(namespace, name))
		}
	}
	// Each way of asking has its own code in a cache, but most of what can go wrong is in that for a plain list.
	if g.Chance(0.3) {
		c.queries = []query{{namespace: c.namespaces[0]}}
		return c
	}
	if g.Chance(0.5) {
		c.label = draw.Pick(g.Script, "app", "app.kubernetes.io/name")
	}
	if fields := slices.Sorted(maps.Keys(resources[resource].fields)); len(fields) > 0 && g.Chance(0.5) {
		c.field = draw.Pick(g.Script, fields...)
	}
	for range draw.Pick(g.Script, 1, 2, 2, 3) {
		c.queries = append(c.queries, g.drawQuery(c, names[0]))
	}
	return c
}

func (g *generator) drawQuery(c *cast, name string) query {
	q := query{namespace: draw.Pick(g.Script, c.namespaces...), format: g.format}
	if c.resource != nodes && g.Chance(0.2*float64(len(c.namespaces))) {
		q.namespace = allNamespaces
	}
	if c.resource == gateways {
		q.format = "" // No client of a custom resource asks for protobuf.
	}
	if g.Chance(0.12) {
		q.format = asMetadata
	}
	if c.label != "" && g.Chance(0.7) {
		form := draw.Pick(g.Script, "KEY=web", "KEY=web", "KEY!=web", "KEY=", "KEY", "!KEY", "KEY in (web,web-2)",
			"KEY notin (web-2)", "KEY,KEY!=web-2")
		q.selector = strings.ReplaceAll(form, "KEY", c.label)
	}
	switch {
	case c.field != "" && g.Chance(0.7):
		q.fieldSelector = c.field + draw.Pick(g.Script, "=", "=", "!=") + fieldValues[c.field][0]
	case g.Chance(0.08):
		q.fieldSelector = "metadata.name" + draw.Pick(g.Script, "=", "!=") + name
	case q.namespace == allNamespaces && g.Chance(0.1):
		q.fieldSelector = "metadata.namespace!=" + namespaceOf(c.resource, c.namespaces[0])
	}
	return q
}

// labels returns a new value for the cast's label, or nothing.
func (g *generator) labels() string {
	if g.label == "" || g.Chance(0.25) {
		return ""
	}
	return g.label + draw.Pick(g.Script, labelValues...)
}

// fields returns a new value for the cast's field, if that can be set by a creation or else by an update.
func (g *generator) fields(creating bool) string {
	if g.field == "" || creating && g.field == "status.phase" || !creating && g.field == "spec.nodeName" {
		return ""
	}
	return g.field + "=" + draw.Pick(g.Script, fieldValues[g.field]...)
}
