package cache

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Validate rejects what could not be sent.
func (s Create) Validate() error {
	return errors.Join(checkObject(s.Resource, s.Namespace, s.Name), checkEdit(s.Resource, s.Labels, s.Fields),
		checkRoute(s.Client, s.DryRun))
}

// Validate rejects what could not be sent.
func (s Update) Validate() error {
	return errors.Join(checkObject(s.Resource, s.Namespace, s.Name), checkEdit(s.Resource, s.Labels, s.Fields),
		checkRoute(s.Client, s.DryRun))
}

// Validate rejects what could not be sent.
func (s Delete) Validate() error {
	return errors.Join(checkObject(s.Resource, s.Namespace, s.Name), checkRoute(s.Client, s.DryRun))
}

// Validate rejects what could not be sent.
func (s Get) Validate() error {
	return errors.Join(checkObject(s.Resource, s.Namespace, s.Name), checkClient(s.Client))
}

// Validate rejects what could not be sent.
func (s Patch) Validate() error {
	if s.Status && !resources[s.Resource].status {
		return fmt.Errorf("%s have no status to patch; leave status out, or use nodes or pods", s.Resource)
	}
	return errors.Join(checkObject(s.Resource, s.Namespace, s.Name), checkEdit(s.Resource, s.Labels, ""),
		checkClient(s.Client))
}

// Validate rejects what could not be sent.
func (s List) Validate() error {
	return errors.Join(checkCollection(s.Resource, s.Namespace, s.Name),
		checkSelectors(s.Resource, s.Selector, s.FieldSelector), checkClient(s.Client))
}

// Validate rejects what could not be sent.
func (s Watch) Validate() error {
	switch {
	case s.Streaming && s.From != "":
		return errors.New("a watch with from has no list to stream; leave out from or streaming")
	case s.Timeout%time.Second != 0:
		return fmt.Errorf("the API takes no timeout of %s; give whole seconds, such as 2s", s.Timeout)
	}
	return errors.Join(checkCollection(s.Resource, s.Namespace, s.Name),
		checkSelectors(s.Resource, s.Selector, s.FieldSelector), checkClient(s.Client))
}

// Validate rejects what could not be sent.
func (s RequestToken) Validate() error {
	return errors.Join(checkObject(serviceAccounts, s.Namespace, s.ServiceAccount), checkClient(s.Client))
}

func checkName(resource, name string) error {
	known, ok := resources[resource]
	if !ok { // It is a service account, or an error of its own.
		known = resources[configMaps]
	}
	if name == "" || len(known.checkName(name)) > 0 {
		return fmt.Errorf("%q cannot name an object; use lower-case letters, digits and hyphens, such as edge-1", name)
	}
	return nil
}

func checkObject(resource, namespace, name string) error {
	return errors.Join(checkName(resource, name), checkNamespace(resource, namespace))
}

func checkCollection(resource, namespace, name string) error {
	switch {
	case name != "":
		return checkObject(resource, namespace, name)
	case namespace == allNamespaces && resource != nodes:
		return nil
	}
	return checkNamespace(resource, namespace)
}

func checkNamespace(resource, namespace string) error {
	switch {
	case namespace != "" && resource == nodes:
		return errors.New("nodes are in no namespace; leave it out")
	case namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0:
		return fmt.Errorf("%q cannot name a namespace here; use lower-case letters, digits and hyphens", namespace)
	}
	return nil
}

func checkEdit(resource, labelled, set string) error {
	for key, value := range pairs(labelled) {
		if len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0 {
			return fmt.Errorf("%q are no labels; write them like app=web,example.com/tier=", labelled)
		}
	}
	return checkFields(slices.Sorted(maps.Keys(pairs(set))), slices.Sorted(maps.Keys(resources[resource].fields)))
}

func checkSelectors(resource, byLabel, byField string) error {
	if _, err := labels.Parse(byLabel); err != nil {
		return fmt.Errorf("%q is no label selector; write it like app=web,tier in (a,b): %w", byLabel, err)
	}
	selector, err := fields.ParseSelector(byField)
	if err != nil {
		return fmt.Errorf("%q is no field selector; write it like spec.nodeName=edge-1: %w", byField, err)
	}
	var used []string
	for _, requirement := range selector.Requirements() {
		used = append(used, requirement.Field)
	}
	known := append(slices.Sorted(maps.Keys(resources[resource].fields)), "metadata.name")
	if resource != nodes {
		known = append(known, "metadata.namespace")
	}
	return checkFields(used, known)
}

func checkFields(used, known []string) error {
	for _, field := range used {
		if !slices.Contains(known, field) {
			return fmt.Errorf("%s is not among the fields that this resource has here: %s",
				field, cmp.Or(strings.Join(known, ", "), "none"))
		}
	}
	return nil
}

func checkRoute(client string, dryRun bool) error {
	if dryRun && client == "" {
		return errors.New("a dry run that bypasses the cache does nothing; give it a client, such as kubelet")
	}
	return checkClient(client)
}

// A cache tells clients apart by the lower-cased start of their User-Agent, so two spellings must not mean one client.
var validClient = regexp.MustCompile(`^([a-z][a-z0-9-]{0,62}(/[ -~]*[!-~])?)?$`)

func checkClient(client string) error {
	if !validClient.MatchString(client) {
		return fmt.Errorf("%q cannot name a client; use lower-case letters, digits and hyphens, "+
			"and perhaps a version, such as kube-proxy or kubelet/v1.34.0", client)
	}
	return nil
}
