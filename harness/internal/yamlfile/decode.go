package yamlfile

import (
	"reflect"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/suggest"
)

// Decode fills the value that into points to with as much of n as is sound, and
// records the rest as problems. what names the value in them. A *Node takes any
// value as it is, and a struct with a method Validate() error is asked too.
func (f *File) Decode(n *Node, what string, into any) {
	f.decode(n, reflect.ValueOf(into).Elem(), Field{Name: what})
}

// decode applies the field's rules to the elements of lists and maps as well.
func (f *File) decode(n *Node, v reflect.Value, field Field) {
	switch kind := v.Kind(); {
	case f.broken[n] && n.Kind != Mapping, f.more:
		f.faults++
	case v.Type() == nodeType:
		v.Set(reflect.ValueOf(n))
	case kind == reflect.Interface && v.NumMethod() == 0:
		if value := f.freeForm(n); value != nil {
			v.Set(reflect.ValueOf(value))
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.decode(n, v.Elem(), field)
	case kind == reflect.Struct:
		f.decodeStruct(n, v, field)
	case kind == reflect.Slice:
		f.decodeList(n, v, field)
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		f.decodeMap(n, v, field)
	default:
		f.decodeScalar(n, v, field)
	}
}

func (f *File) wrongType(n *Node, field Field, want, remedy string) {
	if n.Kind == Null {
		f.refuse(n, "%s has no value, and must be %s; %s", field.Name, want, remedy)
		return
	}
	f.refuse(n, "%s must be %s, not %s; %s", field.Name, want, n.found(), remedy)
}

func (f *File) decodeList(n *Node, v reflect.Value, field Field) {
	if n.Kind != List {
		f.wrongType(n, field, "a list", `put it in [brackets], or start each item's line with "- "`)
		return
	}
	if len(n.Items) == 0 {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Items), len(n.Items)))
	field.Name = "an item of " + field.Name
	for i, item := range n.Items {
		f.decode(item, v.Index(i), field)
	}
}

func (f *File) decodeMap(n *Node, v reflect.Value, field Field) {
	if n.Kind != Mapping {
		f.wrongType(n, field, "a mapping", "write {NAME: VALUE}")
		return
	}
	if len(n.Pairs) == 0 && v.Type().Elem().Kind() != reflect.Interface {
		return
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, p := range n.Pairs {
		element, entry := reflect.New(v.Type().Elem()).Elem(), field
		entry.Name = Quote(p.Key.Text) + " in " + field.Name
		f.decode(p.Value, element, entry)
		v.SetMapIndex(reflect.ValueOf(p.Key.Text).Convert(v.Type().Key()), element)
	}
}

func (f *File) decodeStruct(n *Node, v reflect.Value, outer Field) {
	fields := Fields(v.Type())
	if n.Kind != Mapping && n.Kind != Null {
		f.wrongType(n, outer, "a mapping", "write "+example(fields))
		return
	}
	before := f.faults
	keys := names(fields)
	var misspelt []string
	for _, p := range n.Pairs {
		i := slices.Index(keys, p.Key.Text)
		switch {
		case f.more:
			return
		case i < 0 && len(keys) == 0:
			f.refuse(p.Key, "unknown key %s; %s takes none, so write {}", Quote(p.Key.Text), outer.Name)
		case i < 0 && p.Value.Kind == Null && strings.Contains(p.Key.Text, ":"):
			f.refuse(p.Key, "unknown key %s; put a space after the colon", Quote(p.Key.Text))
			misspelt = append(misspelt, p.Key.Text[:strings.Index(p.Key.Text, ":")])
		case i < 0:
			f.Known(p.Key, "key", p.Key.Text, keys)
			f.faults++
			if meant, ok := suggest.Closest(p.Key.Text, keys); ok {
				misspelt = append(misspelt, meant)
			}
		case p.Value.Kind != Null || fields[i].Required || f.broken[p.Value] || spelledOut(p.Value, fields[i]):
			f.decode(p.Value, v.FieldByIndex(fields[i].index), fields[i])
			if flag, ok := fields[i].emptyFlag(v); ok {
				flag.SetBool(p.Value.Text == "")
			}
		}
	}
	for _, field := range fields {
		switch {
		case !field.Required || n.Get(field.Name) != nil:
		case slices.Contains(misspelt, field.Name):
			f.markBroken(n)
		default:
			f.refuse(n, "%s lacks the key %q; add %s", outer.Name, field.Name, sample(field))
		}
	}
	if validator, ok := v.Addr().Interface().(interface{ Validate() error }); ok && f.faults == before {
		if err := validator.Validate(); err != nil {
			f.record(n, "%s: %v", outer.Name, err)
			f.faults++
		}
	}
}

// spelledOut reports a "null", a "~" or a blank where it could as well be meant as text.
func spelledOut(n *Node, field Field) bool {
	return (n.Text != "" || field.empty != "") && field.Type.Kind() == reflect.String
}

// example shows the required keys of a struct, or else its first.
func example(fields []Field) string {
	var samples []string
	for _, field := range fields {
		if field.Required {
			samples = append(samples, sample(field))
		}
	}
	if len(samples) == 0 && len(fields) > 0 {
		samples = append(samples, sample(fields[0]))
	}
	return "{" + strings.Join(samples, ", ") + "}"
}

func sample(field Field) string {
	if len(field.Enum) > 0 {
		return field.Name + ": <" + strings.Join(field.Enum, " or ") + ">"
	}
	return field.Name + ": <" + field.TypeName() + ">"
}
