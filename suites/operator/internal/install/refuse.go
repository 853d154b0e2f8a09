package install

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// refuse notes why the manifest cannot work, with the remedy.
func (m *importer) refuse(o *unstructured.Unstructured, format string, args ...any) {
	text := fmt.Sprintf("the %s %s: %s", o.GetKind(), o.GetName(), fmt.Sprintf(format, args...))
	if !slices.Contains(m.refusals, text) {
		m.refusals = append(m.refusals, text)
	}
}

var stable = regexp.MustCompile(`^v\d+$`)

// checkObject refuses what the API server would.
func (m *importer) checkObject(o *unstructured.Unstructured) {
	if kind := o.GroupVersionKind(); slices.Contains(builtIn, kind.Group) && !stable.MatchString(kind.Version) {
		m.refuse(o, "Kubernetes does not serve %s; take a later release, or write the object in a stable version", o.GetAPIVersion())
	} else if o.GetKind() == "CustomResourceDefinition" {
		m.checkDefinition(o)
	}
	if len(validation.IsDNS1123Label(namespaceOf(o))) > 0 {
		m.refuse(o, "%q cannot name a namespace; put a name of lower-case letters, digits and hyphens there", namespaceOf(o))
	}
}

func (m *importer) checkDefinition(o *unstructured.Unstructured) {
	group, plural := text(o.Object, "spec", "group"), text(o.Object, "spec", "names", "plural")
	if o.GetName() != plural+"."+group {
		m.refuse(o, "its name is not its plural and group, %s.%s; make them agree, or give the kustomization that it patches", plural, group)
	}
}

// checkImage refuses what a build was meant to fill in.
func (m *importer) checkImage(o *unstructured.Unstructured, container, image string) {
	if image == "" || strings.HasSuffix(image, ":") || strings.Contains(image, "://") {
		m.refuse(o, "the container %s has %q for an image; give the released manifest, or put an image's name there", container, image)
	}
}

// checkGrants refuses an operator whose service account can do nothing. One that names no account may be given its
// rights in the target.
func (m *importer) checkGrants(p *program) {
	o, namespace, account, lack := p.object, p.namespace(), p.account(), "no binding gives it a role"
	for _, candidate := range m.all {
		if !strings.HasSuffix(candidate.GetKind(), "RoleBinding") {
			continue
		}
		binding := typed[rbacv1.RoleBinding](candidate)
		isAccount := func(s rbacv1.Subject) bool { return covers(s, namespaceOf(candidate), namespace, account) }
		if !slices.ContainsFunc(binding.Subjects, isAccount) {
			continue
		}
		if m.hasRole(binding.RoleRef, namespaceOf(candidate)) {
			return
		}
		lack = fmt.Sprintf("its %s %s is not in the manifest", binding.RoleRef.Kind, binding.RoleRef.Name)
	}
	if account == "default" {
		m.note("the service account %s/default can do nothing, as %s: add its RBAC to the objects", namespace, lack)
	} else {
		m.refuse(o, "the service account %s/%s can do nothing, as %s; add its RBAC with another --from", namespace, account, lack)
	}
}

func covers(s rbacv1.Subject, bindingNamespace, namespace, account string) bool {
	if s.Kind == rbacv1.ServiceAccountKind {
		return s.Name == account && (s.Namespace == namespace || s.Namespace == "" && bindingNamespace == namespace)
	}
	return slices.Contains([]string{
		"system:serviceaccounts", "system:serviceaccounts:" + namespace, "system:serviceaccount:" + namespace + ":" + account,
	}, s.Name)
}

func (m *importer) hasRole(ref rbacv1.RoleRef, namespace string) bool {
	standard := []string{"cluster-admin", "admin", "edit", "view", "extension-apiserver-authentication-reader"}
	return slices.Contains(standard, ref.Name) || strings.HasPrefix(ref.Name, "system:") ||
		slices.ContainsFunc(m.all, func(o *unstructured.Unstructured) bool {
			return o.GetKind() == ref.Kind && o.GetName() == ref.Name && (ref.Kind == "ClusterRole" || namespaceOf(o) == namespace)
		})
}
