// Package install makes a target of the operator suite from an install manifest.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/aftershock/aftershock/harness"
)

// An importer is one manifest on its way to a target.
type importer struct {
	all             []*unstructured.Unstructured
	notes, refusals []string

	// These are of the workload that runs the operator.
	chosen    *unstructured.Unstructured
	namespace string
	template  corev1.PodTemplateSpec
	container corev1.Container
}

// Target returns the keys of a target file whose role runs one Deployment, and notes on what it left out or changed.
func Target(manifest []harness.Object, deployment, role string) (harness.Object, []string, error) {
	m := &importer{}
	for _, o := range manifest {
		m.all = append(m.all, (&unstructured.Unstructured{Object: o}).DeepCopy())
	}
	if err := m.choose(deployment); err != nil {
		return nil, nil, err
	}
	m.place()
	m.checkImage(m.chosen, m.container.Name, m.container.Image)
	m.checkGrants(m.chosen, m.namespace, m.account())
	filled, objects := m.role(), m.objects()
	if len(m.refusals) > 0 {
		return nil, nil, errors.New(strings.Join(m.refusals, "\n"))
	}
	return harness.Object{
		"name":    m.chosen.GetName(),
		"roles":   map[string]any{role: filled},
		"objects": objects,
		// The reference's are for a program that is known to be quick.
		"timings":  map[string]any{"calm": "2s", "patience": "20s", "deadline": "2m"},
		"settings": map[string]any{"mask": "", "max-writes": "100", "stand-ins": "garbage-collector pods workloads"},
	}, m.notes, nil
}

func (m *importer) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(m.notes, text) {
		m.notes = append(m.notes, text)
	}
}

var (
	likely   = regexp.MustCompile(`operator|controller|manager`)
	unlikely = regexp.MustCompile(`webhook|admission|injector|proxy|metrics|exporter|dashboard`)
)

// promise ranks a name by how much it sounds like an operator's.
func promise(name string) int {
	return len(likely.FindAllString(name, 1)) - 2*len(unlikely.FindAllString(name, 1))
}

func (m *importer) choose(name string) error {
	var candidates []*unstructured.Unstructured
	var names []string
	for _, o := range m.all {
		if kind := o.GroupVersionKind(); kind.Group == "apps" && (kind.Kind == "Deployment" || kind.Kind == "StatefulSet") {
			candidates, names = append(candidates, o), append(names, o.GetName())
		}
	}
	switch i := slices.Index(names, name); {
	case len(candidates) == 0:
		return errors.New("it holds no Deployment; give the manifest that installs the operator, with its CRDs and RBAC")
	case i >= 0:
		m.chosen = candidates[i]
	case name != "":
		return fmt.Errorf("it holds no Deployment %q; use one of: %s", name, strings.Join(names, ", "))
	default:
		m.chosen = slices.MaxFunc(candidates, func(a, b *unstructured.Unstructured) int { return promise(a.GetName()) - promise(b.GetName()) })
		if len(candidates) > 1 {
			m.note("chose %s among %s; --deployment picks another", m.chosen.GetName(), strings.Join(names, ", "))
		}
	}

	template, _, err := unstructured.NestedMap(m.chosen.Object, "spec", "template")
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(template, &m.template)
	}
	pod := m.template.Spec
	if err == nil && len(pod.Containers) == 0 {
		err = errors.New("it has no container")
	}
	if err != nil {
		return fmt.Errorf("the pod template of %s: %w; correct it", m.chosen.GetName(), err)
	}
	rank := func(c corev1.Container) int {
		if c.Name == m.template.Annotations["kubectl.kubernetes.io/default-container"] {
			return 2
		}
		return promise(c.Name)
	}
	m.container = slices.MaxFunc(pod.Containers, func(a, b corev1.Container) int { return rank(a) - rank(b) })
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		if c.Name != m.container.Name {
			m.note("left out the container %s: only %s runs", c.Name, m.container.Name)
		}
	}
	return nil
}

// place finds the operator's namespace. A manifest that is meant for kubectl apply -n names it only
// in the subjects of its cluster-wide bindings, and its other objects are then put there.
func (m *importer) place() {
	m.namespace = namespaceOf(m.chosen)
	if m.chosen.GetNamespace() != "" {
		return
	}
	for _, o := range m.all {
		subjects, _, _ := unstructured.NestedSlice(o.Object, "subjects")
		for _, item := range subjects {
			subject, _ := item.(map[string]any)
			if namespace, _ := subject["namespace"].(string); namespace != "" && subject["kind"] == "ServiceAccount" && subject["name"] == m.account() {
				m.namespace = namespace
			}
		}
	}
	if m.namespace == metav1.NamespaceDefault {
		return
	}
	m.note("put the objects that name no namespace in %s, where the bindings expect the service account", m.namespace)
	for _, o := range m.all {
		// The harness takes the namespace off again for any other kind that has none.
		if kind := o.GetKind(); o.GetNamespace() == "" && !slices.Contains([]string{"Namespace", "CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding"}, kind) {
			o.SetNamespace(m.namespace)
		}
	}
}

