package install

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// maxReplicas is the most that a target file allows.
const maxReplicas = 9

// literal keeps a text from being read as holding placeholders.
func literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// role returns the keys of the role that runs the container.
func (p *program) role() map[string]any {
	c, env := p.container, p.env()
	words := func(list []string) (expanded []string) {
		for _, word := range list {
			expanded = append(expanded, expand(word, env))
		}
		return expanded
	}
	p.checkImage(p.object, c.Name, c.Image)
	st := p.volumes()
	role := map[string]any{
		"image": c.Image, "command": words(c.Command), "args": words(c.Args), "env": env,
		"files": st.files, "mounts": st.mounts, "disks": st.disks, "ports": p.ports, "deployment": p.object.GetName(),
		"identity": map[string]any{"service-account": p.namespace() + "/" + p.account()},
	}
	if replicas, _, _ := unstructured.NestedNumberAsFloat64(p.object.Object, "spec", "replicas"); replicas > 1 {
		role["replicas"] = min(int(replicas), maxReplicas)
	}
	own, pod := cmp.Or(c.SecurityContext, &corev1.SecurityContext{}), cmp.Or(p.template.Spec.SecurityContext, &corev1.PodSecurityContext{})
	if user, group := cmp.Or(own.RunAsUser, pod.RunAsUser), cmp.Or(own.RunAsGroup, pod.RunAsGroup); user != nil && group != nil {
		role["user"] = fmt.Sprintf("%d:%d", *user, *group)
	} else if user != nil {
		role["user"] = fmt.Sprint(*user)
	}
	if c.WorkingDir != "" {
		p.note("left out the working directory %s: the image's own is used", c.WorkingDir)
	}
	if port, ready := p.probe(); ready != nil {
		p.ports["health"], role["ready"] = port, ready
	}
	return role
}

// probe prefers readiness to the other probes.
func (p *program) probe() (port int, ready map[string]any) {
	probe := cmp.Or(p.container.ReadinessProbe, p.container.StartupProbe, p.container.LivenessProbe)
	if probe == nil {
		return 0, nil
	}
	ready = map[string]any{"port": "health"}
	if len(p.programs) > 1 {
		// It may have to wait for another.
		ready["within"] = "90s"
	}
	var named intstr.IntOrString
	switch {
	case probe.HTTPGet != nil && probe.HTTPGet.Scheme != corev1.URISchemeHTTPS:
		named, ready["path"] = probe.HTTPGet.Port, "/"+strings.TrimPrefix(probe.HTTPGet.Path, "/")
	case probe.HTTPGet != nil:
		named = probe.HTTPGet.Port
		p.note("changed the HTTPS probe: it only waits for the port to open")
	case probe.TCPSocket != nil:
		named = probe.TCPSocket.Port
	case probe.GRPC != nil:
		named = intstr.FromInt32(probe.GRPC.Port)
		p.note("changed the gRPC probe: it only waits for the port to open")
	}
	if port = p.number(named); port == 0 {
		p.note("left out the probe: it names no port of the container")
		return 0, nil
	}
	return port, ready
}

