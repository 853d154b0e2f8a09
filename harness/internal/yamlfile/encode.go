package yamlfile

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Encode returns the node that Decode would read as value. Optional fields that
// are empty are left out, and a map's keys are sorted.
func Encode(value any) *Node { return encode(reflect.ValueOf(value), "") }

func encode(v reflect.Value, tag reflect.StructTag) *Node {
	switch kind := v.Kind(); {
	case !v.IsValid():
		return &Node{Kind: Null, Text: "null"}
	case v.Type() == nodeType:
		return v.Interface().(*Node)
	case v.Type() == durationType:
		return &Node{Kind: Text, Text: formatDuration(time.Duration(v.Int())), Tag: tag}
	case v.CanInt():
		return &Node{Kind: Number, Text: strconv.FormatInt(v.Int(), 10), Tag: tag}
	case v.CanUint():
		return &Node{Kind: Number, Text: strconv.FormatUint(v.Uint(), 10), Tag: tag}
	case v.CanFloat():
		return &Node{Kind: Number, Text: formatFloat(v.Float(), v.Type().Bits()), Tag: tag}
	case kind == reflect.Bool:
		return &Node{Kind: Bool, Text: strconv.FormatBool(v.Bool()), Tag: tag}
	case kind == reflect.String:
		return &Node{Kind: Text, Text: v.String(), Tag: tag}
	case kind == reflect.Pointer, kind == reflect.Interface:
		return encode(v.Elem(), tag)
	case kind == reflect.Slice:
		n := &Node{Kind: List}
		for i := range v.Len() {
			n.Items = append(n.Items, encode(v.Index(i), tag))
		}
		return n
	case kind == reflect.Map:
		n := &Node{Kind: Mapping}
		for key, value := range v.Seq2() {
			n.Add(fmt.Sprint(key), encode(value, tag))
		}
		slices.SortFunc(n.Pairs, func(a, b Pair) int { return strings.Compare(a.Key.Text, b.Key.Text) })
		return n
	case kind == reflect.Struct:
		n := &Node{Kind: Mapping}
		for _, field := range Fields(v.Type()) {
			flag, flagged := field.emptyFlag(v)
			if value := v.FieldByIndex(field.index); field.Required || !empty(value) || flagged && flag.Bool() {
				n.Add(field.Name, encode(value, field.Tag))
			}
		}
		return n
	default:
		// Decode refuses the type by name.
		return &Node{Kind: Text, Text: v.Type().String()}
	}
}

func empty(v reflect.Value) bool {
	typedMap := v.Kind() == reflect.Map && v.Type().Elem().Kind() != reflect.Interface
	return v.IsZero() || (typedMap || v.Kind() == reflect.Slice) && v.Len() == 0
}

func formatDuration(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

func formatFloat(x float64, bits int) string {
	s := strconv.FormatFloat(x, 'f', -1, bits)
	// A long whole number would be read back as an exact integer, or past 64 bits as text.
	if len(s) > 15 && !strings.Contains(s, ".") {
		s += ".0"
	}
	return s
}
