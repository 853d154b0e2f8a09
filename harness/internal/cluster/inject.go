package cluster

import (
	"encoding/base64"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// injectCA does what cert-manager's injector would for the webhooks that ask for it, unless the objects install
// cert-manager. The CA is the cluster's, which has signed the nodes' certificates.
func injectCA(objects []*unstructured.Unstructured, ca []byte) []*unstructured.Unstructured {
	if slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetName() == "certificates.cert-manager.io" }) {
		return objects
	}
	objects = slices.Clone(objects)
	for i, o := range objects {
		if o.GetAnnotations()["cert-manager.io/inject-ca-from"] == "" {
			continue
		}
		objects[i] = o.DeepCopy()
		webhooks, _ := objects[i].Object["webhooks"].([]any)
		conversion, _, _ := unstructured.NestedFieldNoCopy(objects[i].Object, "spec", "conversion", "webhook")
		for _, item := range append(slices.Clip(webhooks), conversion) {
			webhook, _ := item.(map[string]any)
			if config, ok := webhook["clientConfig"].(map[string]any); ok {
				config["caBundle"] = base64.StdEncoding.EncodeToString(ca)
			}
		}
	}
	return objects
}
