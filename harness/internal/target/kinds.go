package target

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"

	"github.com/aftershock/aftershock/harness/internal/scenario"
)

// builtInKinds has the Go type of each kind that an API server serves by itself.
var builtInKinds = sync.OnceValue(func() *runtime.Scheme {
	kinds := runtime.NewScheme()
	utilruntime.Must(errors.Join(scheme.AddToScheme(kinds), apiextensionsv1.AddToScheme(kinds)))
	return kinds
})

// servedKinds yields the built-in kinds of object that a cluster serves unless it is told otherwise.
func servedKinds(yield func(schema.GroupVersionKind) bool) {
	for kind := range builtInKinds().AllKnownTypes() {
		o, _ := builtInKinds().New(kind)
		_, isObject := o.(metav1.Object)
		listed := builtInKinds().Recognizes(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if isObject && listed && stable.MatchString(kind.Version) && !yield(kind) {
			return
		}
	}
}

var stable = regexp.MustCompile(`^v\d+$`)

// ServedAPIs returns those as GROUP/VERSION and as GROUP/VERSION/KIND.
func ServedAPIs() (apis []string) {
	for kind := range servedKinds {
		apis = append(apis, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
	}
	return apis
}

// decodeStrictly decodes an object as the API server does, and returns its unknown
// fields apart. Of a custom resource it can check only the metadata.
func decodeStrictly(o scenario.Object) (unknown []error, err error) {
	typed, err := builtInKinds().New((&unstructured.Unstructured{Object: o}).GroupVersionKind())
	if err != nil {
		typed, o = &metav1.PartialObjectMetadata{}, scenario.Object{"metadata": o["metadata"]}
	}
	text, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	return kjson.UnmarshalStrict(text, typed)
}

func fieldOf(err error) string {
	if field, ok := errors.AsType[kjson.FieldError](err); ok {
		return field.FieldPath()
	}
	return ""
}

// wrongType says what a field takes, with the remedy, and never quotes its value.
func wrongType(e *json.UnmarshalTypeError) string {
	want, remedy := "a whole number", "write one without quotes"
	switch e.Type.Kind() {
	case reflect.String:
		want, remedy = "text", "put the value in quotes"
	case reflect.Bool:
		want, remedy = "a boolean", "write true or false, without quotes"
	case reflect.Slice:
		want, remedy = "a list", `start each item's line with "- "`
		if e.Type.Elem().Kind() == reflect.Uint8 {
			want, remedy = "base64", "encode it, and put it in quotes"
		}
	case reflect.Map, reflect.Struct:
		want, remedy = "a mapping", "check its indentation"
	case reflect.Float64:
		want = "a number"
	}
	found, _, _ := strings.Cut(e.Value, " ")
	return fmt.Sprintf("%.200s must be %s, and this is a JSON %s; %s", e.Field, want, found, remedy)
}
