package yamlfile

import (
	"reflect"
	"slices"
	"strings"
	"time"
)

var (
	durationType = reflect.TypeFor[time.Duration]()
	nodeType     = reflect.TypeFor[*Node]()
)

// A Field is a key of the mapping that a struct is read from.
type Field struct {
	Name     string
	Type     reflect.Type
	Required bool
	// Enum lists the values allowed, if there is such a list.
	Enum []string
	// Min and Max are the bounds of a number as its tags spell them, or empty.
	Min, Max string
	Doc      string
	Tag      reflect.StructTag

	// empty is the tag of that name, for optional text in which "" is not the same as no key.
	// It is "-" if "" is refused, and otherwise names the bool beside the field that "" sets.
	empty string
	index []int
}

// emptyFlag returns the bool in v that stands for the field's "", if it has one.
func (f Field) emptyFlag(v reflect.Value) (flag reflect.Value, ok bool) {
	flag = v.FieldByIndex(f.index[:len(f.index)-1]).FieldByName(f.empty)
	return flag, flag.IsValid()
}

// Fields returns the keys of a struct type in order, those of inlined structs among them.
func Fields(t reflect.Type) []Field {
	var fields []Field
	for i := range t.NumField() {
		sf := t.Field(i)
		name, rest, _ := strings.Cut(sf.Tag.Get("yaml"), ",")
		flags := strings.Split(rest, ",")
		if slices.Contains(flags, "inline") && sf.Type.Kind() == reflect.Struct {
			for _, inner := range Fields(sf.Type) {
				inner.index = append([]int{i}, inner.index...)
				fields = append(fields, inner)
			}
			continue
		}
		if !sf.IsExported() || name == "-" {
			continue
		}
		if name == "" {
			name = strings.ToLower(sf.Name)
		}
		field := Field{
			Name: name, Type: sf.Type, Required: !slices.Contains(flags, "omitempty"),
			Min: sf.Tag.Get("min"), Max: sf.Tag.Get("max"), Doc: sf.Tag.Get("doc"), Tag: sf.Tag,
			empty: sf.Tag.Get("empty"), index: []int{i},
		}
		if enum := sf.Tag.Get("enum"); enum != "" {
			field.Enum = strings.Split(enum, ",")
		}
		fields = append(fields, field)
	}
	return fields
}

// TypeName says in a word or few what the field takes, as in "list of text".
func (f Field) TypeName() string { return typeName(f.Type) }

// Nested returns the keys of the struct that the field holds, alone or as the
// element of a list or map. It is nil for any other field.
func (f Field) Nested() []Field {
	t := f.Type
	for t != nodeType && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map) {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	return Fields(t)
}

func typeName(t reflect.Type) string {
	zero := reflect.Zero(t)
	switch kind := t.Kind(); {
	case t == durationType:
		return "duration"
	case zero.CanInt(), zero.CanUint():
		return "integer"
	case zero.CanFloat():
		return "number"
	case kind == reflect.String:
		return "text"
	case kind == reflect.Bool:
		return "boolean"
	case kind == reflect.Pointer:
		return typeName(t.Elem())
	case kind == reflect.Slice && t.Elem() == nodeType:
		return "list"
	case kind == reflect.Slice:
		return "list of " + typeName(t.Elem())
	case kind == reflect.Map && t.Elem().Kind() == reflect.Interface:
		return "object"
	case kind == reflect.Map:
		return "map of " + typeName(t.Elem())
	case kind == reflect.Struct:
		return "mapping"
	default:
		return t.String()
	}
}

func names(fields []Field) []string {
	list := make([]string, len(fields))
	for i, f := range fields {
		list[i] = f.Name
	}
	return list
}
