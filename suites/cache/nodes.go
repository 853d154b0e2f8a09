package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/aftershock/aftershock/harness"
)

// A controller manager edits a Node that has no kubelet, and any edit can mend the very drift that a scenario provokes.
// So the suite does beforehand what the controllers would do, and renews each Node's Lease as a kubelet would.

const (
	leaseInterval = 10 * time.Second
	// cidrWait is how long a controller manager gets to give a Node its addresses. It may be restarting.
	cidrWait = 10 * time.Second
)

func readConditions(setting string) ([]any, error) {
	now := time.Now().UTC().Format(time.RFC3339)
	var conditions []any
	for pair := range strings.SplitSeq(setting, ",") {
		kind, status, _ := strings.Cut(strings.TrimSpace(pair), "=")
		if kind == "" || !slices.Contains([]string{"True", "False", "Unknown"}, status) {
			return nil, fmt.Errorf("node-conditions is %q; write it like Ready=True,MemoryPressure=False", setting)
		}
		conditions = append(conditions, map[string]any{"type": kind, "status": status, "lastHeartbeatTime": now, "lastTransitionTime": now})
	}
	return conditions, nil
}

// dressNode gives a new Node what a controller would add, and has its Lease renewed.
func (d *driver) dressNode(node *unstructured.Unstructured) {
	annotations := node.GetAnnotations()
	annotations["node.alpha.kubernetes.io/ttl"] = "0"
	node.SetAnnotations(annotations)
	node.Object["status"] = map[string]any{"conditions": d.conditions}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.createdNodes = including(d.createdNodes, node.GetName())
}

func (d *driver) createNode(ctx context.Context, node *unstructured.Unstructured) error {
	client := resourceOf(d.admin, nodes, "")
	existing, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if _, err := client.Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return err
	}
	// Admission taints every new Node as not ready.
	untaint := []byte(`{"spec":{"taints":null}}`)
	if _, err := client.Patch(ctx, node.GetName(), types.MergePatchType, untaint, metav1.PatchOptions{}); err != nil {
		return err
	}
	if !slices.ContainsFunc(existing.Items, hasCIDR) {
		return nil // Nothing in this cluster hands out addresses.
	}
	err = d.world.Await(ctx, "the node to get its pod addresses", cidrWait, func(ctx context.Context) (string, bool) {
		current, err := client.Get(ctx, node.GetName(), metav1.GetOptions{})
		return "none", err == nil && hasCIDR(*current)
	})
	if errors.Is(err, harness.ErrUnmet) {
		return nil // A late edit can hide a bug, but cannot feign one.
	}
	return err
}

func hasCIDR(node unstructured.Unstructured) bool {
	cidr, _, _ := unstructured.NestedString(node.Object, "spec", "podCIDR")
	return cidr != ""
}

func (d *driver) renewLeases(ctx context.Context) error {
	client := resourceOf(d.admin, leases, "kube-node-lease")
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		d.mu.Lock()
		names := slices.Clone(d.createdNodes)
		d.mu.Unlock()
		for _, name := range names {
			lease := &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": map[string]any{"name": name},
				"spec": map[string]any{"holderIdentity": name, "renewTime": time.Now().UTC().Format(metav1.RFC3339Micro)},
			}}
			// The API server may be stopped. The next round comes well within the controller's grace period.
			_, _ = client.Apply(ctx, name, lease, metav1.ApplyOptions{FieldManager: "aftershock", Force: true})
		}
	}, leaseInterval)
	return nil
}
