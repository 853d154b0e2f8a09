package install

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// data returns the entries of a ConfigMap or a Secret of the manifest, in the form of a target file.
func (p *program) data(kind, name string) (map[string]string, bool) {
	o := p.find(kind, p.namespace(), name)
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
			p.note("left out %s of the %s %s from the container: it is not text", key, kind, name)
		}
	}
	entries, _, _ = unstructured.NestedNullCoercingStringMap(o.Object, plain)
	for key, text := range entries {
		data[key] = literal(text)
	}
	return data, true
}

// storage is what a container's volumes come to.
type storage struct {
	files, mounts []map[string]any
	disks         []string
}

func within(dir, outer string) bool { return strings.HasPrefix(dir+"/", outer+"/") }

func (p *program) volume(mount corev1.VolumeMount) (corev1.Volume, bool) {
	i := slices.IndexFunc(p.template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
	if i < 0 {
		// It is then one of a StatefulSet's claims.
		return corev1.Volume{Name: mount.Name}, true
	}
	v := p.template.Spec.Volumes[i]
	return v, v.EmptyDir != nil || v.PersistentVolumeClaim != nil || v.Ephemeral != nil
}

func (p *program) volumes() (st storage) {
	for _, mount := range p.container.VolumeMounts {
		dir := path.Join("/", mount.MountPath)
		// A node has a /tmp of its own, which a disk would keep from holding a mount.
		if v, scratch := p.volume(mount); scratch && dir != "/tmp" {
			if !slices.ContainsFunc(st.disks, func(disk string) bool { return within(dir, disk) }) {
				st.disks = append(slices.DeleteFunc(st.disks, func(disk string) bool { return within(disk, dir) }), dir)
			}
			p.note("changed the volume %s: %s is on a disk, which needs /dev/fuse; remove that if the image can write there", v.Name, dir)
		}
	}
	for _, mount := range p.container.VolumeMounts {
		if v, scratch := p.volume(mount); !scratch {
			p.project(&st, v, mount)
		}
	}
	return st
}

// A source is a ConfigMap or Secret that a volume shows.
type source struct {
	kind, name string
	items      []corev1.KeyToPath
	optional   bool
}

// parts returns a volume's sources, and its other files by their paths within it.
func (p *program) parts(v corev1.Volume, dir string) (sources []source, files map[string]string) {
	var projections []corev1.VolumeProjection
	switch {
	case v.ConfigMap != nil:
		sources = append(sources, source{"ConfigMap", v.ConfigMap.Name, v.ConfigMap.Items, isSet(v.ConfigMap.Optional)})
	case v.Secret != nil:
		sources = append(sources, source{"Secret", v.Secret.SecretName, v.Secret.Items, isSet(v.Secret.Optional)})
	case v.DownwardAPI != nil:
		projections = []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items}}}
	case v.Projected != nil:
		projections = v.Projected.Sources
	default:
		p.note("left out the volume %s at %s: a node cannot have its kind", v.Name, dir)
	}
	files = map[string]string{}
	for _, s := range projections {
		switch {
		case s.ConfigMap != nil:
			sources = append(sources, source{"ConfigMap", s.ConfigMap.Name, s.ConfigMap.Items, isSet(s.ConfigMap.Optional)})
		case s.Secret != nil:
			sources = append(sources, source{"Secret", s.Secret.Name, s.Secret.Items, isSet(s.Secret.Optional)})
		case s.ServiceAccountToken != nil:
			files[s.ServiceAccountToken.Path] = "${token}"
		case s.DownwardAPI != nil:
			for _, item := range s.DownwardAPI.Items {
				if text, ok := p.valueFrom(&corev1.EnvVarSource{FieldRef: item.FieldRef, ResourceFieldRef: item.ResourceFieldRef}); ok {
					files[item.Path] = text
				} else {
					p.note("left out %s of the volume %s: the manifest does not give its value", item.Path, v.Name)
				}
			}
		default:
			p.note("left out a part of the volume %s: a node cannot have its kind", v.Name)
		}
	}
	return sources, files
}

