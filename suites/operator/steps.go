package operator

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/step"
)

// A Ref names an object.
type Ref struct {
	Kind      string `yaml:"kind" doc:"Its kind or resource, with its group if need be, as in Deployment or deployments.apps."`
	Name      string `yaml:"name" doc:"Its name."`
	Namespace string `yaml:"namespace,omitempty" doc:"Its namespace, if it has one; default if left out."`
}

// Apply is the shared step, which this suite makes in its turn among the edits.
type Apply = step.Apply

// Patch merges fields into an object.
type Patch struct {
	Ref         `yaml:",inline"`
	Merge       harness.Object `yaml:"merge" doc:"A JSON merge patch: null removes a field, and a list is replaced whole."`
	Subresource string         `yaml:"subresource,omitempty" enum:"status,scale" doc:"Patch this, and not the object itself."`
}

// Delete deletes an object, and does not wait for it to go.
type Delete struct {
	Ref    `yaml:",inline"`
	Expect string `yaml:"expect,omitempty" enum:"accepted" doc:"With accepted, a webhook that refuses or fails the deletion violates deletions-accepted. It is tried again all the same."`
}

// Await waits until an object exists, has a condition, has a value in a field, or is gone.
type Await struct {
	Ref       `yaml:",inline"`
	Condition string `yaml:"condition,omitempty" empty:"-" doc:"The type of one of its status.conditions."`
	Field     string `yaml:"field,omitempty" empty:"-" doc:"A JSONPath, such as status.readyReplicas."`
	Equals    string `yaml:"equals,omitempty" empty:"Empty" doc:"The condition's status (True if left out), or the field's value (any but the empty text if left out)."`
	// Empty is a fixture's equals: "", which only a value that is there and is the empty text meets.
	Empty  bool          `yaml:"-"`
	Gone   bool          `yaml:"gone,omitempty" doc:"Wait until there is no such object."`
	Within time.Duration `yaml:"within,omitempty" max:"4m" doc:"Wait this long even if the operator is idle, as it may be while a pod starts."`
}

// Settle waits for quiet, and has the objects compared as at the end.
type Settle struct{}

// Verb implements harness.Step.
func (Patch) Verb() string { return "patch" }

// Verb implements harness.Step.
func (Delete) Verb() string { return "delete" }

// Verb implements harness.Step.
func (Await) Verb() string { return "await" }

// Verb implements harness.Step.
func (Settle) Verb() string { return "settle" }

// Validate rejects a name that could not be part of a request's path.
func (r Ref) Validate() error {
	if r.Kind == "" || r.Name == "" || strings.ContainsAny(r.Kind+r.Name+r.Namespace, "/%") {
		return errors.New("give a kind and a name, with no / or % in them; the namespace has a key of its own")
	}
	return nil
}

// Validate rejects a wait for two things, and a path that does not parse.
func (s Await) Validate() error {
	switch {
	case s.Condition != "" && s.Field != "", s.Gone && s.Condition+s.Field != "":
		return errors.New("it waits for one thing; keep one of condition, field and gone")
	case s.compares() && s.Condition+s.Field == "":
		return errors.New("equals has nothing to compare; add condition or field")
	case s.Field != "":
		if _, err := s.path(); err != nil {
			return fmt.Errorf("the field is not a JSONPath (%w); write one such as status.readyReplicas", err)
		}
	}
	return s.Ref.Validate()
}

func (s Await) compares() bool { return s.Equals != "" || s.Empty }

// status is the one that a condition must have.
func (s Await) status() string {
	if s.compares() {
		return s.Equals
	}
	return "True"
}

func appliedRef(s Apply) Ref {
	o := unstructured.Unstructured{Object: s.Object}
	return Ref{Kind: o.GroupVersionKind().GroupKind().String(), Name: o.GetName(), Namespace: o.GetNamespace()}
}

func (r Ref) namespace() string { return cmp.Or(r.Namespace, metav1.NamespaceDefault) }

func (r Ref) words() string { return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/") }

// path takes the field with or without the braces and the dot that kubectl wants.
func (s Await) path() (*jsonpath.JSONPath, error) {
	bare := strings.TrimPrefix(strings.TrimSuffix(strings.TrimPrefix(s.Field, "{"), "}"), ".")
	path := jsonpath.New("field").AllowMissingKeys(true)
	return path, path.Parse("{." + bare + "}")
}

// wanted says what the step waits for.
func (s Await) wanted() string {
	switch {
	case s.Gone:
		return s.words() + " to be gone"
	case s.Condition != "":
		return fmt.Sprintf("%s to have %s=%s", s.words(), s.Condition, s.status())
	case s.Field != "" && s.compares():
		return fmt.Sprintf("%s to have %s=%s", s.words(), s.Field, cmp.Or(s.Equals, `""`))
	case s.Field != "":
		return fmt.Sprintf("%s to have %s", s.words(), s.Field)
	}
	return s.words() + " to exist"
}

// metBy judges an object that exists, and says what it saw.
func (s Await) metBy(o *unstructured.Unstructured) (seen string, met bool) {
	if s.Gone {
		return fmt.Sprintf("it is there, with the finalizers %v", o.GetFinalizers()), false
	}
	if s.Condition+s.Field == "" {
		return "", true
	}
	behind := func(part map[string]any) bool {
		observed, ok := part["observedGeneration"].(int64)
		return ok && observed < o.GetGeneration()
	}
	status, _ := o.Object["status"].(map[string]any)
	if behind(status) {
		return "its status is about an earlier generation", false
	}
	if s.Field != "" {
		return s.fieldMetBy(o)
	}
	conditions, _ := status["conditions"].([]any)
	for _, item := range conditions {
		c, _ := item.(map[string]any)
		if !strings.EqualFold(fmt.Sprint(c["type"]), s.Condition) {
			continue
		}
		if behind(c) {
			return "the condition is about an earlier generation", false
		}
		return fmt.Sprintf("it is %v (%v)", c["status"], c["reason"]), strings.EqualFold(fmt.Sprint(c["status"]), s.status())
	}
	return "it has no such condition", false
}

func (s Await) fieldMetBy(o *unstructured.Unstructured) (seen string, met bool) {
	var value strings.Builder
	var found [][]reflect.Value
	path, err := s.path()
	if err == nil {
		found, err = path.FindResults(o.Object)
	}
	if err != nil {
		return err.Error(), false
	}
	if len(slices.Concat(found...)) == 0 {
		return "it has no such field", false
	}
	if err := path.PrintResults(&value, slices.Concat(found...)); err != nil {
		return err.Error(), false
	}
	seen = clip(value.String(), 0)
	if o.GetKind() == "Secret" && seen != "" {
		seen = digest(value.String())
	}
	return fmt.Sprintf("it is %q", seen), s.compares() && value.String() == s.Equals || !s.compares() && value.Len() > 0
}
