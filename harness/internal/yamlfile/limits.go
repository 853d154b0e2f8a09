package yamlfile

import (
	"strings"

	"github.com/goccy/go-yaml/token"
)

// MaxBytes is the size of the largest file. To have a larger one refused, it is
// enough to read one byte more.
const MaxBytes = 512 << 10

// The parser's time or memory grows faster than each of these, so they are
// checked on the tokens, before it starts.
const (
	maxTokens    = 50_000
	maxDepth     = 64
	maxKeys      = 1000
	maxKeyPath   = 1000
	maxDocuments = 8
)

// maxExpanded bounds a document with its aliases expanded, each value counting
// as its text and valueOverhead.
const (
	maxExpanded   = 2 << 20
	valueOverhead = 16
)

// The lexer reads a run of white space again for each character in it, and the
// rest of a line again for each tab.
const (
	maxBlanks = 200
	maxBreaks = 64
	maxTabs   = 100
)

// safeToLex reports whether the text is within these limits.
func (f *File) safeToLex(text string) bool {
	var blanks, breaks, tabs int
	for i := range len(text) {
		blanks++
		switch text[i] {
		case 0:
			f.record(endOf(text[:i]), "YAML cannot hold a NUL character; remove it, or save the file as UTF-8")
			return false
		case ' ':
		case '\t':
			tabs++
		case '\n':
			breaks, tabs = breaks+1, 0
		default:
			blanks, breaks = 0, 0
		}
		if blanks > maxBlanks || breaks > maxBreaks {
			f.record(endOf(text[:i]), "there are more than %d blank characters or %d line breaks in a row; remove some", maxBlanks, maxBreaks)
			return false
		}
		if tabs > maxTabs {
			f.record(endOf(text[:i]), "the line has more than %d tabs; remove some", maxTabs)
			return false
		}
	}
	return true
}

// A level is a list or mapping that is open at some token.
type level struct {
	// column is that of its entries, or 0 between brackets.
	column int
	list   bool
	keys   int
	// key is the length of its current key.
	key int
}

type nesting []level

// enter starts an entry of a block list or mapping, closing those that it ends.
func (s nesting) enter(column int, list bool) nesting {
	for len(s) > 0 {
		top := s[len(s)-1]
		if top.column == column && top.list == list {
			return s
		}
		// A list may stand in the same column as its key.
		if top.column < column || top.column == column && list {
			break
		}
		s = s[:len(s)-1]
	}
	return append(s, level{column: column, list: list})
}

// leave closes the innermost brackets.
func (s nesting) leave() nesting {
	for i := len(s) - 1; i >= 0; i-- {
		if s[i].column == 0 {
			return s[:i]
		}
	}
	return s
}

func (s nesting) keyPath() int {
	total := 0
	for _, l := range s {
		total += l.key
	}
	return total
}

// withinLimits reports whether the tokens are safe to parse.
func (f *File) withinLimits(tokens token.Tokens) bool {
	var open nesting
	var documents, count int
	for _, t := range tokens {
		if t.Type == token.CommentType {
			continue
		}
		count++
		inBrackets := len(open) > 0 && open[len(open)-1].column == 0
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			open = append(open, level{})
		case token.SequenceEndType, token.MappingEndType:
			open = open.leave()
		case token.SequenceEntryType:
			open = open.enter(t.Position.Column, true)
		case token.DoubleQuoteType:
			// The lexer loses its place after such a tab, and drops a character.
			if _, quoted, _ := strings.Cut(t.Origin, `"`); strings.Contains(strings.TrimSpace(quoted), "\t") {
				f.record(place(t), `there is a tab between these double quotes; write \t`)
				return false
			}
		case token.MappingKeyType:
			f.record(place(t), "a key that starts with \"?\" is not supported; write KEY: VALUE, or put the text in quotes")
			return false
		case token.MappingValueType:
			if t.Prev == nil {
				break
			}
			t = t.Prev
			if !inBrackets {
				open = open.enter(keyColumn(t), false)
			}
			top := &open[len(open)-1]
			top.key = len(t.Value)
			if top.keys++; top.keys > maxKeys {
				f.record(place(t), "a mapping has more than %d keys; use fewer", maxKeys)
				return false
			}
		case token.DocumentHeaderType, token.DocumentEndType, token.DirectiveType:
			documents++
		}
		switch {
		case count > maxTokens:
			f.record(place(t), "the file has more than %d keys, values and punctuation marks; make it smaller", maxTokens)
		case len(open) > maxDepth:
			f.tooDeep(place(t))
		case open.keyPath() > maxKeyPath:
			f.record(place(t), "this key and those above it come to more than %d bytes; shorten them", maxKeyPath)
		case documents > maxDocuments:
			f.secondDocument(place(t))
		default:
			continue
		}
		return false
	}
	return true
}

// keyColumn is where a key starts, its anchor, alias mark or tag included.
func keyColumn(key *token.Token) int {
	start := key
	for t, n := key.Prev, 0; t != nil && n < 3 && t.Position.Line == key.Position.Line; t, n = t.Prev, n+1 {
		if t.Type == token.AnchorType || t.Type == token.AliasType || t.Type == token.TagType {
			start = t
		}
	}
	return start.Position.Column
}

func (f *File) tooDeep(n *Node) {
	f.record(n, "lists and mappings are nested more than %d deep; flatten them", maxDepth)
}

func (f *File) secondDocument(n *Node) {
	f.record(n, "the file holds more than one document; give each a file of its own")
}

func place(t *token.Token) *Node {
	if t == nil || t.Position == nil {
		return &Node{}
	}
	return &Node{Line: t.Position.Line, Column: t.Position.Column}
}
