package target

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// maxInline is the size of the largest target file that is still pleasant to edit.
const maxInline = 32 << 10

// Imported returns the text of a commented target file with the keys that a suite made
// of a manifest. If its objects are too many for that, they come back as a second
// text, which the first expects to find under the name objectFile.
func Imported(shape Shape, keys scenario.Object, heading []string, objectFile string) (text, objects []byte, err error) {
	keys = maps.Clone(keys)
	keys["version"], keys["suite"] = Version, shape.Suite
	var t Target
	f := &yamlfile.File{Name: "the target", Root: yamlfile.Encode(keys)}
	if f.Decode(f.Root, "the target", &t); f.Err() != nil {
		return nil, nil, f.Err()
	}

	// A manifest's text means itself.
	plain := slices.Clone(t.Objects)
	for i, o := range plain {
		t.Objects[i] = rewrite(o, yamlfile.EscapeEnv)
	}
	text = commented(shape, t, heading...)
	if _, err := yamlfile.Parse("", text, Version); err == nil && len(text) <= maxInline || len(t.Objects) == 0 {
		return text, nil, nil
	}
	var b bytes.Buffer
	for i, o := range plain {
		if isSecret(o) {
			o = t.Objects[i]
		}
		document, err := yaml.Marshal(o)
		if err != nil {
			return nil, nil, fmt.Errorf("the %s %s: %w", identify(o).kind, identify(o).name, err)
		}
		b.WriteString("---\n")
		b.Write(document)
	}
	t.Objects, t.ObjectFiles = nil, []string{objectFile}
	return commented(shape, t, heading...), b.Bytes(), nil
}
