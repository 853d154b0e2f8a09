package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

// apply repeats its write until the API server takes it: the kind or the namespace may be a node's to make.
func (p *controlPlane) apply(ctx context.Context, s step.Apply, within time.Duration) error {
	object := &unstructured.Unstructured{Object: s.Object}
	want := fmt.Sprintf("the API server to take %s %s", object.GetKind(), object.GetName())
	if p.cluster == nil {
		return errors.New("apply needs a cluster, and no link of this suite leads to one")
	}
	if p.outage != nil {
		return fmt.Errorf("%w for %s: it is stopped", suite.ErrUnmet, want)
	}
	var last error
	err := await(ctx, want, within, slowestPoll, func(ctx context.Context) (string, bool) {
		last = applyOnce(ctx, p.cluster.Access().Admin, object)
		return fmt.Sprint(last), last == nil || apierrors.IsInvalid(last) || apierrors.IsBadRequest(last)
	})
	if err == nil && last != nil {
		return fmt.Errorf("the API server refuses the object; correct the step: %w", last)
	}
	return err
}

func applyOnce(ctx context.Context, config *rest.Config, object *unstructured.Unstructured) error {
	served, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	groups, err := restmapper.GetAPIGroupResourcesWithContext(ctx, served)
	if err != nil {
		return err
	}
	kind := object.GroupVersionKind()
	mapping, err := restmapper.NewDiscoveryRESTMapper(groups).RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	var namespace string
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		namespace = cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	body, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	_, err = client.Resource(mapping.Resource).Namespace(namespace).Patch(ctx, object.GetName(), types.ApplyPatchType, body,
		metav1.PatchOptions{FieldManager: "workload", Force: new(true), FieldValidation: metav1.FieldValidationStrict})
	return err
}
