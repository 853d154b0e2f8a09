package step

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Apply creates or changes an object in the cluster, as kubectl apply --server-side does.
type Apply struct {
	Object Object `yaml:"object" doc:"The whole manifest. It goes to the namespace default if it names none."`
}

func (Apply) Verb() string { return "apply" }

// Validate rejects a part of a manifest, and a name that could not be part of a request's path.
func (s Apply) Validate() error {
	o := unstructured.Unstructured{Object: s.Object}
	if o.GroupVersionKind().Version == "" || o.GetKind() == "" || o.GetName() == "" {
		return errors.New("the object is not a whole manifest; give it apiVersion, kind and metadata.name, each as text")
	}
	if strings.ContainsAny(o.GetKind()+o.GetName()+o.GetNamespace(), "/%") {
		return errors.New("give a kind and a name, with no / or % in them; the namespace has a key of its own")
	}
	return nil
}
