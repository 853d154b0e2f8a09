package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// formatVersion is the apiVersion of the records that are the store's own: tombstones and manifests.
const formatVersion = "edgecache.aftershock/v1"

// Collection is one component's view of one resource, in one namespace or in all.
type Collection struct {
	Component, Group, Version, Resource, Namespace string
}

// Valid reports whether every part of the collection is safe as a file name.
func (c Collection) Valid() bool {
	return ValidName(c.Component) && ValidName(c.resourceName()) && (c.Namespace == "" || ValidName(c.Namespace))
}

// ValidName reports whether a name is safe as a file name. Kubernetes forbids the same names, which leaves those with
// a percent sign free for the store's own files.
func ValidName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/%\x00")
}

func (c Collection) resourceName() string {
	if c.Group == "" {
		return c.Resource + "." + c.Version + ".core"
	}
	return c.Resource + "." + c.Version + "." + c.Group
}

func (c Collection) resourceDir() string { return path.Join(c.Component, c.resourceName()) }
func (c Collection) dir() string         { return path.Join(c.resourceDir(), c.Namespace) }

func (c Collection) file(e Entry) string { return path.Join(c.resourceDir(), e.namespace, e.name) }

// Entry is what is known of one object: its state at a version, or that it was gone by that version.
type Entry struct {
	namespace, name string
	version         uint64
	data            []byte
	object          *unstructured.Unstructured
	gone            *tombstone
}

// A tombstone takes the place of a deleted object's file, so that an older reply cannot bring the object back.
type tombstone struct {
	APIVersion string `json:"apiVersion"`
	Version    uint64 `json:"goneAt"`
	Kind       string `json:"objectKind"`
	// Selector is set when the news came from a filtered watch, where the object may merely have stopped matching.
	Selector string `json:"selector,omitempty"`
}

// Present returns the entry for an object that exists.
func Present(object *unstructured.Unstructured) (Entry, error) {
	e := Entry{namespace: object.GetNamespace(), name: object.GetName(), object: object}
	var err error
	if e.version, err = ParseVersion(object.GetResourceVersion()); err != nil {
		return Entry{}, err
	}
	if e.data, err = object.MarshalJSON(); err != nil {
		return Entry{}, err
	}
	return e, e.checkName()
}

// Gone returns the entry for an object that, by its resource version, had left what the selector matches.
func Gone(object *unstructured.Unstructured, from Selector) (Entry, error) {
	e := Entry{namespace: object.GetNamespace(), name: object.GetName()}
	var err error
	if e.version, err = ParseVersion(object.GetResourceVersion()); err != nil {
		return Entry{}, err
	}
	e.gone = &tombstone{APIVersion: formatVersion, Version: e.version, Kind: object.GetKind(), Selector: from.key}
	if e.data, err = json.Marshal(e.gone); err != nil {
		return Entry{}, err
	}
	return e, e.checkName()
}

// JSON returns the object. It is meaningful only for entries that the store served.
func (e Entry) JSON() json.RawMessage { return e.data }

func (e Entry) checkName() error {
	if !ValidName(e.name) || e.namespace != "" && !ValidName(e.namespace) {
		return fmt.Errorf("%q in namespace %q is not the name of an object", e.name, e.namespace)
	}
	return nil
}

// uncertain reports whether the entry leaves open if the object exists.
func (e Entry) uncertain() bool { return e.gone != nil && e.gone.Selector != "" }

// supersedes reports whether e is news to a store that holds old.
func (e Entry) supersedes(old Entry) bool {
	if e.version != old.version {
		return e.version > old.version
	}
	return !e.uncertain() && string(e.data) != string(old.data)
}

// ParseVersion reads a resource version, which the store compares as an unsigned number.
func ParseVersion(s string) (uint64, error) {
	version, err := strconv.ParseUint(s, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("resource version %q is not a number", s)
	}
	return version, nil
}

var errDamaged = errors.New("the file is damaged")

func decodeEntry(data []byte) (Entry, error) {
	var gone tombstone
	if json.Unmarshal(data, &gone) == nil && gone.APIVersion == formatVersion {
		return Entry{version: gone.Version, data: data, gone: &gone}, nil
	}
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(data); err != nil {
		return Entry{}, errDamaged
	}
	version, err := ParseVersion(object.GetResourceVersion())
	if err != nil {
		return Entry{}, errDamaged
	}
	return Entry{version: version, data: data, object: object}, nil
}
