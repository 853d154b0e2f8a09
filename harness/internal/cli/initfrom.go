package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/outfile"
	"github.com/aftershock/aftershock/harness/internal/plain"
	"github.com/aftershock/aftershock/harness/internal/published"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// fromFlags say what init makes a target from.
type fromFlags struct {
	sources    []string
	deployment string
	published.Options
}

// A draft is a file that init is about to write.
type draft struct {
	name string
	text []byte
	mode fs.FileMode
}

// initFrom writes a target that runs what an operator publishes. It leaves valid files, or none at all.
func (a *app) initFrom(subject *catalog.Subject, from fromFlags, file string) error {
	if subject.Suite.Import == nil {
		return fmt.Errorf("--from: the suite %s cannot make a target from a manifest; leave the flag out", subject.Suite.Name)
	}
	release, err := published.Read(from.sources, from.Options)
	if err != nil {
		return err
	}
	drafts, notes, err := draftTarget(subject, from, release, file)
	if err != nil {
		return err
	}
	made, workload := drafts[0], "workload.yaml"
	if file != "-" && subject.Suite.FirstWorkload != nil {
		d, note, err := a.draftWorkload(subject, from, release, file)
		if err != nil {
			return err
		} else if d.text != nil {
			drafts, workload = append(drafts, d), d.name
		}
		notes = append(notes, note)
	}

	// The target is checked with its objects in place, and comes last.
	written, err := createAll(drafts[1:])
	if err != nil {
		return errors.Join(err, removeAll(written))
	}
	if _, err := target.Parse(file, made.text, []target.Shape{subject.Shape()}); err != nil {
		return errors.Join(fmt.Errorf("%s gives a target that is not valid, so nothing was written; "+
			"correct the manifest:\n%w", strings.Join(from.sources, ", "), err), removeAll(written))
	}
	if file == "-" {
		for _, note := range notes {
			_, _ = fmt.Fprintln(a.stderr, plain.Line(note))
		}
		return a.write(made.text)
	}
	if err := createFile(file, made.text, made.mode); err != nil {
		return errors.Join(err, removeAll(written))
	}
	for _, note := range notes {
		a.println("%s", note)
	}
	a.println("wrote %s; next:", strings.Join(append([]string{file}, written...), ", "))
	a.println("  %s", shellescape.QuoteCommand([]string{a.program, "run", workload, "--target", file, "--cluster", "lite"}))
	return nil
}

// draftTarget returns the target, and after it the file of its objects if they need one.
func draftTarget(subject *catalog.Subject, from fromFlags, release published.Release, file string) ([]draft, []string, error) {
	sources := strings.Join(from.sources, ", ")
	keys, notes, err := subject.Suite.Import(release.Objects, from.deployment)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", sources, err)
	}
	notes = append(release.Notes, notes...)
	var names []string
	for _, source := range from.sources {
		names = append(names, filepath.Base(absolute(source)))
	}
	heading := []string{fmt.Sprintf("A target of the suite %s, made from %s.", subject.Suite.Name, strings.Join(names, ", "))}
	for _, note := range notes {
		heading = append(heading, "- "+note)
	}
	objectFile := strings.TrimSuffix(file, filepath.Ext(file)) + "-objects.yaml"
	text, objects, err := target.Imported(subject.Shape(), keys, heading, filepath.Base(objectFile))
	mode := modeFor(release, keys)
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("%s: %w", sources, err)
	case file == "-" && holdsSecrets(keys):
		return nil, nil, fmt.Errorf("%s holds a Secret's data, which goes only into a private file; name one in place of -", sources)
	case objects == nil:
		return []draft{{file, text, mode}}, notes, nil
	case file == "-":
		return nil, nil, fmt.Errorf("the objects of %s need a file of their own; give a name in place of -", sources)
	default:
		return []draft{{file, text, mode}, {objectFile, objects, mode}}, notes, nil
	}
}

// draftWorkload returns a draft with no text if it has no sample, or if the user has a workload there already.
func (a *app) draftWorkload(subject *catalog.Subject, from fromFlags, release published.Release, file string) (d draft, note string, err error) {
	d.name = strings.TrimSuffix(strings.TrimSuffix(file, filepath.Ext(file)), "-target") + "-workload.yaml"
	samples, paths := *release.Samples, release.Samples.Sources
	if len(from.SamplePaths) == 0 {
		if _, err := os.Lstat(d.name); err == nil {
			return d, "left " + d.name + " as it is", nil
		} else if len(paths) == 0 {
			return d, "found no sample of its resources: write workload.yaml, or give one with --sample", nil
		}
	}
	for i, o := range samples.Objects {
		samples.Objects[i], _ = yamlfile.Rewrite(o, yamlfile.EscapeEnv) // Any text is valid in an object.
	}
	steps, err := subject.Suite.FirstWorkload(release.Objects, samples.Objects)
	if err == nil {
		d.text = scenario.Format(&scenario.Scenario{Name: "samples", Suite: subject.Suite.Name, Steps: scenario.Lines(steps...)})
		_, err = scenario.Parse(d.name, d.text, a.catalog.Vocabularies())
	}
	if err != nil && len(from.SamplePaths) == 0 {
		return draft{}, fmt.Sprintf("made no workload of %s: %v", strings.Join(paths, ", "), err), nil
	} else if err != nil {
		return d, "", fmt.Errorf("--sample: %w", err)
	}
	d.mode = modeFor(samples, samples.Objects)
	return d, "made a workload of " + strings.Join(paths, ", "), nil
}

func holdsSecrets(content any) bool { return len(scenario.SecretData(yamlfile.Encode(content))) > 0 }

// modeFor makes nothing more readable than its source.
func modeFor(source published.Release, content any) fs.FileMode {
	if source.Private || holdsSecrets(content) {
		return outfile.Private
	}
	return outfile.Public
}

func createAll(drafts []draft) (written []string, err error) {
	for _, d := range drafts {
		if err := createFile(d.name, d.text, d.mode); err != nil {
			return written, err
		}
		written = append(written, d.name)
	}
	return written, nil
}

func removeAll(files []string) (err error) {
	for _, file := range files {
		err = errors.Join(err, os.Remove(file))
	}
	return err
}
