package scenario

import (
	"maps"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// Schema returns the JSON Schema of a fixture of any of the suites. It leaves to
// Parse what depends on earlier steps, and the nodes, which depend on the target.
func Schema(vocabularies []Vocabulary) []byte {
	root := yamlfile.Schema(reflect.TypeFor[fixture]())
	root.Properties["steps"].MaxItems = new(MaxSteps)
	root.Properties["reproduces"].Properties["violates"].MinItems = new(1)
	root.Definitions = map[string]*jsonschema.Schema{}
	var suites []string
	for _, v := range vocabularies {
		suites = append(suites, v.Suite)
		root.AllOf = append(root.AllOf, &jsonschema.Schema{
			If: &jsonschema.Schema{Required: []string{"suite"}, Properties: properties{"suite": yamlfile.OneOf([]string{v.Suite})}},
			Then: &jsonschema.Schema{Properties: properties{
				"options":    optionsSchema(v),
				"reproduces": reproducesSchema(v),
				"steps":      {Items: stepSchema(v, root.Definitions)},
			}},
		})
	}
	suite := yamlfile.OneOf(suites)
	suite.Description = root.Properties["suite"].Description
	root.Properties["suite"] = suite
	return yamlfile.SchemaFile(root, "Aftershock fixture", Version)
}

type properties = map[string]*jsonschema.Schema

func optionsSchema(v Vocabulary) *jsonschema.Schema {
	s := &jsonschema.Schema{Properties: properties{}, AdditionalProperties: yamlfile.Nothing()}
	for _, name := range slices.Sorted(maps.Keys(v.Options)) {
		s.Properties[name] = &jsonschema.Schema{}
		if values := v.Options[name]; len(values) > 0 {
			s.Properties[name] = yamlfile.OneOf(values)
		}
	}
	return s
}

func reproducesSchema(v Vocabulary) *jsonschema.Schema {
	list := func(names []string) *jsonschema.Schema {
		return &jsonschema.Schema{Items: yamlfile.OneOf(slices.Sorted(slices.Values(names))), UniqueItems: true}
	}
	return &jsonschema.Schema{Properties: properties{"defects": list(v.Defects), "violates": list(v.Invariants), "may-violate": list(v.Invariants)}}
}

// stepSchema describes an item of steps. Each step's arguments go among the
// definitions, once for all the suites that agree on them.
func stepSchema(v Vocabulary, definitions properties) *jsonschema.Schema {
	note := yamlfile.Schema(reflect.TypeFor[string]())
	note.Description = "A remark for readers, shown beside the step in reports."
	s := &jsonschema.Schema{
		Type: "object", Properties: properties{noteKey: note},
		If:   &jsonschema.Schema{Required: []string{noteKey}},
		Then: &jsonschema.Schema{MinProperties: new(2), MaxProperties: new(2)},
		Else: &jsonschema.Schema{MinProperties: new(1), MaxProperties: new(1)},
	}
	var bare []string
	for _, step := range v.Steps {
		args, name := yamlfile.Schema(reflect.TypeOf(step)), step.Verb()
		for _, field := range yamlfile.Fields(reflect.TypeOf(step)) {
			if field.Tag.Get(tagRefers) == "link" && field.Type.Kind() == reflect.String {
				args.Properties[field.Name] = yamlfile.OneOf(v.Names["link"])
				args.Properties[field.Name].Description = field.Doc
			}
		}
		if other, taken := definitions[name]; taken && !reflect.DeepEqual(other, args) {
			name = v.Suite + "." + name
		}
		definitions[name] = args
		s.Properties[step.Verb()] = &jsonschema.Schema{Ref: "#/definitions/" + name}
		if len(args.Required) == 0 {
			bare = append(bare, step.Verb())
		}
	}
	// For a misspelt step an editor then lists the steps. With anyOf, it would complain that a mapping is no bare step.
	s.PropertyNames = yamlfile.OneOf(slices.Sorted(maps.Keys(s.Properties)))
	return &jsonschema.Schema{If: &jsonschema.Schema{Type: "string"}, Then: yamlfile.OneOf(bare), Else: s}
}
