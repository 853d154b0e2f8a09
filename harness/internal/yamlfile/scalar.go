package yamlfile

import (
	"cmp"
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

func (f *File) decodeScalar(n *Node, v reflect.Value, field Field) {
	switch {
	case v.Type() == durationType:
		f.decodeDuration(n, v, field)
	case v.CanInt(), v.CanUint():
		f.decodeInteger(n, v, field)
	case v.CanFloat():
		x, err := parseFloat(n.Text)
		if n.Kind != Number || err != nil {
			f.wrongType(n, field, "a number", "write one such as 0.5, without quotes")
		} else if inBounds(f, n, field, x, parseFloat) {
			v.SetFloat(x)
		}
	case v.Kind() == reflect.Bool:
		if n.Kind != Bool {
			f.wrongType(n, field, "a boolean", "write true or false, without quotes")
			return
		}
		v.SetBool(strings.EqualFold(n.Text, "true"))
	case v.Kind() == reflect.String:
		f.decodeText(n, v, field)
	default:
		f.refuse(n, "%s has the Go type %s, which no file can hold; change the type", field.Name, v.Type())
	}
}

func (f *File) decodeText(n *Node, v reflect.Value, field Field) {
	switch {
	case n.Kind == Null && n.Text != "":
		f.refuse(n, "%s is %s, which YAML reads as no value; put it in quotes, or give another", field.Name, n.Text)
	case n.Kind == Null:
		f.wrongType(n, field, "text", "write it after the colon")
	case n.Kind >= List:
		f.wrongType(n, field, "text", "give one value, in quotes if it holds brackets or a colon")
	case n.Text == "" && field.empty == "-":
		f.refuse(n, "%s is empty; give it a value, or leave the key out", field.Name)
	case len(field.Enum) > 0 && !f.Known(n, strings.TrimPrefix(field.Name, "an item of "), n.Text, field.Enum):
		f.markBroken(n)
	default:
		v.SetString(n.Text)
	}
}

func (f *File) decodeDuration(n *Node, v reflect.Value, field Field) {
	d, err := time.ParseDuration(n.Text)
	if err != nil {
		f.wrongType(n, field, "a duration", "write a number with a unit, such as 500ms, 2s or 1m30s")
	} else if inBounds(f, n, field, d, time.ParseDuration) {
		v.SetInt(int64(d))
	}
}

func (f *File) decodeInteger(n *Node, v reflect.Value, field Field) {
	i, err := parseInt(n.Text)
	switch {
	case errors.Is(err, strconv.ErrRange), err == nil && v.CanInt() && v.OverflowInt(i), err == nil && i > 0 && v.CanUint() && v.OverflowUint(uint64(i)):
		f.refuse(n, "%s is out of range at %s; use a number nearer to zero", field.Name, Quote(n.Text))
	case err != nil:
		f.wrongType(n, field, "a whole number", "write one such as 1")
	case n.Kind != Number && !leadingZero(n.Text):
		f.wrongType(n, field, "a whole number", "remove the quotes")
	case !inBounds(f, n, field, i, parseInt):
	case v.CanInt():
		v.SetInt(i)
	default:
		v.SetUint(uint64(i))
	}
}

// leadingZero reports a number such as 08, which counts as text because it is not octal.
func leadingZero(s string) bool { return len(s) > 1 && s[0] == '0' }

// parseInt reads 010 as ten, as YAML 1.2 does.
func parseInt(s string) (int64, error) {
	i, err := strconv.ParseInt(strings.ReplaceAll(s, "_", ""), 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return strconv.ParseInt(s, 0, 64)
	}
	return i, err
}

func parseFloat(s string) (float64, error) {
	x, err := strconv.ParseFloat(strings.ReplaceAll(s, "_", ""), 64)
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, strconv.ErrRange
	}
	return x, err
}

func inBounds[T cmp.Ordered](f *File, n *Node, field Field, value T, parse func(string) (T, error)) bool {
	least := cmp.Or(field.Min, "0")
	if bound, err := parse(least); err == nil && value < bound {
		f.refuse(n, "%s is too small at %.40s; use %s or more", field.Name, n.Text, least)
		return false
	}
	if bound, err := parse(field.Max); err == nil && value > bound {
		f.refuse(n, "%s is too large at %.40s; use %s or less", field.Name, n.Text, field.Max)
		return false
	}
	return true
}

// freeForm returns n as JSON would decode it, but does not round a large integer.
func (f *File) freeForm(n *Node) any {
	switch n.Kind {
	case Text:
		return n.Text
	case Bool:
		return strings.EqualFold(n.Text, "true")
	case Number:
		// In a manifest 0644 is octal, as it is for kubectl.
		if i, err := strconv.ParseInt(n.Text, 0, 64); err == nil {
			if int64(float64(i)) != i {
				return i
			}
			return float64(i)
		}
		x, err := parseFloat(n.Text)
		if err != nil {
			f.refuse(n, "JSON has no number %s; put it in quotes", n.quote(n.Text))
		}
		return x
	case List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = f.freeForm(item)
		}
		return items
	case Mapping:
		entries := make(map[string]any, len(n.Pairs))
		for _, p := range n.Pairs {
			entries[p.Key.Text] = f.freeForm(p.Value)
		}
		return entries
	default:
		return nil
	}
}
