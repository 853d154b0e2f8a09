package install

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/aftershock/aftershock/harness"
)

// builtIn holds the groups that a bare API server serves, and that an install manifest has a use for.
var builtIn = []string{
	"", "apiextensions.k8s.io", "rbac.authorization.k8s.io", "admissionregistration.k8s.io", "networking.k8s.io",
	"policy", "autoscaling", "scheduling.k8s.io", "storage.k8s.io", "coordination.k8s.io", "discovery.k8s.io",
	"flowcontrol.apiserver.k8s.io", "node.k8s.io", "resource.k8s.io", "apps",
}

// objects returns what the cluster must hold before the operator starts.
func (m *importer) objects() (kept []harness.Object) {
	var namespaces []string
	for _, o := range m.all {
		if why := m.unfit(o); why != "" {
			m.note("left out the %s %s: %s", o.GetKind(), o.GetName(), why)
			continue
		}
		m.checkObject(o)
		m.adapt(o)
		kept, namespaces = append(kept, o.Object), append(namespaces, namespaceOf(o))
	}
	if len(m.ofKind("CustomResourceDefinition")) == 0 {
		m.note("found no CRD: if the operator has any and does not install them, add them with --from, or turn them on with --set")
	}
	add := func(kind string, metadata map[string]any) {
		m.note("added the %s %s, which the manifest takes for granted", kind, metadata["name"])
		o := harness.Object{"apiVersion": "v1", "kind": kind, "metadata": metadata}
		kept, m.all = append(kept, o), append(m.all, &unstructured.Unstructured{Object: o})
	}
	present := []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}
	for _, o := range m.ofKind("Namespace") {
		present = append(present, o.GetName())
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		if !slices.Contains(present, name) {
			add("Namespace", map[string]any{"name": name})
		}
	}
	for _, p := range m.programs {
		if m.find("ServiceAccount", p.namespace(), p.account()) == nil {
			add("ServiceAccount", map[string]any{"namespace": p.namespace(), "name": p.account()})
		}
	}
	return kept
}

func (m *importer) defines(kind schema.GroupKind) bool {
	return slices.ContainsFunc(m.ofKind("CustomResourceDefinition"), func(crd *unstructured.Unstructured) bool {
		return text(crd.Object, "spec", "group") == kind.Group && text(crd.Object, "spec", "names", "kind") == kind.Kind
	})
}

// unfit says why an object is left out, or returns "".
func (m *importer) unfit(o *unstructured.Unstructured) string {
	switch kind := o.GroupVersionKind(); {
	case slices.ContainsFunc(m.programs, func(p *program) bool { return p.object == o }), m.defines(kind.GroupKind()):
		return ""
	case kind.Kind == "APIService":
		return "aggregated APIs are not served"
	case kind.Group == "apps" || kind.Group == "batch" || kind.Kind == "Pod":
		return "it does not run"
	case kind.Group == certificateKind.Group:
		return "the harness issues the certificates"
	case !slices.Contains(builtIn, kind.Group) || kind.Kind == "PodSecurityPolicy":
		return "the manifest does not define " + o.GetAPIVersion()
	}
	return ""
}

func (m *importer) adapt(o *unstructured.Unstructured) {
	Strip(o.Object)
	switch kind := o.GetKind(); {
	case kind == "CustomResourceDefinition":
		m.linkConversion(o)
	case strings.HasSuffix(kind, "WebhookConfiguration"):
		m.linkAdmission(o)
	case kind == "ClusterRole" && o.Object["aggregationRule"] != nil:
		o.Object["rules"] = m.aggregated(o, map[string]bool{})
	case kind == "Secret" && (o.Object["data"] != nil || o.Object["stringData"] != nil):
		m.note("copied the Secret %s with its data, so the target is private: "+
			"write ${env.NAME} for each value before you commit it", o.GetName())
	}
}

// Strip removes what comes with an object that was read back from a cluster.
func Strip(o harness.Object) {
	delete(o, "status")
	for _, field := range []string{"creationTimestamp", "resourceVersion", "uid", "generation", "managedFields", "ownerReferences"} {
		unstructured.RemoveNestedField(o, "metadata", field)
	}
}

// aggregated returns the rules that a controller manager, which lite lacks, would give a ClusterRole.
func (m *importer) aggregated(o *unstructured.Unstructured, seen map[string]bool) (rules []any) {
	seen[o.GetName()] = true
	rule := typed[rbacv1.ClusterRole](o).AggregationRule
	if rule == nil {
		rules, _, _ = unstructured.NestedSlice(o.Object, "rules")
		return rules
	}
	for _, terms := range rule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&terms)
		for _, part := range m.ofKind("ClusterRole") {
			if err == nil && !seen[part.GetName()] && selector.Matches(labels.Set(part.GetLabels())) {
				rules = append(rules, m.aggregated(part, seen)...)
			}
		}
	}
	return rules
}
