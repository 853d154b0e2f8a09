package published

import (
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/api/konfig"
)

// sampleDirs are where Kubebuilder and its kin keep samples, seen from the directory of a source.
var sampleDirs = []string{"samples", "../samples", "config/samples", "../config/samples", "../../config/samples", "examples"}

// findSamples looks beside the sources for a file with an object of each kind that they define.
// It passes over a file that it cannot read, since the user did not name it.
func (r *reader) findSamples() (paths []string) {
	wanted := map[schema.GroupVersionKind]bool{}
	for _, o := range r.Objects {
		group, _, _ := unstructured.NestedString(o, "spec", "group")
		kind, _, _ := unstructured.NestedString(o, "spec", "names", "kind")
		versions, _, _ := unstructured.NestedSlice(o, "spec", "versions")
		for _, item := range versions {
			if v, _ := item.(map[string]any); o["kind"] == "CustomResourceDefinition" && v["served"] == true {
				name, _ := v["name"].(string)
				wanted[schema.GroupVersionKind{Group: group, Version: name, Kind: kind}] = true
			}
		}
	}
	have := map[schema.GroupKind]bool{}
	for _, path := range candidates(r.Sources) {
		found := &reader{variables: newVariables(r.variables.given)}
		if found.readAll([]string{path}) != nil {
			continue
		}
		for _, o := range found.Objects {
			if kind := (&unstructured.Unstructured{Object: o}).GroupVersionKind(); wanted[kind] && !have[kind.GroupKind()] {
				have[kind.GroupKind()], paths = true, append(paths, path)
			}
		}
	}
	return slices.Compact(paths)
}

func candidates(sources []string) (paths []string) {
	for _, dir := range sources {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			dir = filepath.Dir(dir)
		}
		for _, name := range sampleDirs {
			paths = append(paths, filesOf(filepath.Join(dir, name))...)
		}
	}
	// Building a kustomization may fetch its bases, which nobody has asked for.
	return slices.DeleteFunc(paths, func(path string) bool {
		_, built := marked(path, konfig.RecognizedKustomizationFileNames()...)
		return built || isChart(path) || slices.Contains(sources, path)
	})
}
