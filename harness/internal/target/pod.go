package target

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
	"github.com/aftershock/aftershock/harness/suite"
)

const (
	// PodAPIPort is the port at which a pod finds the API server.
	PodAPIPort = 443
	// noScheduler keeps a cluster that has a kubelet from running the program a second time.
	noScheduler = "aftershock-none"
)

// A Mount is a directory that shows a Secret or a ConfigMap of the role's namespace, and follows its changes.
type Mount struct {
	Path      string            `yaml:"path" doc:"An absolute directory."`
	Secret    string            `yaml:"secret,omitempty" doc:"The name of a Secret."`
	ConfigMap string            `yaml:"config-map,omitempty" doc:"The name of a ConfigMap."`
	Items     map[string]string `yaml:"items,omitempty" doc:"The keys to show, each with its file's relative path. All, if left out."`
	Optional  bool              `yaml:"optional,omitempty" doc:"Start the program even if there is no such object yet."`
}

// Namespace is that of the service account, if there is one.
func (id Identity) Namespace() string {
	namespace, _, _ := strings.Cut(id.ServiceAccount, "/")
	return namespace
}

// pod checks what a role has as a pod would.
func (c *checker) pod(n *yamlfile.Node, r Role) {
	if r.Identity.ServiceAccount == "" && (r.Deployment != "" || len(r.Mounts) > 0) {
		c.Errorf(n, "a deployment or mount is found in the role's namespace; add identity: {service-account: NAMESPACE/NAME}")
	} else if r.Deployment != "" && c.whole.templateOf(r) == nil {
		c.Errorf(n.At("deployment"), "the objects have no Deployment or StatefulSet %s with a pod template in %s; add it",
			yamlfile.Quote(r.Deployment), r.Identity.Namespace())
	}
	others := slices.Clone(r.Disks)
	for _, f := range r.Files {
		others = append(others, f.Path)
	}
	for i, m := range r.Mounts {
		at := n.At("mounts").Item(i)
		c.path(at.At("path"), "mount", &r.Mounts[i].Path, others)
		others = append(others, r.Mounts[i].Path)
		if (m.Secret == "") == (m.ConfigMap == "") {
			c.Errorf(at, "a mount shows one object; give one of secret and config-map")
		}
		for _, key := range keys(m.Items) {
			if file := path.Clean(m.Items[key]); !filepath.IsLocal(file) || file == "." || strings.HasPrefix(file, "..") {
				c.Errorf(at.At("items", key), "%s is no file within the mount; write a relative path", yamlfile.Quote(m.Items[key]))
			}
		}
	}
}

func (t *Target) deploymentOf(r Role) scenario.Object {
	if o := t.object(objectID{"apps", "Deployment", r.Identity.Namespace(), r.Deployment}); o != nil {
		return o
	}
	return t.object(objectID{"apps", "StatefulSet", r.Identity.Namespace(), r.Deployment})
}

// templateOf returns nil unless the role's Deployment has a pod's spec.
func (t *Target) templateOf(r Role) map[string]any {
	spec, _ := t.deploymentOf(r)["spec"].(map[string]any)
	template, _ := spec["template"].(map[string]any)
	if _, ok := template["spec"].(map[string]any); !ok {
		return nil
	}
	return template
}

// addPods gives each node of a role a Pod from its Deployment, and keeps both from running.
func (t *Target) addPods(shape RoleShape) {
	r := t.Roles[shape.Name]
	if r.Deployment == "" {
		return
	}
	idle := scenario.Object(runtime.DeepCopyJSON(t.deploymentOf(r)))
	t.Objects = overlayObjects(t.Objects, []scenario.Object{idle})
	if idle["kind"] == "Deployment" {
		idle["spec"].(map[string]any)["paused"] = true
	}
	t.templateOf(r)["spec"].(map[string]any)["schedulerName"] = noScheduler
	for _, name := range NodeNames(suite.Role{Name: shape.Name, Replicated: shape.Replicated}, r.Replicas) {
		pod := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(t.templateOf(r))}
		if pod.Object["metadata"] == nil {
			delete(pod.Object, "metadata")
		}
		pod.SetAPIVersion("v1")
		pod.SetKind("Pod")
		pod.SetName(name)
		pod.SetNamespace(r.Identity.Namespace())
		spec := pod.Object["spec"].(map[string]any)
		// Admission would look for these before it has heard of them.
		delete(spec, "priorityClassName")
		delete(spec, "runtimeClassName")
		delete(spec, "nodeName")
		volumes, _ := spec["volumes"].([]any)
		claims, _, _ := unstructured.NestedSlice(idle, "spec", "volumeClaimTemplates")
		for _, claim := range claims {
			claim, _ := claim.(map[string]any)
			spec["volumes"] = append(volumes, map[string]any{"name": identify(claim).name, "emptyDir": map[string]any{}})
			volumes = spec["volumes"].([]any)
		}
		t.Objects = append(t.Objects, pod.Object)
	}
}

// inPod adds what a kubelet would, unless the role has its own.
func inPod(r Role, link string) Role {
	r.Env = overlay(map[string]string{
		"KUBERNETES_SERVICE_HOST": "${link." + link + ".host}",
		"KUBERNETES_SERVICE_PORT": "${link." + link + ".port}",
	}, r.Env)
	const dir = "/var/run/secrets/kubernetes.io/serviceaccount/"
	for _, f := range []File{{dir + "token", "${token}"}, {dir + "ca.crt", "${ca}"}, {dir + "namespace", "${namespace}"}} {
		if !slices.ContainsFunc(r.Files, func(own File) bool { return own.Path == f.Path }) {
			r.Files = append(slices.Clip(r.Files), f)
		}
	}
	return r
}
