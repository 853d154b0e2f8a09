package image

import "sigs.k8s.io/kind/pkg/apis/config/defaults"

// kubernetesVersion is the release that images/harness/kubernetes/kubernetes.mod requires.
const kubernetesVersion = "v1.37.2"

// KubernetesVersion returns the release that a cluster runs, unless the settings name another.
func KubernetesVersion() string { return kubernetesVersion }

// The tags that kubeadm of that release asks for (its cmd/kubeadm/app/constants).
const (
	etcdTag  = "3.7.0-0"
	pauseTag = "3.10.2"
)

// upstream names the official images.
type upstream struct {
	node           string // pinned by digest
	nodeRepository string // tagged by Kubernetes version
	registry       string // holds etcd and the Kubernetes components
}

var official = upstream{node: defaults.Image, nodeRepository: "kindest/node", registry: "registry.k8s.io"}
