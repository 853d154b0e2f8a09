package cluster

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// awaitBindings returns once the authorizer, which reads from a cache, grants what the bindings among objects say.
func (m *member) awaitBindings(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		if kind := object.GroupVersionKind(); kind.Group != rbacv1.GroupName || !strings.HasSuffix(kind.Kind, "Binding") {
			continue
		}
		// A ClusterRoleBinding has the same fields, and no namespace.
		var binding rbacv1.RoleBinding
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &binding); err != nil {
			return err
		}
		wanted := fmt.Sprintf("%s %q to be in force", binding.Kind, binding.Name)
		if err := Await(ctx, wanted, func(ctx context.Context) error { return m.granted(ctx, binding) }); err != nil {
			return err
		}
	}
	return nil
}

func (m *member) granted(ctx context.Context, binding rbacv1.RoleBinding) error {
	rules, err := m.rules(ctx, binding)
	if apierrors.IsNotFound(err) || len(binding.Subjects) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	for _, rule := range rules {
		// A binding in a namespace grants no URL.
		if len(rule.Resources) == 0 && binding.Namespace != "" {
			continue
		}
		review := &authorizationv1.SubjectAccessReview{Spec: question(binding, rule)}
		if review, err = m.typed.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{}); err != nil {
			return err
		}
		if !review.Status.Allowed {
			return fmt.Errorf("%s is denied %s", binding.Subjects[0].Name, rule.String())
		}
	}
	return nil
}

func (m *member) rules(ctx context.Context, binding rbacv1.RoleBinding) ([]rbacv1.PolicyRule, error) {
	if binding.RoleRef.Kind == "Role" {
		role, err := m.typed.RbacV1().Roles(binding.Namespace).Get(ctx, binding.RoleRef.Name, metav1.GetOptions{})
		return role.Rules, err
	}
	role, err := m.typed.RbacV1().ClusterRoles().Get(ctx, binding.RoleRef.Name, metav1.GetOptions{})
	return role.Rules, err
}

// question asks whether the binding's first subject may do the first thing that the rule allows.
func question(binding rbacv1.RoleBinding, rule rbacv1.PolicyRule) (spec authorizationv1.SubjectAccessReviewSpec) {
	switch subject := binding.Subjects[0]; subject.Kind {
	case rbacv1.GroupKind:
		spec.Groups = []string{subject.Name}
	case rbacv1.ServiceAccountKind:
		spec.User = "system:serviceaccount:" + cmp.Or(subject.Namespace, binding.Namespace) + ":" + subject.Name
	default:
		spec.User = subject.Name
	}
	if len(rule.Resources) == 0 {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: rule.Verbs[0], Path: rule.NonResourceURLs[0]}
		return spec
	}
	attributes := &authorizationv1.ResourceAttributes{Namespace: binding.Namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0]}
	attributes.Resource, attributes.Subresource, _ = strings.Cut(rule.Resources[0], "/")
	if len(rule.ResourceNames) > 0 {
		attributes.Name = rule.ResourceNames[0]
	}
	spec.ResourceAttributes = attributes
	return spec
}
