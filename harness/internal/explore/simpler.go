package explore

import (
	"reflect"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness/internal/scenario"
)

// simpler returns versions of a step that each have one argument less, or one count at 1.
func simpler(s scenario.Step) []scenario.Step {
	var steps []scenario.Step
	for _, v := range simplerValues(reflect.ValueOf(s), false) {
		steps = append(steps, v.Interface().(scenario.Step))
	}
	return steps
}

func simplerValues(v reflect.Value, optional bool) (values []reflect.Value) {
	if v.IsZero() {
		return nil
	}
	if optional {
		values = append(values, reflect.Zero(v.Type()))
	}
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
	case v.CanInt() && v.Int() > 1:
		values = append(values, reflect.ValueOf(1).Convert(v.Type()))
	case v.Kind() == reflect.Pointer:
		for _, inner := range simplerValues(v.Elem(), false) {
			pointer := reflect.New(inner.Type())
			pointer.Elem().Set(inner)
			values = append(values, pointer)
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			field := v.Type().Field(i)
			if !field.IsExported() {
				continue
			}
			for _, inner := range simplerValues(v.Field(i), strings.Contains(field.Tag.Get("yaml"), ",omitempty")) {
				changed := reflect.New(v.Type()).Elem()
				changed.Set(v)
				changed.Field(i).Set(inner)
				values = append(values, changed)
			}
		}
	}
	return values
}
