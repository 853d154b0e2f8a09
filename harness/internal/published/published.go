// Package published reads an operator's objects in the forms in which it is published: files,
// directories, kustomizations and Helm charts.
package published

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

const readByAll = 0o044

// Options are the user's choices.
type Options struct {
	// Values are files of a chart's values, and Namespace is that of its release.
	Values    []string
	Namespace string
	// Set holds NAME=VALUE, for a chart's values and for a manifest's variables.
	Set []string
	// SamplePaths hold sample resources, which share the variables. With none, some are looked for.
	SamplePaths []string
}

// A Release is what some sources come to.
type Release struct {
	Sources []string
	Objects []scenario.Object
	// Notes say what was filled in or passed over.
	Notes []string
	// Private is set if some file that it was made from is not for all to read.
	Private bool
	// Samples are resources for it to work on.
	Samples *Release
}

type reader struct {
	Options
	Release
	manifest  target.Manifest
	variables variables
}

// Read reads each source in turn. Of two objects with one name, the later stands.
func Read(sources []string, options Options) (Release, error) {
	r := &reader{Options: options}
	if err := r.sortOptions(sources); err != nil {
		return Release{}, err
	}
	if err := r.readAll(sources); err != nil {
		return Release{}, err
	}
	if len(options.SamplePaths) == 0 {
		options.SamplePaths = r.findSamples()
	}
	samples := &reader{variables: r.variables}
	if err := samples.readAll(options.SamplePaths); err != nil {
		return Release{}, err
	}
	r.Samples, r.Notes = &samples.Release, append(r.Notes, r.variables.notes()...)
	return r.Release, r.variables.unused()
}

func (r *reader) readAll(sources []string) error {
	for _, source := range sources {
		before := r.manifest.Count
		if err := r.read(source); err != nil {
			return err
		} else if r.manifest.Count == before {
			return fmt.Errorf("%s holds no Kubernetes object; "+
				"name a manifest, a directory of them, a kustomization or a chart", source)
		}
	}
	r.Sources, r.Objects = sources, r.manifest.Objects
	return nil
}

// sortOptions takes the variables out of Set, and refuses what no source would read.
func (r *reader) sortOptions(sources []string) error {
	hasChart := slices.ContainsFunc(sources, isChart)
	onlyCharts := len(r.SamplePaths) == 0 && !slices.ContainsFunc(sources, func(source string) bool { return !isChart(source) })
	if !hasChart && (len(r.Values) > 0 || r.Namespace != "") {
		return errors.New("--values and --namespace are for a Helm chart; give one with --from, or leave them out")
	}
	r.variables = newVariables(map[string]string{})
	var values []string
	for _, setting := range r.Set {
		switch name, value, ok := strings.Cut(setting, "="); {
		case !ok:
			return errors.New("--set takes NAME=VALUE; add the = and the value")
		case variableName.MatchString(name) && !onlyCharts:
			r.variables.given[name] = value
		case !hasChart:
			return fmt.Errorf("--set %s: no source is a Helm chart; name a variable of the manifest, in capitals", name)
		default:
			values = append(values, setting)
		}
	}
	r.Set = values
	return nil
}

func (r *reader) read(source string) error {
	r.noteMode(source)
	if isChart(source) {
		return r.chart(source)
	}
	if dir, ok := marked(source, konfig.RecognizedKustomizationFileNames()...); ok {
		return r.kustomization(dir)
	}
	for _, path := range filesOf(source) {
		r.noteMode(path)
		text, err := target.ReadText(path)
		if err == nil {
			err = r.add(path, text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) add(name, text string) error {
	return r.manifest.Add(name, r.variables.substitute(text), r.variables.complete)
}

func (r *reader) noteMode(path string) {
	if info, err := os.Stat(path); err != nil || info.Mode().Perm()&readByAll != readByAll {
		r.Private = true
	}
}

// marked returns the directory of a source that is one of some files, or that holds one.
func marked(source string, names ...string) (dir string, ok bool) {
	for _, name := range names {
		if filepath.Base(source) == name {
			return filepath.Dir(source), true
		} else if _, err := os.Stat(filepath.Join(source, name)); err == nil {
			return source, true
		}
	}
	return "", false
}

// filesOf returns the manifests in a directory, and not those below it, as kubectl does. Any other path stands for itself.
func filesOf(source string) (paths []string) {
	entries, err := os.ReadDir(source)
	if err != nil {
		return []string{source}
	}
	for _, entry := range entries {
		name := entry.Name()
		if isManifest(name) && !entry.IsDir() && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(source, name))
		}
	}
	return paths
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// echoed is where kustomize's errors go on to repeat their input, which may be a Secret's data.
var echoed = regexp.MustCompile(`(?s)(literal sources|with config:|patch from) .*`)

// kustomization does what kubectl kustomize does, which runs no plugin.
func (r *reader) kustomization(dir string) (err error) {
	const remedy = "correct the kustomization, or build it yourself and give the result"
	defer func() {
		if recover() != nil { // It panics on an image's name that is no regular expression.
			err = fmt.Errorf("%s: kustomize gave up on it; %s", dir, remedy)
		}
	}()
	var text []byte
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(watchedDisk{filesys.MakeFsOnDisk(), r}, dir)
	if err == nil {
		text, err = built.AsYaml()
	}
	if err != nil {
		return fmt.Errorf("%s: %s; %s", dir, echoed.ReplaceAllString(err.Error(), "$1 <hidden>"), remedy)
	}
	return r.add(dir+" (as built)", string(text))
}

// A watchedDisk notes the mode of each file that a kustomization reads, and gives it manifests as UTF-8.
type watchedDisk struct {
	filesys.FileSystem
	reader *reader
}

func (d watchedDisk) ReadFile(path string) ([]byte, error) {
	data, err := d.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	d.reader.noteMode(path)
	if !isManifest(path) {
		return data, nil
	}
	text, err := yamlfile.TextOf(data)
	return []byte(text), err
}
