package cache

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/aftershock/aftershock/suites/internal/faults"
)

// The cache forwards its clients' requests as its own. So that a target need not know all that they do, the suite
// grants what goes beyond reading and patching the basic resources.
const (
	clientRole = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: aftershock-clients},
rules: [
  {apiGroups: [""], resources: [nodes, configmaps], verbs: [create, update, delete]},
  {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]},
  {apiGroups: [""], resources: [nodes/status, pods/status], verbs: [patch, update]},
  {apiGroups: ["", coordination.k8s.io, rbac.authorization.k8s.io, aftershock.example],
   resources: [pods, services, leases, roles, gateways], verbs: [get, list, watch, create, update, patch, delete]}]}`
	clientBinding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding,
metadata: {name: aftershock-clients}, roleRef: {kind: ClusterRole, name: aftershock-clients},
subjects: [{kind: Group, name: "system:authenticated"}]}`
	clientReview = `{apiVersion: authorization.k8s.io/v1, kind: SubjectAccessReview,
spec: {groups: ["system:authenticated"], resourceAttributes: {group: aftershock.example, resource: gateways, verb: get}}}`

	gatewayDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
metadata: {name: gateways.aftershock.example},
spec: {group: aftershock.example, scope: Namespaced, names: {kind: Gateway, plural: gateways},
  versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
	namespaceManifest = `{apiVersion: v1, kind: Namespace, metadata: {name: %q}}`
	accountManifest   = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: %q, namespace: %q}}`
)

// ensure creates an object of the suite's own, unless it exists.
func (d *driver) ensure(ctx context.Context, resource, manifest string) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), &u.Object); err != nil {
		return nil, err
	}
	client := d.admin.Resource(u.GroupVersionKind().GroupVersion().WithResource(resource)).Namespace(u.GetNamespace())
	created, err := client.Create(ctx, u, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return u, nil
	}
	return created, err
}

func (d *driver) grant(ctx context.Context) error {
	if _, err := d.ensure(ctx, "clusterroles", clientRole); err != nil {
		return err
	}
	if _, err := d.ensure(ctx, "clusterrolebindings", clientBinding); err != nil {
		return err
	}
	return d.world.Await(ctx, "them to be in force", clusterWait, func(ctx context.Context) (string, bool) {
		review, err := d.ensure(ctx, "subjectaccessreviews", clientReview)
		if err != nil {
			return err.Error(), false
		}
		allowed, _, _ := unstructured.NestedBool(review.Object, "status", "allowed")
		return "that they are not", allowed
	})
}

func (d *driver) follow(resource string) {
	f := &follower{world: d.world, resource: resource, client: resourceOf(d.admin, resource, allNamespaces)}
	d.followers[resource] = f
	d.world.Go(f.run)
}

// prepare sees to it that a resource is served and followed, and that a namespace exists. While the API server is
// stopped it may be unable to, and the step is then left out.
func (d *driver) prepare(ctx context.Context, resource, namespace string) (ready bool, err error) {
	followed := d.followers[resource] != nil
	exists := keyOf(namespace, "") == "" || slices.Contains(d.namespaces, namespace)
	if followed && exists {
		return true, nil
	}
	if faults.Outage(d.world) {
		d.world.Record(clusterLane, refusal{Error: "the API server is stopped"})
		return false, nil
	}
	if !exists {
		if _, err = d.ensure(ctx, "namespaces", fmt.Sprintf(namespaceManifest, namespace)); err == nil {
			// A Pod needs its account, which a controller manager would be a moment late with.
			_, err = d.ensure(ctx, serviceAccounts, fmt.Sprintf(accountManifest, "default", namespace))
		}
		d.namespaces = append(d.namespaces, namespace)
	}
	if err == nil && !followed && resource == gateways {
		_, err = d.ensure(ctx, "customresourcedefinitions", gatewayDefinition)
	}
	if err != nil {
		return false, fmt.Errorf("preparing the cluster for %s: %w", resource, err)
	}
	if !followed {
		d.follow(resource)
		err = d.followers[resource].await(ctx)
	}
	return err == nil, err
}
