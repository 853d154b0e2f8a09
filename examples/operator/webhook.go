package main

import (
	"context"
	"errors"
	"os"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const (
	caFile      = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"
	webhookPath = "/validate"
)

// serveWebhook serves a validating webhook and registers it. Its certificate must be from the cluster's CA.
func serveWebhook(ctx context.Context, mgr manager.Manager, live client.Client, on defects) error {
	mgr.GetWebhookServer().Register(webhookPath, &admission.Webhook{Handler: admission.HandlerFunc(validate)})
	ca, caErr := os.ReadFile(caFile)
	namespace, err := os.ReadFile(namespaceFile)
	if err := errors.Join(caErr, err); err != nil {
		return err
	}
	// A name never changes, so only a creation needs checking.
	operations := []admissionv1.OperationType{admissionv1.Create}
	if on.webhookSeesDeletions {
		operations = append(operations, admissionv1.Delete)
	}
	config := &admissionv1.ValidatingWebhookConfiguration{}
	config.Name = leaseName
	_, err = controllerutil.CreateOrUpdate(ctx, live, config, func() error {
		if len(config.Webhooks) > 0 {
			return nil
		}
		service := admissionv1.ServiceReference{Namespace: string(namespace), Name: "webhook", Path: new(webhookPath)}
		config.Webhooks = []admissionv1.ValidatingWebhook{{
			Name:         "names." + groupVersion.Group,
			ClientConfig: admissionv1.WebhookClientConfig{Service: &service, CABundle: ca},
			Rules: []admissionv1.RuleWithOperations{{Operations: operations, Rule: admissionv1.Rule{
				APIGroups: []string{groupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"databases"},
			}}},
			SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}}
		return nil
	})
	return err
}

func validate(_ context.Context, request admission.Request) admission.Response {
	if len(validation.IsDNS1123Subdomain(request.Name+"-password")) > 0 {
		return admission.Denied("the name leaves no room for those of its children")
	}
	return admission.Allowed("")
}
