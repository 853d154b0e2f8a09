package store

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// Selector is the filter of a list or a watch. The zero value matches everything.
type Selector struct {
	key    string
	labels labels.Selector
	fields fields.Selector
}

// NewSelector combines a request's two selectors.
func NewSelector(l labels.Selector, f fields.Selector) Selector {
	if l.Empty() && f.Empty() {
		return Selector{}
	}
	return Selector{key: l.String() + ";" + f.String(), labels: l, fields: f}
}

// String returns a canonical form, which is empty for no filter.
func (s Selector) String() string { return s.key }

func (s Selector) matches(object *unstructured.Unstructured) bool {
	if s.key == "" {
		return true
	}
	values := fields.Set{}
	for _, wanted := range s.fields.Requirements() {
		value, found, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(wanted.Field, ".")...)
		switch {
		case found:
			values[wanted.Field] = fmt.Sprint(value)
		case wanted.Value == "false" || wanted.Value == "0": // JSON leaves out fields that have their zero value.
			values[wanted.Field] = wanted.Value
		}
	}
	return s.labels.Matches(labels.Set(object.GetLabels())) && s.fields.Matches(values)
}
