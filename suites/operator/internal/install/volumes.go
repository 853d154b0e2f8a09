package install

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// data returns the entries of a ConfigMap or a Secret of the manifest, in the form of a target file.
func (m *importer) data(kind, name string) (map[string]string, bool) {
	o := m.find(kind, name)
	if o == nil {
		return nil, false
	}
	encoded, plain := "binaryData", "data"
	if kind == "Secret" {
		encoded, plain = "data", "stringData"
	}
	data := map[string]string{}
	entries, _, _ := unstructured.NestedNullCoercingStringMap(o.Object, encoded)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if text, err := base64.StdEncoding.DecodeString(entries[key]); err == nil && utf8.Valid(text) {
			data[key] = literal(string(text))
		} else {
			m.note("left out %s of the %s %s from the container: it is not text", key, kind, name)
		}
	}
	entries, _, _ = unstructured.NestedNullCoercingStringMap(o.Object, plain)
	for key, text := range entries {
		data[key] = literal(text)
	}
	return data, true
}

// volumes returns the files that the container's mounts would show, and its scratch directories.
func (m *importer) volumes() (files []map[string]any, disks []string) {
	for _, mount := range m.container.VolumeMounts {
		i := slices.IndexFunc(m.template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		if i < 0 {
			m.note("left out the mount at %s: the pod has no volume %s", mount.MountPath, mount.Name)
			continue
		}
		v, dir := m.template.Spec.Volumes[i], path.Join("/", mount.MountPath)
		if v.EmptyDir != nil || v.PersistentVolumeClaim != nil || v.Ephemeral != nil {
			within := func(other string) bool { return strings.HasPrefix(dir+"/", other+"/") }
			if !slices.ContainsFunc(disks, within) {
				disks = append(slices.DeleteFunc(disks, func(other string) bool { return strings.HasPrefix(other, dir+"/") }), dir)
			}
			m.note("changed the volume %s: %s is on a disk, which needs /dev/fuse; remove that if the image can write there", v.Name, dir)
			continue
		}
		content := m.content(v, dir)
		for _, name := range slices.Sorted(maps.Keys(content)) {
			if below, ok := strings.CutPrefix(path.Join("/", name)+"/", strings.TrimSuffix(path.Join("/", mount.SubPath), "/")+"/"); ok {
				files = append(files, map[string]any{"path": path.Join(dir, below), "content": content[name]})
			}
		}
	}
	return files, disks
}

var certificates = regexp.MustCompile(`cert|tls|webhook`)

// content returns a volume's files, by their paths within it.
func (m *importer) content(v corev1.Volume, dir string) map[string]string {
	var sources []corev1.VolumeProjection
	switch {
	case v.ConfigMap != nil:
		sources = append(sources, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: v.ConfigMap.LocalObjectReference, Items: v.ConfigMap.Items, Optional: v.ConfigMap.Optional}})
	case v.Secret != nil:
		name := corev1.LocalObjectReference{Name: v.Secret.SecretName}
		sources = append(sources, corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: name, Items: v.Secret.Items, Optional: v.Secret.Optional}})
	case v.DownwardAPI != nil:
		sources = append(sources, corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items}})
	case v.Projected != nil:
		sources = v.Projected.Sources
	default:
		m.note("left out the volume %s at %s: a node cannot have its kind", v.Name, dir)
	}

	files := map[string]string{}
	project := func(kind, name string, items []corev1.KeyToPath, optional bool) {
		data, found := m.data(kind, name)
		switch {
		case !found && name == "kube-root-ca.crt":
			data = map[string]string{"ca.crt": "${ca}"}
		case len(data) == 0 && optional && !strings.Contains(name+dir, "webhook"):
			// A pod does without it too. But a webhook's certificate is optional only because the operator makes it.
		case len(data) == 0 && kind == "Secret" && certificates.MatchString(name+dir):
			data = map[string]string{"tls.crt": "${serving.cert}", "tls.key": "${serving.key}", "ca.crt": "${ca}"}
			m.note("changed the volume %s: the Secret %s is filled elsewhere, so %s has the node's own certificate", v.Name, name, dir)
		case !found && !optional:
			m.refuse(m.chosen, "%s comes from the %s %s; "+addIt, dir, kind, name)
		}
		if len(items) == 0 {
			maps.Copy(files, data)
		}
		for _, item := range items {
			if text, ok := data[item.Key]; ok {
				files[cmp.Or(item.Path, item.Key)] = text
			}
		}
	}
	for _, s := range sources {
		switch {
		case s.ConfigMap != nil:
			project("ConfigMap", s.ConfigMap.Name, s.ConfigMap.Items, isSet(s.ConfigMap.Optional))
		case s.Secret != nil:
			project("Secret", s.Secret.Name, s.Secret.Items, isSet(s.Secret.Optional))
		case s.ServiceAccountToken != nil:
			files[s.ServiceAccountToken.Path] = "${token}"
		case s.DownwardAPI != nil:
			for _, item := range s.DownwardAPI.Items {
				if text, ok := m.valueFrom(&corev1.EnvVarSource{FieldRef: item.FieldRef, ResourceFieldRef: item.ResourceFieldRef}); ok {
					files[item.Path] = text
				} else {
					m.note("left out %s of the volume %s: the manifest does not give its value", item.Path, v.Name)
				}
			}
		default:
			m.note("left out a part of the volume %s: a node cannot have its kind", v.Name)
		}
	}
	return files
}
