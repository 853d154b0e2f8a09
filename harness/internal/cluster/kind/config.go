package kind

import (
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/aftershock/aftershock/harness/internal/image"
)

// enginePicksPort leaves no moment in which another process could take the port.
const enginePicksPort = -1

// With one node a lease guards nothing, and a component that lost its own in an outage would exit and sit out the
// kubelet's back-off. etcd's data dies with the node, so it need not wait for the disk or for other members.
// The API server finds a webhook by its Service's endpoints, which needs no kube-proxy.
const clusterPatch = `
kind: ClusterConfiguration
apiServer:
  extraArgs: {enable-aggregator-routing: "true"}
controllerManager:
  extraArgs: {leader-elect: "false"}
scheduler:
  extraArgs: {leader-elect: "false"}
etcd:
  local:
    extraArgs: {unsafe-no-fsync: "true", heartbeat-interval: "20", election-timeout: "200"}
`

// RSA keys would take kubeadm seconds to make.
const keysPatch = `
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
encryptionAlgorithm: ECDSA-P256
`

// kubeadm gives the API server's first calls one minute, which a starved machine overruns.
const patiencePatch = `
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
timeouts: {kubernetesAPICall: 4m0s}
`

const kubeletPatch = `
kind: KubeletConfiguration
failCgroupV1: false
`

// The kubelet can take a component that a fault killed for a crashed one, and would double its wait at each fault.
const backOffPatch = `
kind: KubeletConfiguration
crashLoopBackOff: {maxContainerRestartPeriod: 1s}
`

// backOffSince is the first release whose kubelet takes that setting with no feature gate.
var backOffSince = version.MajorMinor(1, 35)

const builtClusterPatch = `
kind: ClusterConfiguration
imageRepository: ` + image.Repository + `
dns: {disabled: true}
`

// No other node joins, and the built one has neither kube-proxy nor CoreDNS.
const builtInitPatch = `
kind: InitConfiguration
skipPhases: [preflight, upload-config, bootstrap-token, addon, show-join-command]
`

const builtKubeletPatch = `
kind: KubeletConfiguration
cgroupDriver: cgroupfs
resolvConf: /kind/resolv.conf
`

// config describes the cluster. Its ports are on loopback, unless the engine is on another machine.
func config(node image.Node, release *version.Version, local bool) *v1alpha4.Cluster {
	listen := "127.0.0.1"
	if !local {
		listen = "0.0.0.0"
	}
	c := &v1alpha4.Cluster{
		Nodes: []v1alpha4.Node{{
			Role:              v1alpha4.ControlPlaneRole,
			Image:             node.Ref,
			ExtraPortMappings: []v1alpha4.PortMapping{{ContainerPort: etcdPort, HostPort: enginePicksPort, ListenAddress: listen}},
		}},
		Networking:           v1alpha4.Networking{APIServerAddress: listen, APIServerPort: enginePicksPort},
		KubeadmConfigPatches: []string{clusterPatch, keysPatch, patiencePatch, kubeletPatch},
	}
	if release.AtLeast(backOffSince) {
		c.KubeadmConfigPatches = append(c.KubeadmConfigPatches, backOffPatch)
	}
	if node.Built {
		c.Networking.DisableDefaultCNI = true
		c.Networking.KubeProxyMode = "none"
		c.KubeadmConfigPatches = append(c.KubeadmConfigPatches, builtClusterPatch, builtInitPatch, builtKubeletPatch)
	}
	return c
}
