package target

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/aftershock/aftershock/harness/internal/scenario"
)

const maxManifest = 64 << 20

// yamlError picks the line and the complaint out of the parser's error.
var yamlError = regexp.MustCompile(`(?s)^.*?yaml: (?:line (\d+): )?(.*)$`)

// ReadManifest reads a file of Kubernetes objects as kubectl does: YAML documents or
// JSON, with Lists taken apart. Of two objects with one name, the later stands.
func ReadManifest(path string) ([]scenario.Object, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name a file of Kubernetes objects", err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxManifest+1))
	if err != nil {
		return nil, fmt.Errorf("%w; name a file of Kubernetes objects", err)
	} else if len(text) > maxManifest {
		return nil, fmt.Errorf("%s:1:1: the file is larger than %d MiB; split it", path, maxManifest>>20)
	}

	m := manifest{index: map[objectID]int{}}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for line := 1; ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s:%d:1: after this line: %.200s; put --- on a line of its own", path, line, err.Error())
		}
		var value any
		if err := yaml.Unmarshal(document, &value); err != nil {
			message := err.Error()
			if parts := yamlError.FindStringSubmatch(message); parts != nil {
				within, _ := strconv.Atoi(parts[1])
				line, message = line+max(within-1, 0), parts[2]
			}
			return nil, fmt.Errorf("%s:%d:1: bad YAML: %.200s; correct it, or render the file first if it is a template", path, line, message)
		}
		if !m.add(value) {
			return nil, fmt.Errorf("%s:%d:1: this document is not a whole manifest; give each object apiVersion, kind and metadata.name", path, line)
		}
		// The reader has also taken the separator that ended the document.
		line += bytes.Count(document, []byte("\n")) + 1
	}
	if len(m.objects) == 0 {
		return nil, fmt.Errorf("%s:1:1: the file holds no Kubernetes object; name a manifest", path)
	}
	return m.objects, nil
}

type manifest struct {
	objects []scenario.Object
	index   map[objectID]int
}

// add takes a document or an item of a List, and reports whether it is sound.
func (m *manifest) add(value any) bool {
	o, ok := value.(map[string]any)
	if !ok {
		return value == nil
	}
	id := identify(o)
	if items, listed := o["items"]; listed && id.name == "" {
		list, _ := items.([]any)
		for _, item := range list {
			if !m.add(item) {
				return false
			}
		}
		return true
	}
	if version, _ := o["apiVersion"].(string); version == "" || id.kind == "" || id.name == "" {
		// An object that leaves its name to the server, as a chart's hook may, can be no part of a target.
		metadata, _ := o["metadata"].(map[string]any)
		return len(o) == 0 || version != "" && id.kind != "" && metadata["generateName"] != nil
	}
	if i, seen := m.index[id]; seen {
		m.objects[i] = o
	} else {
		m.index[id], m.objects = len(m.objects), append(m.objects, o)
	}
	return true
}
