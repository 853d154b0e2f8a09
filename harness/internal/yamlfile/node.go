// Package yamlfile reads and writes the YAML files that people edit. It is
// strict, and tells all of a file's errors at once, each with its place.
//
// Struct tags, which scenario.Step lists, drive the reading, the writing, the
// schemas and the reference alike.
package yamlfile

import (
	"iter"
	"reflect"
	"slices"
	"strconv"
)

// A Kind is what YAML takes a value for.
type Kind int

// The kinds. Where text is wanted, a Number or a Bool is the text it was spelled with.
const (
	Null Kind = iota
	Text
	Number
	Bool
	List
	Mapping
)

// A Node is a value with its place. Aliases and merge keys are already resolved,
// so one node may have several parents.
type Node struct {
	Kind Kind
	// Text is the spelling of a scalar, without quotes or escapes.
	Text  string
	Items []*Node
	Pairs []Pair
	// Line and Column count from 1.
	Line, Column int
	// Tag is that of the struct field from which Encode made a scalar.
	Tag reflect.StructTag

	// size and depth are what the node comes to with its aliases expanded.
	size, depth int
	// secret is set under the keys that hold a Secret's data, whose text no error may quote.
	secret bool
}

// A Pair is an entry of a mapping.
type Pair struct{ Key, Value *Node }

// Get returns a mapping's value for a key, or nil. So does a nil node.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	return n.pair(key).Value
}

// Scalars yields the values at or under n that are neither lists nor mappings. A nil node has none.
func (n *Node) Scalars() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.eachScalar(yield) }
}

func (n *Node) eachScalar(yield func(*Node) bool) (more bool) {
	if n == nil {
		return true
	}
	if n.Kind < List {
		return yield(n)
	}
	return !slices.ContainsFunc(n.Items, func(item *Node) bool { return !item.eachScalar(yield) }) &&
		!slices.ContainsFunc(n.Pairs, func(p Pair) bool { return !p.Value.eachScalar(yield) })
}

// Key returns the place of a mapping's key, or else the mapping.
func (n *Node) Key(key string) *Node {
	if p := n.pair(key); p.Key != nil {
		return p.Key
	}
	return n
}

func (n *Node) pair(key string) Pair {
	for _, p := range n.Pairs {
		if p.Key.Text == key {
			return p
		}
	}
	return Pair{}
}

// At follows keys as far as they lead, so there is always a place to blame.
func (n *Node) At(keys ...string) *Node {
	for _, key := range keys {
		next := n.Get(key)
		if next == nil {
			break
		}
		n = next
	}
	return n
}

// Item returns a list's item, or else the list.
func (n *Node) Item(i int) *Node {
	if i < len(n.Items) {
		return n.Items[i]
	}
	return n
}

// Add appends an entry to a mapping.
func (n *Node) Add(key string, value *Node) {
	n.Pairs = append(n.Pairs, Pair{&Node{Kind: Text, Text: key}, value})
}

// found says what a node is, for an error.
func (n *Node) found() string {
	switch n.Kind {
	case List:
		return "a list"
	case Mapping:
		return "a mapping"
	case Null:
		return "nothing"
	default:
		return n.quote(n.Text)
	}
}

// quote is Quote for text that stands at n.
func (n *Node) quote(text string) string {
	if n.secret {
		return "<hidden>"
	}
	return Quote(text)
}

// Quote returns a user's text fit for an error: quoted, and clipped if it is long.
func Quote(text string) string {
	const most = 80
	count := 0
	for i := range text {
		if count++; count > most {
			return strconv.Quote(text[:i]) + "..."
		}
	}
	return strconv.Quote(text)
}
