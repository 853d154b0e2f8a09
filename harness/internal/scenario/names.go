package scenario

import (
	"maps"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/suggest"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// The tags by which an argument mentions a thing.
const (
	tagNames    = "names"
	tagReplaces = "replaces"
	tagRefers   = "refers"
	tagEnds     = "ends"
)

// Refers returns the things of a kind that a step needs: those that it refers to or ends.
func Refers(step Step, kind string) []string {
	var names []string
	args := yamlfile.Encode(step)
	for _, m := range mentions(args, args) {
		if m.kind == kind && !m.makes() && m.name != "" && !slices.Contains(names, m.name) {
			names = append(names, m.name)
		}
	}
	return names
}

// A mention is an argument that names, refers to or ends a thing.
type mention struct {
	tag, kind, name string
	at              *yamlfile.Node
}

func (m mention) makes() bool { return m.tag == tagNames || m.tag == tagReplaces }

// mentions finds those of an encoded step, with their places in its source.
func mentions(encoded, source *yamlfile.Node) []mention {
	var found []mention
	for _, tag := range []string{tagRefers, tagEnds, tagNames, tagReplaces} {
		if kind := encoded.Tag.Get(tag); kind != "" {
			found = append(found, mention{tag, kind, encoded.Text, source})
		}
	}
	for i, item := range encoded.Items {
		found = append(found, mentions(item, source.Item(i))...)
	}
	for _, p := range encoded.Pairs {
		found = append(found, mentions(p.Value, source.At(p.Key.Text))...)
	}
	return found
}

// things is what exists at some point of a scenario.
type things struct {
	// live holds, by kind and name, true for what exists and false for what has ended.
	live map[string]map[string]bool
	// fixed holds the kinds that the suite supplies.
	fixed map[string][]string
	ends  map[string][]string
	// unread holds the words of steps that could not be read, any of which may have been a name.
	unread map[string]bool
	// unsure is set after a step whose name is missing, which may have meant anything.
	unsure bool
}

func newThings(v Vocabulary) *things {
	t := &things{live: map[string]map[string]bool{}, fixed: v.Names, ends: v.Ends, unread: map[string]bool{}}
	for kind, names := range v.Names {
		for _, name := range names {
			t.set(kind, name, true)
		}
	}
	return t
}

func (t *things) set(kind, name string, live bool) {
	if t.live[kind] == nil {
		t.live[kind] = map[string]bool{}
	}
	t.live[kind][name] = live
}

// excuse keeps one mistake in a step from being reported again wherever its name is used.
func (t *things) excuse(step *yamlfile.Node) {
	t.unread[step.Text] = true
	for _, item := range step.Items {
		t.excuse(item)
	}
	for _, p := range step.Pairs {
		t.excuse(p.Value)
	}
}

// follow checks what a step needs, and then notes what it ends and names.
func (t *things) follow(f *yamlfile.File, step Step, source *yamlfile.Node) {
	all := mentions(yamlfile.Encode(step), source)
	for _, m := range all {
		if !m.makes() && !t.live[m.kind][m.name] && !f.Full() {
			t.missing(f, m)
		}
	}
	for _, m := range all {
		if m.tag == tagEnds && t.live[m.kind][m.name] {
			t.set(m.kind, m.name, false)
		}
		if m.tag == tagReplaces {
			for earlier := range t.live[m.kind] {
				t.set(m.kind, earlier, false)
			}
		}
	}
	t.checkEnds(f, all)
	for _, m := range all {
		switch {
		case !m.makes():
		case m.name == "":
			f.Errorf(m.at, "the %s's name is empty; give it one", m.kind)
			t.unsure = true
		default:
			t.set(m.kind, m.name, true)
		}
	}
}

// checkEnds refuses a node that is at neither end of the link in the same step.
func (t *things) checkEnds(f *yamlfile.File, all []mention) {
	for _, link := range all {
		ends, known := t.ends[link.name]
		for _, node := range all {
			if known && link.kind == "link" && node.kind == "node" && t.live["node"][node.name] && !slices.Contains(ends, node.name) {
				f.Errorf(node.at, "%s is at neither end of the link %s; use one of: %s", node.name, link.name, strings.Join(ends, ", "))
			}
		}
	}
}

func (t *things) missing(f *yamlfile.File, m mention) {
	live := maps.Clone(t.live[m.kind])
	_, ended := live[m.name]
	maps.DeleteFunc(live, func(_ string, exists bool) bool { return !exists })
	known := slices.Collect(maps.Keys(live))
	_, supplied := t.fixed[m.kind]
	_, near := suggest.Closest(m.name, known)
	switch {
	case !supplied && (t.unread[m.name] || t.unsure && !near):
	case ended:
		f.Errorf(m.at, "an earlier step ended the %s %s; remove this step, or make the %s again first", m.kind, yamlfile.Quote(m.name), m.kind)
	case len(known) == 0 && !supplied:
		f.Errorf(m.at, "unknown %s %s; add a step before this one that makes it", m.kind, yamlfile.Quote(m.name))
	default:
		f.Known(m.at, m.kind, m.name, known)
	}
}