func namespaceOf(o *unstructured.Unstructured) string {
	return cmp.Or(o.GetNamespace(), metav1.NamespaceDefault)
}

func (m *importer) account() string {
	return cmp.Or(m.template.Spec.ServiceAccountName, m.template.Spec.DeprecatedServiceAccount, "default")
}

// find returns an object of the operator's namespace, or nil.
func (m *importer) find(kind, name string) *unstructured.Unstructured {
	for _, o := range m.all {
		if o.GetKind() == kind && o.GetName() == name && namespaceOf(o) == m.namespace {
			return o
		}
	}
	return nil
}

// builtIn holds the groups that a bare API server serves, and that an install manifest has a use for.
var builtIn = []string{
	"", "apiextensions.k8s.io", "rbac.authorization.k8s.io", "admissionregistration.k8s.io", "networking.k8s.io", "policy", "autoscaling",
	"scheduling.k8s.io", "storage.k8s.io", "coordination.k8s.io", "discovery.k8s.io", "flowcontrol.apiserver.k8s.io", "node.k8s.io", "resource.k8s.io",
}

// objects returns what the cluster must hold before the operator starts.
func (m *importer) objects() []harness.Object {
	defined := map[schema.GroupKind]bool{}
	for _, o := range m.all {
		if o.GetKind() == "CustomResourceDefinition" {
			group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
			defined[schema.GroupKind{Group: group, Kind: kind}] = true
		}
	}
	var kept []harness.Object
	namespaces, declared := []string{m.namespace}, map[string]bool{}
	for _, o := range m.all {
		if why := m.unfit(o, defined); why != "" {
			m.note("left out the %s %s: %s", o.GetKind(), o.GetName(), why)
			continue
		}
		m.checkObject(o)
		m.adapt(o)
		kept, namespaces = append(kept, o.Object), append(namespaces, namespaceOf(o))
		if o.GetKind() == "Namespace" {
			declared[o.GetName()] = true
		}
	}
	add := func(kind string, metadata map[string]any) {
		m.note("added the %s %s, which the manifest takes for granted", kind, metadata["name"])
		kept = append(kept, harness.Object{"apiVersion": "v1", "kind": kind, "metadata": metadata})
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		if !declared[name] && !slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}, name) {
			add("Namespace", map[string]any{"name": name})
		}
	}
	if m.find("ServiceAccount", m.account()) == nil {
		add("ServiceAccount", map[string]any{"namespace": m.namespace, "name": m.account()})
	}
	return kept
}

// unfit says why an object is left out, or returns "".
func (m *importer) unfit(o *unstructured.Unstructured, defined map[schema.GroupKind]bool) string {
	switch kind := o.GroupVersionKind(); {
	case o == m.chosen:
		return "its container runs as a node, beside the cluster"
	case defined[kind.GroupKind()]:
		return ""
	case strings.HasSuffix(kind.Kind, "WebhookConfiguration"):
		return "the API server cannot call the operator, so write the workload's objects with their defaults"
	case kind.Kind == "APIService":
		return "the API server cannot call the operator"
	case kind.Group == "apps" || kind.Group == "batch" || kind.Kind == "Pod":
		return "no other program runs"
	case !slices.Contains(builtIn, kind.Group) || kind.Kind == "PodSecurityPolicy":
		return "the manifest does not define " + o.GetAPIVersion()
	}
	return ""
}

func (m *importer) adapt(o *unstructured.Unstructured) {
	delete(o.Object, "status")
	// These come with a manifest that was read back from a cluster.
	for _, field := range []string{"creationTimestamp", "resourceVersion", "uid", "generation", "managedFields", "ownerReferences"} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	if strategy, _, _ := unstructured.NestedString(o.Object, "spec", "conversion", "strategy"); o.GetKind() == "CustomResourceDefinition" && strategy == "Webhook" {
		unstructured.RemoveNestedField(o.Object, "spec", "conversion")
		m.note("left out the conversion webhook of %s: use only its stored version", o.GetName())
	}
	if o.GetKind() == "Secret" && (o.Object["data"] != nil || o.Object["stringData"] != nil) {
		m.note("copied the Secret %s with its data, so the target is private: write ${env.NAME} for each value before you commit it", o.GetName())
	}
	if o.GetKind() == "ClusterRole" && o.Object["aggregationRule"] != nil {
		m.note("the ClusterRole %s is aggregated, so on lite it grants only the rules that you write into it", o.GetName())
	}
}
