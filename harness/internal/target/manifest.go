package target

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	kjson "sigs.k8s.io/json"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

const maxManifest = 64 << 20

// A Manifest gathers Kubernetes objects as kubectl does: from YAML documents or JSON, with Lists taken apart.
// Of two objects with one name, the later stands. It refuses what the API server's strict decoding would.
type Manifest struct {
	Objects []scenario.Object
	// Count is how many have been added, those that were replaced among them.
	Count int

	// variables lets a Secret hold ${env.NAME}.
	variables bool
	prepare   Prepare
	index     map[objectID]int
}

// Prepare may change an object before it is checked, drop it, or refuse it with the remedy.
type Prepare func(scenario.Object) (keep bool, err error)

// Add reads a text, and names it in an error. prepare may be nil.
func (m *Manifest) Add(name, text string, prepare Prepare) error {
	if m.prepare = prepare; m.index == nil {
		m.index = map[objectID]int{}
	}
	if err := eachDocument([]byte(text), m.addDocument); err != nil {
		return fmt.Errorf("%s:%w", name, err)
	}
	return nil
}

// ReadText returns the text of a file that may be as large as a manifest.
func ReadText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%w; name a file that you can read", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxManifest+1))
	if err != nil {
		return "", fmt.Errorf("%w; name a file that you can read", err)
	} else if len(data) > maxManifest {
		return "", fmt.Errorf("%s:1:1: the file is larger than %d MiB; split it", path, maxManifest>>20)
	}
	text, err := yamlfile.TextOf(data)
	if err != nil {
		return "", fmt.Errorf("%s:%d:1: this is not UTF-8 text; save the file as UTF-8", path, lineBreaks([]byte(text))+1)
	}
	return text, nil
}

// readObjectFile returns a manifest's objects in the form of a target's own.
func readObjectFile(path string) ([]scenario.Object, error) {
	m := Manifest{variables: true}
	text, err := ReadText(path)
	if err == nil {
		err = m.Add(path, text, nil)
	}
	if err != nil {
		return nil, err
	} else if len(m.Objects) == 0 {
		return nil, fmt.Errorf("%s:1:1: the file holds no Kubernetes object; name a manifest", path)
	}
	for i, o := range m.Objects {
		if !isSecret(o) {
			m.Objects[i] = rewrite(o, yamlfile.EscapeEnv)
		}
	}
	return m.Objects, nil
}

func (m *Manifest) addDocument(asJSON []byte, at place) error {
	var value any
	duplicates, err := kjson.UnmarshalStrict(asJSON, &value, kjson.DisallowDuplicateFields)
	if err != nil {
		return at.errorf("bad JSON: %v; correct it", err)
	} else if len(duplicates) > 0 {
		return at.at(fieldOf(duplicates[0])).errorf("%v; remove one of them", duplicates[0])
	}
	return m.add(value, at)
}

// add takes a document or an item of a List.
func (m *Manifest) add(value any, at place) error {
	o, isObject := value.(map[string]any)
	if value == nil || isObject && len(o) == 0 {
		return nil
	}
	id := identify(o)
	items, listed := o["items"]
	if list, ok := items.([]any); listed && id.name == "" && (ok || items == nil) {
		for i, item := range list {
			if err := m.add(item, at.at("items."+strconv.Itoa(i))); err != nil {
				return err
			}
		}
		return nil
	}
	version, _ := o["apiVersion"].(string)
	metadata, _ := o["metadata"].(map[string]any)
	if version == "" || id.kind == "" || id.name == "" && metadata["generateName"] == nil {
		return at.errorf("this document is not a whole manifest; give each object apiVersion, kind and metadata.name")
	}
	if m.prepare != nil {
		if keep, err := m.prepare(o); err != nil {
			return at.errorf("the %.80s %s: %v", id.kind, yamlfile.Quote(id.name), err)
		} else if !keep {
			return nil
		}
	}
	if err := m.check(o, at); err != nil {
		return err
	}
	id = identify(o)
	m.Count++
	switch i, seen := m.index[id]; {
	case id.name == "":
		// An object that leaves its name to the server, as a chart's hook may, can be no part of a target.
	case seen:
		m.Objects[i] = o
	default:
		m.index[id], m.Objects = len(m.Objects), append(m.Objects, o)
	}
	return nil
}

func (m *Manifest) check(o scenario.Object, at place) error {
	id := identify(o)
	refuse := func(field, problem string) error {
		return at.at(field).errorf("the %.80s %s: %s", id.kind, yamlfile.Quote(id.name), problem)
	}
	if m.variables && isSecret(o) {
		for _, field := range yamlfile.Encode(o).Pairs {
			if err := unset(field.Value.Variables()); err != nil {
				return refuse(field.Key.Text, err.Error())
			}
		}
		o = rewrite(o, yamlfile.ExpandEnv)
	}
	strict, err := decodeStrictly(o)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return refuse(wrong.Field, wrongType(wrong))
	} else if err != nil {
		return refuse("", yamlfile.Unquoted(err.Error())+"; correct that value")
	} else if len(strict) > 0 {
		return refuse(fieldOf(strict[0]), fmt.Sprintf("%.300v; correct its spelling or its indentation", strict[0]))
	}
	return nil
}