// project makes a mount of a volume that shows one object, and fixed files of any other.
func (p *program) project(st *storage, v corev1.Volume, mount corev1.VolumeMount) {
	dir := path.Join("/", mount.MountPath)
	sources, files := p.parts(v, dir)
	nested := func(other corev1.VolumeMount) bool {
		at := path.Join("/", other.MountPath)
		return at != dir && (within(at, dir) || within(dir, at) && at != "/tmp")
	}
	follows := len(sources) == 1 && len(files) == 0 && mount.SubPath == "" && !slices.ContainsFunc(p.container.VolumeMounts, nested)
	for _, s := range sources {
		data := p.issued(s, dir)
		switch made := p.find(s.kind, p.namespace(), s.name) != nil || s.optional || follows && p.comesLater(s, dir); {
		case data != nil:
		case !made:
			p.refuse(p.object, "%s comes from the %s %s; "+addIt, dir, s.kind, s.name)
		case follows:
			items := map[string]string{}
			for _, item := range s.items {
				items[item.Key] = cmp.Or(item.Path, item.Key)
			}
			key := map[string]string{"Secret": "secret", "ConfigMap": "config-map"}[s.kind]
			st.mounts = append(st.mounts, map[string]any{"path": dir, key: s.name, "items": items, "optional": s.optional})
		default:
			data, _ = p.data(s.kind, s.name)
		}
		if len(s.items) == 0 {
			maps.Copy(files, data)
		}
		for _, item := range s.items {
			if text, ok := data[item.Key]; ok {
				files[cmp.Or(item.Path, item.Key)] = text
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if below, ok := strings.CutPrefix(path.Join("/", name)+"/", strings.TrimSuffix(path.Join("/", mount.SubPath), "/")+"/"); ok {
			st.files = append(st.files, map[string]any{"path": path.Join(dir, below), "content": files[name]})
		}
	}
}

var (
	certificateKind = schema.GroupKind{Group: "cert-manager.io", Kind: "Certificate"}
	certificates    = regexp.MustCompile(`cert|tls|webhook`)
)

func (s source) isCertificate(dir string) bool {
	return s.kind == "Secret" && certificates.MatchString(s.name+dir)
}

// orderedBy reports whether an object of some kind, such as a Certificate or a chart's Job, names a Secret.
func (p *program) orderedBy(kind string, s source) bool {
	word := regexp.MustCompile(`[:= \[]` + regexp.QuoteMeta(s.name) + `[ \]]`)
	return s.kind == "Secret" && slices.ContainsFunc(p.ofKind(kind), func(o *unstructured.Unstructured) bool {
		return word.MatchString(fmt.Sprint(o.Object["spec"]))
	})
}

// comesLater is true of a certificate that another program of the manifest may issue.
func (p *program) comesLater(s source, dir string) bool {
	return s.isCertificate(dir) && len(p.programs) > 1 && !p.orderedBy("Job", s)
}

// issued returns the harness's certificates for a source that nothing in the run would fill, or else nil.
func (p *program) issued(s source, dir string) map[string]string {
	switch {
	case p.find(s.kind, p.namespace(), s.name) != nil:
		return nil
	case s.name == "kube-root-ca.crt":
		return map[string]string{"ca.crt": "${ca}"}
	case p.orderedBy(certificateKind.Kind, s) && !p.defines(certificateKind):
	case !s.isCertificate(dir) || s.optional && !p.orderedBy("Job", s) || p.comesLater(s, dir):
		return nil
	}
	p.servesOurs = true
	p.note("%s has the node's own certificate, in place of the Secret %s", dir, s.name)
	data := map[string]string{"tls.crt": "${serving.cert}", "tls.key": "${serving.key}", "ca.crt": "${ca}"}
	if p.orderedBy("Job", s) {
		// These are the keys of kube-webhook-certgen.
		maps.Copy(data, map[string]string{"cert": "${serving.cert}", "key": "${serving.key}", "ca": "${ca}"})
	}
	return data
}
