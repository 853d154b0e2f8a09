package yamlfile

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	// Text of these forms needs no quotes, between brackets and after a key.
	plainInFlow  = regexp.MustCompile(`^[\pL\pN/_]([\pL\pN/_.*=@+ -]*[\pL\pN/_.*=-])?$`)
	plainInBlock = regexp.MustCompile(`^[\pL\pN/_]([\pL\pN/_.*=@+ ,;'"()?!%&~$-]|:[\pL\pN/]|[\pL\pN]#)*$`)
	// Text of this form can stand line by line after "|".
	plainLines = regexp.MustCompile(`^[!-~][ -~]*\n( *[!-~][ -~]*\n)+$`)
	// Some reader of YAML 1.1 or 1.2 takes these for another type.
	notText = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null|` +
		`[0-9][0-9_.:e+-]*|0_*[xob][0-9a-f_]+|\d{4}-\d\d-\d\d[t ]\d.*)$`)
)

// Flow returns the node as YAML on one line.
func (n *Node) Flow() string {
	var b strings.Builder
	n.print(&b, ", ", ": ", func(text string) string { return spell(text, plainInFlow) })
	return b.String()
}

// Value is like Flow, for a node that has the rest of a line to itself, where
// text needs fewer quotes.
func (n *Node) Value() string {
	if n.Kind == Text {
		return spell(n.Text, plainInBlock)
	}
	return n.Flow()
}

// blockWidth is the longest list or mapping that Block leaves on one line.
const blockWidth = 80

// Block returns a mapping as YAML with a line for each entry. What is short stays between brackets.
func (n *Node) Block() string {
	var b strings.Builder
	n.block(&b, "", "")
	return b.String()
}

// block starts its first line with lead, and the others with indent.
func (n *Node) block(b *strings.Builder, lead, indent string) {
	short := func(n *Node) bool { return n.Kind < List || len(n.Flow()) <= blockWidth }
	for _, item := range n.Items {
		if short(item) {
			b.WriteString(lead + "- " + item.Value() + "\n")
		} else {
			item.block(b, lead+"- ", indent+"  ")
		}
		lead = indent
	}
	for _, p := range n.Pairs {
		switch {
		case p.Value.Kind == Text && plainLines.MatchString(p.Value.Text):
			b.WriteString(lead + p.Key.Flow() + ": |\n")
			for line := range strings.Lines(p.Value.Text) {
				b.WriteString(indent + "  " + line)
			}
		case short(p.Value):
			b.WriteString(lead + p.Key.Flow() + ": " + p.Value.Value() + "\n")
		default:
			b.WriteString(lead + p.Key.Flow() + ":\n")
			p.Value.block(b, indent+"  ", indent+"  ")
		}
		lead = indent
	}
}

// rawOnlyInJSON matches what YAML, which reads the JSON back, would refuse or take for a line break.
var rawOnlyInJSON = regexp.MustCompile(`[\x7f-\x9f\x{feff}\x{fffe}\x{ffff}]`)

// JSON returns a node made by Encode as JSON on one line.
func (n *Node) JSON() string {
	var b strings.Builder
	n.print(&b, ",", ":", func(text string) string {
		quoted, _ := json.Marshal(text) // A string always encodes.
		return rawOnlyInJSON.ReplaceAllStringFunc(string(quoted), func(c string) string {
			return fmt.Sprintf(`\u%04x`, []rune(c)[0])
		})
	})
	return b.String()
}

func (n *Node) print(b *strings.Builder, comma, colon string, quote func(string) string) {
	switch n.Kind {
	case Text:
		b.WriteString(quote(n.Text))
	case List:
		b.WriteByte('[')
		for i, item := range n.Items {
			if i > 0 {
				b.WriteString(comma)
			}
			item.print(b, comma, colon, quote)
		}
		b.WriteByte(']')
	case Mapping:
		b.WriteByte('{')
		for i, p := range n.Pairs {
			if i > 0 {
				b.WriteString(comma)
			}
			b.WriteString(quote(p.Key.Text) + colon)
			p.Value.print(b, comma, colon, quote)
		}
		b.WriteByte('}')
	default:
		b.WriteString(n.Text)
	}
}

func spell(text string, plain *regexp.Regexp) string {
	if plain.MatchString(text) && !strings.HasSuffix(text, " ") && !notText.MatchString(text) {
		return text
	}
	// Go's escapes are all YAML's too.
	return strconv.Quote(text)
}
