package target

import (
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// Schema returns the JSON Schema of a target file. It leaves to Parse whatever
// depends on the suite, and the placeholders.
func Schema() []byte {
	root := yamlfile.Schema(reflect.TypeFor[Target]())
	for _, key := range []string{"roles", "extra-roles"} {
		role := root.Properties[key].AdditionalProperties.Properties
		role["image"].Pattern = imagePattern.String()
		role["user"].Pattern = userPattern.String()
		for _, path := range []*jsonschema.Schema{
			role["disks"].Items, role["files"].Items.Properties["path"], role["ready"].Properties["path"],
		} {
			path.Type, path.Types, path.Pattern = "string", nil, "^/"
		}
	}
	object := root.Properties["objects"].Items
	object.Required = []string{"apiVersion", "kind", "metadata"}
	object.Properties = map[string]*jsonschema.Schema{
		"apiVersion": {Type: "string"},
		"kind":       {Type: "string"},
		"metadata":   {Type: "object", Required: []string{"name"}},
	}
	return yamlfile.SchemaFile(root, "Aftershock target", Version)
}
