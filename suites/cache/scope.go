package cache

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// A scope is what one client asks of the cache: a resource, a part of it or, with Name, one object.
type scope struct {
	Client   string `json:"client"`
	Resource string `json:"resource"`
	// Name is the object's key, which tells its namespace. Without one, Namespace is empty for default.
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Labels and Fields are selectors.
	Labels string `json:"labels,omitempty"`
	Fields string `json:"fields,omitempty"`
	// Form is metadata or table, if it does not ask for whole objects.
	Form string `json:"form,omitempty"`
}

func (s scope) String() string {
	text := fmt.Sprintf("%s's %s", s.Client, s.Resource)
	if s.Name != "" {
		text = fmt.Sprintf("%s %q", strings.TrimSuffix(text, "s"), s.Name)
	}
	for _, part := range [][2]string{{"in", s.Namespace}, {"with", s.Labels}, {"with", s.Fields}, {"as", s.Form}} {
		if part[1] != "" {
			text += " " + part[0] + " " + part[1]
		}
	}
	return text
}

// view returns the client, resource and form. Within one view, what a request delivers binds the answers to all others.
func (s scope) view() scope { return s.named("") }

// named returns the scope of one object of the same view.
func (s scope) named(key string) scope {
	return scope{Client: s.Client, Resource: s.Resource, Name: key, Form: s.Form}
}

// collection returns all of the view in the scope's namespace.
func (s scope) collection() scope {
	all := s.view()
	all.Namespace = s.namespace()
	return all
}

// selection returns what it selects on the API server, whoever asks and in whatever form.
func (s scope) selection() scope {
	s.Client, s.Form = "", ""
	return s
}

func (s scope) namespace() string {
	if s.Name == "" {
		return s.Namespace
	}
	namespace, _ := splitKey(s.Name)
	return namespace
}

func (s scope) filtered() bool { return s.Labels != "" || s.Fields != "" }

// spans reports whether an object has the name and the namespace that the scope asks for.
func (s scope) spans(key string) bool {
	if s.Name != "" {
		return s.Name == key
	}
	namespace, _ := splitKey(key)
	return s.Namespace == allNamespaces || s.Namespace == namespace
}

// selects reports whether the API server would list a version of an object. Steps have checked the selectors.
func (s scope) selects(o object) bool {
	if !s.spans(o.Name) || !s.filtered() {
		return s.spans(o.Name)
	}
	byLabel, labelErr := labels.Parse(s.Labels)
	byField, fieldErr := fields.ParseSelector(s.Fields)
	namespace, name := splitKey(o.Name)
	values := pairs(o.Fields)
	values["metadata.name"], values["metadata.namespace"] = name, namespaceOf(s.Resource, namespace)
	return labelErr == nil && fieldErr == nil &&
		byLabel.Matches(labels.Set(pairs(o.Labels))) && byField.Matches(fields.Set(values))
}

// shape returns as much of an object as the scope asks for.
func (s scope) shape(o object) object {
	if s.Form != "" {
		return o.metadata()
	}
	return o
}

func (s scope) reduce(u *unstructured.Unstructured) object { return s.shape(reduce(s.Resource, u)) }

// pick returns what the API server would list, if it held these objects.
func (s scope) pick(all []object) (picked []object) {
	for _, o := range all {
		if s.selects(o) {
			picked = append(picked, s.shape(o))
		}
	}
	return picked
}

// fieldSelector is that of a list or watch of the scope.
func (s scope) fieldSelector() string {
	if s.Name == "" {
		return s.Fields
	}
	_, name := splitKey(s.Name)
	return strings.TrimSuffix("metadata.name="+fields.EscapeValue(name)+","+s.Fields, ",")
}
