// Package catalog finds suites, targets and fixtures by the names that users give.
package catalog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/suggest"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
	"github.com/aftershock/aftershock/harness/suite"
)

// A Catalog is the suites of one program.
type Catalog struct {
	Subjects []*Subject
	// Flags are the arguments that chose targets and images, for a command to repeat.
	Flags []string
}

// New checks the suites and reads their reference targets.
func New(suites ...*suite.Suite) (*Catalog, error) {
	c := &Catalog{}
	for _, s := range suites {
		if slices.Contains(c.Names(), s.Name) {
			return nil, fmt.Errorf("two suites are named %q; rename one", s.Name)
		}
		sub, err := newSubject(s)
		if err != nil {
			return nil, err
		}
		c.Subjects = append(c.Subjects, sub)
	}
	return c, nil
}

// Names returns the names of the suites.
func (c *Catalog) Names() []string {
	var names []string
	for _, s := range c.Subjects {
		names = append(names, s.Suite.Name)
	}
	return names
}

// Subject finds a suite.
func (c *Catalog) Subject(name string) (*Subject, error) {
	if i := slices.Index(c.Names(), name); i >= 0 {
		return c.Subjects[i], nil
	}
	return nil, suggest.Unknown("suite", name, c.Names())
}

// Vocabularies returns what the fixtures of each suite may name.
func (c *Catalog) Vocabularies() []scenario.Vocabulary {
	var all []scenario.Vocabulary
	for _, s := range c.Subjects {
		all = append(all, s.Vocabulary())
	}
	return all
}

// Targets returns the text of each built-in target, by name.
func (c *Catalog) Targets() map[string][]byte {
	targets := map[string][]byte{}
	for _, s := range c.Subjects {
		maps.Copy(targets, s.Suite.Targets)
	}
	return targets
}

// UseTarget fills the roles of a suite from a file or a built-in target, and
// returns that suite.
func (c *Catalog) UseTarget(arg string) (*Subject, error) {
	builtIn := c.Targets()
	data, err := readFile(arg)
	// A target's bare name is also likely to be that of its program or its folder.
	if _, ok := builtIn[arg]; ok || errors.Is(err, fs.ErrNotExist) {
		if data, ok = builtIn[strings.TrimSuffix(strings.TrimPrefix(path.Clean(arg), "targets/"), ".yaml")]; !ok {
			return nil, suggest.Unknown("file or built-in target", arg, slices.Sorted(maps.Keys(builtIn)))
		}
	} else if err != nil {
		return nil, fmt.Errorf("%w; give a target file that you can read", err)
	}
	var shapes []target.Shape
	for _, s := range c.Subjects {
		shapes = append(shapes, s.Shape())
	}
	t, err := target.Parse(arg, data, shapes)
	if err != nil {
		return nil, err
	}
	sub, err := c.Subject(t.Suite)
	if err != nil {
		return nil, err
	}
	for _, other := range c.Subjects {
		other.passedOver = t
	}
	sub.use(t)
	sub.passedOver = nil
	c.Flags = append(c.Flags, "--target", arg)
	return sub, nil
}

// UseImage applies an argument of the form ROLE=REF to each of the subjects that has the role.
func (c *Catalog) UseImage(arg string, subjects []*Subject) error {
	name, ref, _ := strings.Cut(arg, "=")
	if name == "" || !target.IsImage(ref) {
		return fmt.Errorf("--image %q: write it as ROLE=REF, such as cache=example/hub:v2", arg)
	}
	var known []string
	for _, s := range subjects {
		known = slices.AppendSeq(known, maps.Keys(s.Target.Roles))
		role, ok := s.Target.Roles[name]
		if !ok {
			continue
		}
		changed := *s.Target
		changed.Roles = maps.Clone(changed.Roles)
		role.Image = ref
		changed.Roles[name] = role
		changed.Timings = s.Shape().Untuned(changed.Timings)
		s.Target, s.Images = &changed, append(s.Images, arg)
	}
	if !slices.Contains(known, name) {
		slices.Sort(known)
		return fmt.Errorf("--image: %w", suggest.Unknown("role", name, slices.Compact(known)))
	}
	c.Flags = append(c.Flags, "--image", arg)
	return nil
}

// readFile reads one byte more than the reader allows, so that a huge file is
// refused without being loaded.
func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, yamlfile.MaxBytes+1))
}
