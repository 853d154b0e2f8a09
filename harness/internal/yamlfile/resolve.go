package yamlfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// A resolver turns the parser's tree into Nodes. An alias shares its anchor's
// children, so nothing grows before its size is known.
type resolver struct {
	*File
	anchors map[string]*Node
	// aliased is the size of all that aliases have brought in.
	aliased int
	stopped bool
	// inSecret is set while it is under one of secretKeys.
	inSecret bool
}

// secretKeys hold a Secret's data. The kind may come after them, so they count in any mapping.
var secretKeys = []string{"data", "stringData", "equals"}

// resolve returns nil if the document passes a limit.
func (f *File) resolve(body ast.Node) *Node {
	r := resolver{File: f, anchors: map[string]*Node{}}
	root := r.node(body)
	if r.stopped {
		return nil
	}
	return root
}

func (r *resolver) node(source ast.Node) *Node {
	if source == nil || r.stopped {
		return &Node{secret: r.inSecret}
	}
	n := place(source.GetToken())
	n.secret = r.inSecret
	switch s := source.(type) {
	case *ast.AnchorNode:
		n = r.node(s.Value)
		r.anchors[s.Name.GetToken().Value] = n
		return n
	case *ast.AliasNode:
		return r.alias(n, s.Value.GetToken().Value)
	case *ast.TagNode:
		return r.tagged(s)
	case *ast.MappingNode:
		r.mapping(n, s.Values)
		if !s.IsFlowStyle && len(s.Values) > 0 {
			first := place(s.Values[0].Key.GetToken())
			n.Line, n.Column = first.Line, first.Column
		}
	case *ast.SequenceNode:
		n.Kind = List
		for _, value := range s.Values {
			item := r.node(value)
			n.Items = append(n.Items, item)
			n.holds(item)
		}
	case *ast.LiteralNode:
		n.Kind, n.Text = Text, s.Value.Value
	case *ast.StringNode:
		n.Kind, n.Text = Text, s.Value
		if s.Token.Type == token.StringType {
			r.unquoted(n, s.Token.Origin)
		}
	case *ast.IntegerNode, *ast.FloatNode, *ast.InfinityNode, *ast.NanNode:
		n.Kind, n.Text = Number, s.GetToken().Value
	case *ast.BoolNode:
		n.Kind, n.Text = Bool, s.GetToken().Value
	case *ast.NullNode:
		if s.GetToken().Type != token.ImplicitNullType {
			n.Text = s.GetToken().Value
		}
	default:
		r.refuse(n, "this YAML is not supported here; write text, a list or a mapping")
	}
	n.size += valueOverhead + len(n.Text)
	if n.depth > maxDepth && !r.stopped {
		r.tooDeep(n)
		r.stopped = true
	}
	return n
}

// unquoted refuses text that the parser has misread: it takes {name: db volumes: 3}
// for one long name, and drops a tab.
func (r *resolver) unquoted(n *Node, source string) {
	switch {
	case strings.Contains(n.Text, ": "):
		r.refuse(n, "%s holds a second key; put a comma before that, or put the text in quotes", n.quote(n.Text))
	case strings.Contains(strings.TrimSpace(source), "\t"):
		r.refuse(n, "there is a tab in this text; use a space, or put the text in single quotes")
	}
}

func (n *Node) holds(child *Node) {
	n.size += child.size
	n.depth = max(n.depth, child.depth+1)
}

func (r *resolver) alias(at *Node, name string) *Node {
	anchor, ok := r.anchors[name]
	if !ok {
		if len(r.anchors) == 0 || at.secret {
			r.record(at, "%s is an alias, but no anchor comes before it; if it is text, put it in quotes",
				at.quote("*"+name))
		} else if !r.Full() {
			r.Known(at, "anchor", name, slices.Collect(maps.Keys(r.anchors)))
		}
		r.markBroken(at)
		return at
	}
	if r.aliased += anchor.size; r.aliased > maxExpanded {
		r.record(at, "the aliases expand to more than %d MiB; use fewer, or smaller anchors", maxExpanded>>20)
		r.stopped = true
		return at
	}
	n := *anchor
	n.Line, n.Column = at.Line, at.Column
	return &n
}

func (r *resolver) tagged(s *ast.TagNode) *Node {
	n := r.node(s.Value)
	kinds := map[string]Kind{"!!null": Null, "!!int": Number, "!!float": Number, "!!bool": Bool, "!!seq": List, "!!map": Mapping}
	if s.Start.Value == "!!str" && n.Kind < List {
		n.Kind = Text
	} else if kind, ok := kinds[s.Start.Value]; !ok || kind != n.Kind {
		r.record(place(s.Start), "the tag %s is not supported here; remove it, or put the text in quotes",
			n.quote(s.Start.Value))
		r.markBroken(n)
	}
	return n
}

func (r *resolver) mapping(n *Node, entries []*ast.MappingValueNode) {
	n.Kind = Mapping
	seen := map[string]*Node{}
	var merged []*Node
	for _, entry := range entries {
		if entry.Key.GetToken().Type == token.MergeKeyType {
			value := r.node(entry.Value)
			if value.Kind == List {
				merged = append(merged, value.Items...)
			} else {
				merged = append(merged, value)
			}
			continue
		}
		key, outer := r.node(entry.Key), r.inSecret
		r.inSecret = outer || slices.Contains(secretKeys, key.Text)
		value := r.node(entry.Value)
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