// number returns that of one of the container's ports, or 0. A sidecar's is not the container's.
func (p *program) number(port intstr.IntOrString) int {
	for _, c := range append([]corev1.Container{p.container}, p.template.Spec.Containers...) {
		for _, declared := range c.Ports {
			if port != intstr.FromString(declared.Name) && port != intstr.FromInt32(declared.ContainerPort) {
				continue
			} else if c.Name != p.container.Name {
				return 0
			}
			return int(declared.ContainerPort)
		}
	}
	return port.IntValue()
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]+\)`)

// expand replaces $(NAME) as a kubelet does. The variables are already in the form of a target file, and so is the result.
func expand(text string, env map[string]string) string {
	var b strings.Builder
	plain, done := "", 0
	for _, at := range reference.FindAllStringIndex(text, -1) {
		found := text[at[0]:at[1]]
		plain, done = plain+text[done:at[0]], at[1]
		if found == "$$" {
			plain += "$"
		} else if value, ok := env[found[2:len(found)-1]]; ok {
			b.WriteString(literal(plain) + value)
			plain = ""
		} else {
			plain += found
		}
	}
	return b.String() + literal(plain+text[done:])
}

func (p *program) env() map[string]string {
	env := map[string]string{}
	for _, from := range p.container.EnvFrom {
		var kind, name string
		var optional *bool
		if ref := from.ConfigMapRef; ref != nil {
			kind, name, optional = "ConfigMap", ref.Name, ref.Optional
		} else if ref := from.SecretRef; ref != nil {
			kind, name, optional = "Secret", ref.Name, ref.Optional
		}
		data, ok := p.data(kind, name)
		if !ok && !isSet(optional) {
			p.refuse(p.object, "its variables come from the %s %s; "+addIt, kind, name)
		}
		for _, key := range slices.Sorted(maps.Keys(data)) {
			env[from.Prefix+key] = data[key]
		}
	}
	for _, v := range p.container.Env {
		if v.ValueFrom == nil {
			env[v.Name] = expand(v.Value, env)
		} else if value, ok := p.valueFrom(v.ValueFrom); ok {
			env[v.Name] = value
		} else if ref := v.ValueFrom.ConfigMapKeyRef; ref != nil && !isSet(ref.Optional) {
			p.refuse(p.object, "%s comes from %s of the ConfigMap %s; "+addIt, v.Name, ref.Key, ref.Name)
		} else if ref := v.ValueFrom.SecretKeyRef; ref != nil && !isSet(ref.Optional) {
			p.refuse(p.object, "%s comes from %s of the Secret %s; "+addIt, v.Name, ref.Key, ref.Name)
		} else if v.ValueFrom.FieldRef != nil || v.ValueFrom.ResourceFieldRef != nil {
			p.note("left out the variable %s: the manifest does not give its value", v.Name)
		}
	}
	return env
}

func isSet(flag *bool) bool { return flag != nil && *flag }

// addIt is the remedy for what a pod would not start without.
const addIt = "write that into a file, and add it with another --from"

func (p *program) valueFrom(from *corev1.EnvVarSource) (string, bool) {
	key := func(kind, name, key string) (string, bool) {
		data, _ := p.data(kind, name)
		value, ok := data[key]
		return value, ok
	}
	switch {
	case from.ConfigMapKeyRef != nil:
		return key("ConfigMap", from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key)
	case from.SecretKeyRef != nil:
		return key("Secret", from.SecretKeyRef.Name, from.SecretKeyRef.Key)
	case from.FieldRef != nil:
		return p.field(from.FieldRef.FieldPath)
	case from.ResourceFieldRef != nil:
		return p.resource(from.ResourceFieldRef)
	}
	return "", false
}

var subscript = regexp.MustCompile(`^metadata\.(labels|annotations)\['(.*)'\]$`)

// field gives what the downward API would.
func (p *program) field(path string) (string, bool) {
	switch path {
	case "metadata.name", "spec.nodeName":
		return "${node}", true
	case "metadata.uid":
		return "${pod.uid}", true
	case "metadata.namespace":
		return "${namespace}", true
	case "spec.serviceAccountName":
		return literal(p.account()), true
	case "status.podIP", "status.podIPs", "status.hostIP", "status.hostIPs":
		return "${node.address}", true
	}
	parts := subscript.FindStringSubmatch(path)
	if parts == nil {
		return "", false
	}
	return literal(map[string]map[string]string{"labels": p.template.Labels, "annotations": p.template.Annotations}[parts[1]][parts[2]]), true
}

func (p *program) resource(ref *corev1.ResourceFieldSelector) (string, bool) {
	section, name, _ := strings.Cut(ref.Resource, ".")
	lists := map[string]corev1.ResourceList{"limits": p.container.Resources.Limits, "requests": p.container.Resources.Requests}
	amount, ok := lists[section][corev1.ResourceName(name)]
	divisor := ref.Divisor.MilliValue()
	if divisor <= 0 {
		divisor = 1000
	}
	return fmt.Sprint((amount.MilliValue() + divisor - 1) / divisor), ok
}
