package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/outfile"
	"github.com/aftershock/aftershock/harness/internal/plain"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

const readByAll = 0o044

// initFrom writes a target that runs a Deployment of a manifest. It leaves a valid one, or no file at all.
func (a *app) initFrom(subject *catalog.Subject, from, deployment, file string) error {
	s, shape := subject.Suite, subject.Shape()
	if s.Import == nil {
		return fmt.Errorf("--from: the suite %s cannot make a target from a manifest; leave the flag out", s.Name)
	}
	manifest, err := target.ReadManifest(from)
	if err != nil {
		return err
	}
	keys, notes, err := s.Import(manifest, deployment)
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	heading := []string{fmt.Sprintf("A target of the suite %s, made from %s.", s.Name, filepath.Base(from))}
	for _, note := range notes {
		heading = append(heading, "- "+note)
	}
	objectFile := strings.TrimSuffix(file, filepath.Ext(file)) + "-objects.yaml"
	text, objects, err := target.Imported(shape, keys, heading, filepath.Base(objectFile))
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}

	hasSecrets := len(scenario.SecretData(yamlfile.Encode(keys))) > 0
	if hasSecrets && file == "-" {
		return fmt.Errorf("%s holds a Secret's data, which goes only into a private file; name one in place of -", from)
	}
	mode := outfile.Private
	if source, err := os.Stat(from); err == nil && source.Mode().Perm()&readByAll == readByAll && !hasSecrets {
		mode = outfile.Public
	}

	written := file
	undo := func() error { return nil }
	if objects != nil {
		if file == "-" {
			return fmt.Errorf("the objects of %s need a file of their own; give a name in place of -", from)
		}
		if err := createFile(objectFile, objects, mode); err != nil {
			return err
		}
		written, undo = file+" and "+objectFile, func() error { return os.Remove(objectFile) }
	}
	if _, err := target.Parse(file, text, []target.Shape{shape}); err != nil {
		return errors.Join(fmt.Errorf("%s gives a target that is not valid, so nothing was written; correct the manifest:\n%w", from, err), undo())
	}
	if file == "-" {
		for _, note := range notes {
			_, _ = fmt.Fprintln(a.stderr, plain.Line(note))
		}
		return a.write(text)
	}
	if err := createFile(file, text, mode); err != nil {
		return errors.Join(err, undo())
	}
	for _, note := range notes {
		a.println("%s", note)
	}
	a.println("wrote %s; write a workload, then:", written)
	a.println("  %s", shellescape.QuoteCommand([]string{a.program, "run", "workload.yaml", "--target", file, "--cluster", "lite"}))
	return nil
}
