package world

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// This file does for a node what a kubelet does for a pod. No fault of a link touches it.

// mountPeriod is how soon a mount follows its object.
const mountPeriod = 200 * time.Millisecond

// reportPod gives the node's Pod the status of one that runs at the node's address.
func (n *node) reportPod(ctx context.Context) error {
	if n.spec.Deployment == "" {
		return nil
	}
	client, err := coreclient.NewForConfig(n.world.Cluster())
	if err != nil {
		return err
	}
	status := fmt.Appendf(nil, `{"status": {"phase": %q, "podIP": %q, "podIPs": [{"ip": %[2]q}], "conditions": [{"type": %q, "status": "True"}]}}`,
		corev1.PodRunning, n.addr(), corev1.PodReady)
	pod, err := client.Pods(n.spec.Identity.Namespace()).Patch(ctx, n.name, types.MergePatchType, status, metav1.PatchOptions{}, "status")
	if err != nil {
		return fmt.Errorf("the Pod of %s: %w", n.name, err)
	}
	n.values["pod.uid"] = string(pod.UID)
	return nil
}

// A mount is one of a node's, with the files that it is to show. They are guarded by the node's lifecycle lock.
type mount struct {
	target.Mount
	files map[string][]byte
}

// mountAll returns once each mount that is not optional has its object, and keeps all of them up to date from then on.
func (n *node) mountAll(ctx context.Context) error {
	if len(n.spec.Mounts) == 0 {
		return nil
	}
	client, err := coreclient.NewForConfig(n.world.Cluster())
	if err != nil {
		return err
	}
	for _, spec := range n.spec.Mounts {
		m := &mount{Mount: spec}
		want := fmt.Sprintf("%s, which %s mounts at %s", cmp.Or(m.Secret, m.ConfigMap), n.name, m.Path)
		if err := await(ctx, want, n.readyWithin(), pollInterval, func(ctx context.Context) (string, bool) {
			m.files, err = m.read(ctx, client, n.spec.Identity.Namespace())
			return fmt.Sprint(err), err == nil
		}); err != nil {
			return err
		}
		n.lifecycle.Lock()
		n.mounts = append(n.mounts, m)
		n.lifecycle.Unlock()
		n.world.observers.run(func(ctx context.Context) error {
			for sleep(ctx, mountPeriod) == nil {
				// As under a kubelet, the files stay while the object cannot be read.
				if files, err := m.read(ctx, client, n.spec.Identity.Namespace()); err == nil {
					if err := n.update(ctx, m, files); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	n.lifecycle.Lock()
	defer n.lifecycle.Unlock()
	return n.project(ctx, n.mounts...)
}

func (n *node) update(ctx context.Context, m *mount, files map[string][]byte) error {
	if maps.EqualFunc(files, m.files, bytes.Equal) {
		return nil
	}
	n.lifecycle.Lock()
	defer n.lifecycle.Unlock()
	if m.files = files; n.currentBoot() == nil {
		return nil
	}
	return n.project(ctx, m)
}

// project is called with the lifecycle lock held.
func (n *node) project(ctx context.Context, mounts ...*mount) error {
	for _, m := range mounts {
		if err := n.supervisor.Project(ctx, nodeapi.Projection{Dir: m.Path, Files: m.files}); err != nil {
			return fmt.Errorf("mounting %s on %s: %w", m.Path, n.name, err)
		}
	}
	return nil
}

func (m *mount) read(ctx context.Context, client coreclient.CoreV1Interface, namespace string) (map[string][]byte, error) {
	data, err := m.data(ctx, client, namespace)
	if apierrors.IsNotFound(err) && m.Optional {
		return nil, nil
	} else if err != nil || len(m.Items) == 0 {
		return data, err
	}
	files := map[string][]byte{}
	for key, path := range m.Items {
		if value, ok := data[key]; ok {
			files[path] = value
		} else if !m.Optional {
			return nil, fmt.Errorf("it has no key %s", key)
		}
	}
	return files, nil
}

func (m *mount) data(ctx context.Context, client coreclient.CoreV1Interface, namespace string) (map[string][]byte, error) {
	if m.Secret != "" {
		secret, err := client.Secrets(namespace).Get(ctx, m.Secret, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return secret.Data, nil
	}
	config, err := client.ConfigMaps(namespace).Get(ctx, m.ConfigMap, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	data := map[string][]byte{}
	maps.Copy(data, config.BinaryData)
	for key, text := range config.Data {
		data[key] = []byte(text)
	}
	return data, nil
}
