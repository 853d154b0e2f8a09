package yamlfile

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// YAML gives all three line breaks one meaning, but the parser miscounts lines
// unless they are spelled alike.
var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// TextOf turns a file's bytes into text with LF line breaks. With an error, it returns the text up to the bad byte.
func TextOf(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	return lineBreaks.Replace(string(decoded)), err
}

// Parse reads a file of one mapping whose "version" key may be at most the one
// given. It fails only if there is nothing to go on with; lesser problems, such
// as a duplicate key, wait in the File for those that decoding will add.
func Parse(name string, data []byte, version int) (*File, error) {
	f := &File{Name: name}
	if body := f.parse(data); body != nil {
		f.Root = f.resolve(body)
	}
	if f.Root == nil {
		return nil, f.Err()
	}
	if f.Root.Kind != Mapping {
		f.record(f.Root, "the file holds %s, not a mapping; start with \"version: %d\"", f.Root.found(), version)
		return nil, f.Err()
	}
	if n := f.Root.Get("version"); n != nil && n.Kind == Number {
		switch got, _ := strconv.ParseFloat(n.Text, 64); {
		case got > float64(version):
			// What else looks wrong may be right in that version.
			f.problems = nil
			f.record(n, "version %.20s is newer than this program, which reads version %d; upgrade Aftershock", n.Text, version)
			return nil, f.Err()
		case got < 1:
			f.record(n, "there is no version %.20s; write \"version: %d\"", n.Text, version)
		}
	}
	return f, nil
}

// parse returns the file's one document, or records why it cannot.
func (f *File) parse(data []byte) (body ast.Node) {
	if len(data) > MaxBytes {
		f.record(&Node{}, "the file is larger than %d KiB; make it smaller", MaxBytes>>10)
		return nil
	}
	text, err := TextOf(data)
	if err != nil {
		f.record(endOf(text), "this is not UTF-8 text; save the file as UTF-8")
		return nil
	}
	if !f.safeToLex(text) {
		return nil
	}
	defer func() {
		if p := recover(); p != nil {
			f.record(&Node{}, "the YAML parser gave up (%v); check the file's syntax", p)
			body = nil
		}
	}()
	tokens := lexer.Tokenize(text)
	if !f.withinLimits(tokens) {
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		f.syntaxError(err, text)
		return nil
	}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); directive || doc.Body == nil {
			continue
		}
		if body != nil {
			f.secondDocument(place(doc.Start))
			return nil
		}
		body = doc.Body
	}
	if body == nil {
		f.record(&Node{}, "the file is empty; start with the keys version, name and suite")
	}
	return body
}

func (f *File) syntaxError(err error, text string) {
	at, message := &Node{}, err.Error()
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		at, message = place(syntax.GetToken()), syntax.GetMessage()
	}
	remedy := `check the indentation, brackets and quotes, and put text that holds ": " or " #" in quotes`
	if lines := strings.Split(text, "\n"); at.Line >= 1 && at.Line <= len(lines) {
		switch line := strings.TrimLeft(lines[at.Line-1], " "); {
		case strings.HasPrefix(line, "\t"):
			remedy = "indent with spaces, not tabs"
		case strings.HasPrefix(line, "```"):
			remedy = "remove the lines of the Markdown fence"
		case strings.Contains(line, "\u00a0"):
			remedy = "replace the line's no-break spaces (U+00A0) with plain ones"
		case strings.Contains(line, "${"):
			remedy = `between brackets or braces, put text that holds "${" in quotes`
		}
	}
	f.record(at, "bad YAML: %.200s; %s", Unquoted(message), remedy)
}

// quotation matches more than a character or two between quotes, and a dump of a Go value.
var quotation = regexp.MustCompile("(?s)(^|[ :])(['\"`][^'\"`]{3}.*['\"`]|(map|\\[\\]interface ?\\{\\})[\\[{].*)")

// Unquoted returns a parser's message without the text that it quotes, which may be a Secret's.
func Unquoted(message string) string { return quotation.ReplaceAllString(message, "$1<hidden>") }

// endOf is the place just after text.
func endOf(text string) *Node {
	lastLine := text[strings.LastIndexByte(text, '\n')+1:]
	return &Node{Line: strings.Count(text, "\n") + 1, Column: utf8.RuneCountInString(lastLine) + 1}
}
