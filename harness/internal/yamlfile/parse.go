package yamlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file. To have a larger one refused, it is
// enough to read one byte more.
const MaxBytes = 512 << 10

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
func (f *File) parse(data []byte) (body *yaml.Node) {
	if len(data) > MaxBytes {
		f.record(&Node{}, "the file is larger than %d KiB; make it smaller", MaxBytes>>10)
		return nil
	}
	text, err := TextOf(data)
	if err != nil {
		f.record(endOf(text), "this is not UTF-8 text; save the file as UTF-8")
		return nil
	}
	text = forTheParser(text)
	for line := range strings.Lines(text) {
		f.lines = append(f.lines, []rune(line))
	}
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			if body == nil {
				f.record(&Node{}, "the file is empty; start with the keys version, name and suite")
			}
			return body
		case err != nil:
			f.syntaxError(err, text)
			return nil
		case document.Content[0].Tag == "!!null" && document.Content[0].Value == "":
		case body != nil:
			f.record(place(&document), "the file holds more than one document; give each a file of its own")
			return nil
		default:
			body = document.Content[0]
		}
	}
}

var (
	directive12 = regexp.MustCompile(`\A((?:\s*#.*\n)*\s*%YAML[ \t]+1\.)2`)
	// jsonEscape matches a surrogate pair, or else any escape, so that it stays in step.
	jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)
)

// forTheParser respells the two things that the parser refuses of YAML 1.2: its directive, and JSON's surrogate pairs.
func forTheParser(text string) string {
	if !json.Valid([]byte(text)) {
		return directive12.ReplaceAllString(text, "${1}1")
	}
	return jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if len(escape) > 2 {
			_ = json.Unmarshal([]byte(`"`+escape+`"`), &escape) // The whole is valid, and so is this.
		}
		return escape
	})
}

func (f *File) syntaxError(err error, text string) {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		syntax = &yaml.LoadError{Message: err.Error()}
	}
	at, message := &Node{Line: syntax.Mark.Line, Column: syntax.Mark.Column}, Unquoted(syntax.Message)
	switch from := syntax.ContextMark; {
	case syntax.Stage == yaml.ReaderStage:
		at = endOf(text[:min(syntax.Mark.Index, len(text))])
		f.record(at, "YAML cannot hold this control character; remove it, or save the file as UTF-8")
		return
	case strings.HasPrefix(message, "unknown anchor"):
		f.record(at, strayAlias)
		return
	case strings.HasSuffix(syntax.ContextMsg, "simple key"):
		// A colon is missed only on a later line.
		at = &Node{Line: from.Line, Column: from.Column}
	case from.Line > 0 && from.Line != at.Line:
		message += fmt.Sprintf(" %s that starts on line %d", syntax.ContextMsg, from.Line)
	}
	f.record(at, "bad YAML: %.200s; %s", message, syntaxRemedy(strings.Split(text, "\n"), at.Line))
}

// syntaxRemedy guesses at the mistake from the line with that number.
func syntaxRemedy(lines []string, number int) string {
	switch line := strings.TrimLeft(lines[min(max(number, 1), len(lines))-1], " "); {
	case strings.HasPrefix(line, "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "remove the lines of the Markdown fence"
	case strings.Contains(line+lines[0], "\u00a0"):
		return "replace the no-break spaces (U+00A0) with plain ones"
	case strings.Contains(line, "${"):
		return `between brackets or braces, put text that holds "${" in quotes`
	default:
		return `check the indentation, brackets, commas and quotes, and put text that holds ": " or " #" in quotes`
	}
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
