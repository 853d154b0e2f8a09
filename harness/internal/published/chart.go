package published

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/strvals"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aftershock/aftershock/harness/internal/image"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

func isChart(source string) bool {
	_, ok := marked(source, chartutil.ChartfileName)
	return ok || strings.HasSuffix(source, ".tgz") || strings.HasSuffix(source, ".tar.gz")
}

// chart adds what helm install would, under the chart's own name.
func (r *reader) chart(source string) error {
	dir, unpacked := marked(source, chartutil.ChartfileName)
	if unpacked {
		source = dir
	}
	c, err := loader.Load(source)
	if err != nil {
		return fmt.Errorf("%s: %w; name a chart's directory, or the archive that helm pull gives", source, err)
	}
	if unpacked {
		for _, file := range c.Raw {
			r.noteMode(filepath.Join(dir, file.Name))
		}
	}
	if err := decode(c); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	values, err := r.values()
	if err != nil {
		return err
	}
	files, err := r.render(c, values)
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	for _, crd := range c.CRDObjects() {
		files[crd.Filename] = string(crd.File.Data)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Base(name) == "NOTES.txt" {
			continue
		}
		if err := r.manifest.Add(name+" (as rendered)", files[name], r.install); err != nil {
			return err
		}
	}
	return nil
}

// decode gives the templates and CRDs of a chart, and of those under it, as UTF-8.
func decode(c *chart.Chart) error {
	files := slices.Clone(c.Templates)
	for _, crd := range c.CRDObjects() {
		files = append(files, crd.File)
	}
	for _, file := range files {
		text, err := yamlfile.TextOf(file.Data)
		if err != nil {
			return fmt.Errorf("%s:%d:1: this is not UTF-8 text; save the file as UTF-8", file.Name, strings.Count(text, "\n")+1)
		}
		file.Data = []byte(text)
	}
	for _, under := range c.Dependencies() {
		if err := decode(under); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) values() (map[string]any, error) {
	values := map[string]any{}
	for _, file := range r.Values {
		r.noteMode(file)
		text, err := target.ReadText(file)
		if err != nil {
			return nil, fmt.Errorf("--values: %w", err)
		}
		more, err := chartutil.ReadValues([]byte(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %s; correct the file of values", file, yamlfile.Unquoted(err.Error()))
		}
		values = chartutil.MergeTables(more, values)
	}
	for _, setting := range r.Set {
		if err := strvals.ParseInto(setting, values); err != nil {
			return nil, fmt.Errorf("--set: %s; write it as for helm, such as image.tag=v2", yamlfile.Unquoted(err.Error()))
		}
	}
	return values, nil
}

func (r *reader) render(c *chart.Chart, values map[string]any) (map[string]string, error) {
	if err := chartutil.ProcessDependenciesWithMerge(c, values); err != nil {
		return nil, fmt.Errorf("%w; correct the chart's dependencies", err)
	}
	// Only those that the values enable are left.
	for _, needed := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(d *chart.Chart) bool { return d.Name() == needed.Name }) {
			return nil, fmt.Errorf("the chart %s is not under charts/; "+
				"run helm dependency build, or give the archive that helm pull gives", needed.Name)
		}
	}
	cluster := chartutil.DefaultCapabilities.Copy()
	version, err := chartutil.ParseKubeVersion(image.KubernetesVersion())
	if err != nil {
		return nil, err
	}
	cluster.KubeVersion, cluster.APIVersions = *version, target.ServedAPIs()
	release := chartutil.ReleaseOptions{
		Name: c.Name(), Namespace: cmp.Or(r.Namespace, metav1.NamespaceDefault), Revision: 1, IsInstall: true,
	}
	var files map[string]string
	scope, err := chartutil.ToRenderValues(c, values, release, cluster)
	if err == nil {
		files, err = engine.Render(c, scope)
	}
	if err != nil {
		return nil, fmt.Errorf("%s; give the chart what it needs with --values or --set", strings.TrimSpace(err.Error()))
	}
	return files, nil
}

// install drops a hook that plays no part in an installation, and puts any other object in the release's namespace.
func (r *reader) install(object scenario.Object) (keep bool, err error) {
	o := &unstructured.Unstructured{Object: object}
	annotations, _, _ := unstructured.NestedNullCoercingStringMap(object, "metadata", "annotations")
	if hook := annotations["helm.sh/hook"]; hook != "" && !strings.Contains(hook, "install") {
		return false, nil
	}
	// The harness takes the namespace off again for any other kind that has none.
	global := []string{"Namespace", "CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding"}
	if r.Namespace != "" && o.GetNamespace() == "" && !slices.Contains(global, o.GetKind()) {
		o.SetNamespace(r.Namespace)
	}
	return true, nil
}
