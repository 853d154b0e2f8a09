package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	maxDepth = 64
	maxKeys  = 1000
	// maxExpanded bounds a document with its aliases expanded, each value counting as its text and valueOverhead.
	maxExpanded   = 2 << 20
	valueOverhead = 16
)

const strayAlias = "this is an alias, but no anchor of its name comes before it; if it is text, put it in quotes"

// A resolver turns the parser's tree into Nodes. An alias shares its anchor's
// children, so nothing grows before its size is known.
type resolver struct {
	*File
	anchors map[*yaml.Node]*Node
	// aliased is the size of all that aliases have brought in.
	aliased int
	stopped bool
	// inSecret is set while it is under one of secretKeys.
	inSecret bool
}

// secretKeys hold a Secret's data. The kind may come after them, so they count in any mapping.
var secretKeys = []string{"data", "stringData", "equals"}

// resolve returns nil if the document passes a limit.
func (f *File) resolve(body *yaml.Node) *Node {
	r := resolver{File: f, anchors: map[*yaml.Node]*Node{}}
	root := r.node(body)
	if r.stopped {
		return nil
	}
	return root
}

func place(source *yaml.Node) *Node { return &Node{Line: source.Line, Column: source.Column} }

// stop records a limit that the document has passed, unless it has passed another.
func (r *resolver) stop(n *Node, format string, args ...any) {
	if !r.stopped {
		r.record(n, format, args...)
	}
	r.stopped = true
}

func (r *resolver) node(source *yaml.Node) *Node {
	n := place(source)
	n.secret = r.inSecret
	switch {
	case r.stopped:
		return n
	case source.Kind == yaml.AliasNode:
		return r.alias(n, r.anchors[source.Alias])
	case source.Kind == yaml.MappingNode:
		r.mapping(n, source.Content)
	case source.Kind == yaml.SequenceNode:
		n.Kind = List
		for _, value := range source.Content {
			item := r.node(value)
			n.Items = append(n.Items, item)
			n.holds(item)
		}
	default:
		n.Kind, n.Text = scalarKind(source), source.Value
	}
	if source.Style&yaml.TaggedStyle != 0 {
		r.checkTag(n, source)
	} else if source.Kind == yaml.ScalarNode && r.hasBareTag(source) {
		r.refuse(n, `YAML drops a "!" at the start of a value; put the text in quotes`)
	}
	n.size += valueOverhead + len(n.Text)
	if n.depth > maxDepth {
		r.stop(n, "lists and mappings are nested more than %d deep; flatten them", maxDepth)
	}
	if source.Anchor != "" {
		r.anchors[source] = n
	}
	return n
}

// hasBareTag reports whether a value starts with a lone "!", a tag of which the parser leaves no trace.
func (r *resolver) hasBareTag(source *yaml.Node) bool {
	if source.Value == "" || source.Line > len(r.lines) {
		return false
	}
	line := r.lines[source.Line-1]
	return source.Column <= len(line) && line[source.Column-1] == '!'
}

var kindOfTag = map[string]Kind{
	"!!null": Null, "!!str": Text, "!!int": Number, "!!float": Number, "!!bool": Bool, "!!seq": List, "!!map": Mapping,
}

// scalarKind takes a date for text, and so a float with no point, such as the commit 1234e56.
func scalarKind(source *yaml.Node) Kind {
	kind, known := kindOfTag[source.Tag]
	// The library tags -0 as a float, to keep its sign.
	pointless := source.Style == 0 && source.Tag == "!!float" && !strings.Contains(source.Value, ".") && source.Value != "-0"
	if !known || kind >= List || pointless {
		return Text
	}
	return kind
}

func (n *Node) holds(child *Node) {
	n.size += child.size
	n.depth = max(n.depth, child.depth+1)
}

// alias is given no anchor if it stands within its own.
func (r *resolver) alias(at, anchor *Node) *Node {
	if anchor == nil {
		r.refuse(at, strayAlias)
		return at
	}
	if r.aliased += anchor.size; r.aliased > maxExpanded {
		r.stop(at, "the aliases expand to more than %d MiB; use fewer, or smaller anchors", maxExpanded>>20)
		return at
	}
	n := *anchor
	n.Line, n.Column = at.Line, at.Column
	return &n
}

// checkTag refuses a tag that is not YAML's own, or that the value belies.
func (r *resolver) checkTag(n *Node, source *yaml.Node) {
	if kind, known := kindOfTag[source.Tag]; !known || kind != n.Kind || kind < List && source.Decode(new(any)) != nil {
		r.refuse(n, "the tag %s is not supported here; remove it, or put the text in quotes", n.quote(source.Tag))
	}
}

// mapping takes keys and values in turn.
func (r *resolver) mapping(n *Node, content []*yaml.Node) {
	if len(content) > 2*maxKeys {
		r.stop(place(content[2*maxKeys]), "a mapping has more than %d keys; use fewer", maxKeys)
	}
	n.Kind = Mapping
	seen := map[string]*Node{}
	var merged []*Node
	for entry := range slices.Chunk(content, 2) {
		if entry[0].Tag == "!!merge" {
			value := r.node(entry[1])
			if value.Kind == List {
				merged = append(merged, value.Items...)
			} else {
				merged = append(merged, value)
			}
			continue
		}
		key, outer := r.node(entry[0]), r.inSecret
		r.inSecret = outer || slices.Contains(secretKeys, key.Text)
		value := r.node(entry[1])
		r.inSecret = outer
		if value.Kind == Null && value.Text == "" && !r.broken[value] {
			value.Line, value.Column = key.Line, key.Column
		}
		switch first := seen[key.Text]; {
		case r.stopped:
			return
		case key.Kind >= List:
			r.Errorf(key, "a key must be text, not %s; write a name", key.found())
		case first != nil:
			r.record(key, "duplicate key %s, first given on line %d; remove one of them", Quote(key.Text), first.Line)
		default:
			seen[key.Text] = key
			n.add(Pair{key, value})
		}
	}
	// The mapping's own keys win, and then those of the earliest merge.
	for _, source := range merged {
		if source.Kind != Mapping && !r.stopped {
			r.Errorf(source, "\"<<\" merges mappings, not %s; give it an alias of a mapping", source.found())
		}
		for _, p := range source.Pairs {
			if seen[p.Key.Text] == nil {
				seen[p.Key.Text] = p.Key
				n.add(p)
			}
		}
	}
}

func (n *Node) add(p Pair) {
	n.Pairs = append(n.Pairs, p)
	n.holds(p.Key)
	n.holds(p.Value)
}
