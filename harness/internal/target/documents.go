package target

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	yamltree "go.yaml.in/yaml/v4"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// A lineError is what is wrong at a line of a manifest, with the remedy.
type lineError struct {
	line    int
	message string
}

func (e *lineError) Error() string { return fmt.Sprintf("%d:1: %s", e.line, e.message) }

// A place is a value in a manifest. Its node serves only to find lines, which it counts from first.
type place struct {
	node  *yamltree.Node
	first int
}

func (p place) errorf(format string, args ...any) error {
	return &lineError{p.first + max(p.node.Line-1, 0), fmt.Sprintf(format, args...)}
}

// at follows a path such as spec.containers[0].args as far as it leads.
func (p place) at(path string) place {
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		index, err := strconv.Atoi(step)
		if p.node.Kind == yamltree.SequenceNode && err == nil && index < len(p.node.Content) {
			p.node = p.node.Content[index]
			continue
		}
		// The path of a value of the wrong type has no indexes.
		if p.node.Kind == yamltree.SequenceNode && len(p.node.Content) == 1 {
			p.node = p.node.Content[0]
		}
		for mapping, i := p.node, 0; mapping.Kind == yamltree.MappingNode && i < len(mapping.Content); i += 2 {
			if mapping.Content[i].Value == step {
				value := *mapping.Content[i+1]
				value.Line, p.node = mapping.Content[i].Line, &value
			}
		}
	}
	return p
}

// eachDocument visits each YAML document, and each value of a stream of JSON, as JSON.
func eachDocument(text []byte, visit func(asJSON []byte, at place) error) error {
	parts := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for line := 1; ; {
		part, err := parts.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return &lineError{line, "after this line, one has text after ---; indent it, or give --- a line of its own"}
		}
		read := readYAML
		if isJSON(part) {
			read = readJSON
		}
		if err := read(part, line, visit); err != nil {
			return err
		}
		// The reader has also taken the separator that ended the part.
		line += lineBreaks(part) + 1
	}
}

func lineBreaks(text []byte) int { return bytes.Count(text, []byte("\n")) }

// isJSON tells JSON objects from YAML that only starts as one.
func isJSON(part []byte) bool {
	var first json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(part))
	if decoder.Decode(&first) != nil || first[0] != '{' {
		return false
	}
	rest := bytes.TrimSpace(part[decoder.InputOffset():])
	return len(rest) == 0 || rest[0] == '{'
}

func readJSON(part []byte, line int, visit func([]byte, place) error) error {
	for len(bytes.TrimSpace(part)) > 0 {
		rest := bytes.TrimLeft(part, " \t\r\n")
		line += lineBreaks(part[:len(part)-len(rest)])
		var value json.RawMessage
		if err := json.NewDecoder(bytes.NewReader(rest)).Decode(&value); err != nil {
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				line += lineBreaks(rest[:max(syntax.Offset-1, 0)])
			}
			return &lineError{line, fmt.Sprintf("bad JSON: %v; correct it", err)}
		}
		// The little JSON that is not YAML too has all its errors on its first line.
		tree := &yamltree.Node{}
		if yamltree.Unmarshal(value, tree) == nil {
			tree = tree.Content[0]
		}
		if err := visit(value, place{tree, line}); err != nil {
			return err
		}
		part, line = rest[len(value):], line+lineBreaks(value)
	}
	return nil
}

func readYAML(part []byte, line int, visit func([]byte, place) error) error {
	// Kubernetes' converter stops at the end of the first value, so this parser looks for more.
	var document yamltree.Node
	trees := yamltree.NewDecoder(bytes.NewReader(part))
	err := trees.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return badYAML(err, line)
	}
	if err := trees.Decode(&yamltree.Node{}); !errors.Is(err, io.EOF) {
		return badYAML(cmp.Or(err, errors.New("a second document")), line)
	}
	at := place{document.Content[0], line}
	if err := checkKeys(at); err != nil {
		return err
	}
	asJSON, err := yaml.YAMLToJSON(part)
	if err != nil {
		return badYAML(err, line)
	}
	return visit(asJSON, at)
}

// yamlError picks the line and the complaint out of a parser's error.
var yamlError = regexp.MustCompile(`(?s)^(?:.*?yaml: )?(?:line (\d+): )?(.*)$`)

func badYAML(err error, first int) error {
	remedy := "correct it, or render the file first if it is a template"
	if strings.Contains(err.Error(), "document") {
		remedy = "put --- between two objects"
	}
	parts := yamlError.FindStringSubmatch(fmt.Sprint(err))
	within, _ := strconv.Atoi(parts[1])
	return &lineError{first + max(within-1, 0), fmt.Sprintf("bad YAML: %.200s; %s", yamlfile.Unquoted(parts[2]), remedy)}
}

// checkKeys refuses a key that is given twice, of which the converter would keep the last.
func checkKeys(p place) error {
	seen := map[string]bool{}
	for i, child := range p.node.Content {
		at := place{child, p.first}
		if p.node.Kind == yamltree.MappingNode && i%2 == 0 && child.Kind == yamltree.ScalarNode && child.Value != "<<" {
			if seen[child.Value] {
				const remedy = "remove one of them, or put --- between two objects"
				return at.errorf("duplicate field %s; %s", yamlfile.Quote(child.Value), remedy)
			}
			seen[child.Value] = true
		}
		if err := checkKeys(at); err != nil {
			return err
		}
	}
	return nil
}
