package yamlfile

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// durationPattern is what time.ParseDuration takes after the sign.
const durationPattern = `(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$`

// Schema describes the values that Decode reads into a type. A Validate method
// may refuse more.
func Schema(t reflect.Type) *jsonschema.Schema { return schema(t, Field{}) }

// SchemaFile returns the schema of a whole file as indented JSON, in the draft
// that most editors know.
func SchemaFile(s *jsonschema.Schema, title string, version int) []byte {
	s.Schema, s.Title = "http://json-schema.org/draft-07/schema#", title
	s.Type, s.Types = "object", nil
	s.Properties["version"].Minimum, s.Properties["version"].Maximum = new(1.0), new(float64(version))
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		// The schema is made from Go types alone, so no input can cause this.
		panic(err)
	}
	return append(text, '\n')
}

// OneOf describes text that must be one of the values.
func OneOf(values []string) *jsonschema.Schema {
	if len(values) == 0 {
		return Nothing()
	}
	s := &jsonschema.Schema{}
	for _, value := range values {
		s.Enum = append(s.Enum, value)
		// An editor reads an unquoted 1 or true as a number or boolean.
		var unquoted any
		if json.Unmarshal([]byte(value), &unquoted) == nil {
			switch unquoted.(type) {
			case float64, bool:
				s.Enum = append(s.Enum, unquoted)
			}
		}
	}
	return s
}

// Nothing is the schema that no value meets.
func Nothing() *jsonschema.Schema { return &jsonschema.Schema{Not: &jsonschema.Schema{}} }

func schema(t reflect.Type, field Field) *jsonschema.Schema {
	zero := reflect.Zero(t)
	switch kind := t.Kind(); {
	case t == nodeType, kind == reflect.Interface:
		return &jsonschema.Schema{}
	case t == durationType:
		sign := `^\+?`
		if strings.HasPrefix(field.Min, "-") {
			sign = `^[-+]?`
		}
		return &jsonschema.Schema{
			Types: []string{"string", "integer"}, Pattern: sign + durationPattern, Minimum: new(0.0), Maximum: new(0.0),
		}
	case zero.CanInt(), zero.CanUint(), zero.CanFloat():
		s := &jsonschema.Schema{Type: typeName(t), Minimum: new(0.0)}
		if least, err := parseFloat(field.Min); err == nil {
			s.Minimum = &least
		}
		if most, err := parseFloat(field.Max); err == nil {
			s.Maximum = &most
		}
		return s
	case kind == reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case kind == reflect.String && len(field.Enum) > 0:
		return OneOf(field.Enum)
	case kind == reflect.String:
		return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
	case kind == reflect.Pointer:
		return schema(t.Elem(), field)
	case kind == reflect.Slice:
		return &jsonschema.Schema{Type: "array", Items: schema(t.Elem(), field)}
	case kind == reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: schema(t.Elem(), field)}
	case kind == reflect.Struct:
		return structSchema(t)
	default:
		return Nothing()
	}
}

func structSchema(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: Nothing()}
	for _, field := range Fields(t) {
		property := schema(field.Type, field)
		property.Description = field.Doc
		s.Properties[field.Name] = property
		s.PropertyOrder = append(s.PropertyOrder, field.Name)
		if field.Required {
			s.Required = append(s.Required, field.Name)
		}
	}
	if len(s.Required) == 0 {
		s.Type, s.Types = "", []string{"object", "null"}
	}
	return s
}
