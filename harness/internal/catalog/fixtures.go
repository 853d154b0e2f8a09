package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/suggest"
)

// A Fixture is a scenario with the suite that runs it.
type Fixture struct {
	// Path finds the fixture again when given to a command.
	Path     string
	Scenario *scenario.Scenario
	Subject  *Subject
}

// builtInDir is where the built-in fixtures lie in a checkout. Their paths work elsewhere too.
const builtInDir = "fixtures"

// FixturePaths returns the paths of the suite's built-in fixtures.
func (s *Subject) FixturePaths() []string {
	paths := []string{}
	if s.Suite.Fixtures == nil {
		return paths
	}
	// The pattern is well formed, for Check has passed the suite's name.
	names, _ := fs.Glob(s.Suite.Fixtures, s.Suite.Name+"/*.yaml")
	for _, name := range names {
		paths = append(paths, path.Join(builtInDir, name))
	}
	return paths
}

// FixtureNames returns the names by which the built-in fixtures can be given.
func (c *Catalog) FixtureNames() []string {
	var names []string
	for _, s := range c.Subjects {
		for _, p := range s.FixturePaths() {
			names = append(names, strings.TrimSuffix(path.Base(p), ".yaml"))
		}
	}
	return names
}

// Load reads fixtures. An argument is a file, a directory of them, or else names
// built-in ones: NAME, SUITE/NAME, SUITE, or their path in a checkout. The error
// holds every mistake of every file.
func (c *Catalog) Load(args ...string) ([]Fixture, error) {
	var fixtures []Fixture
	var errs []error
	add := func(path string, data []byte, err error) {
		var f Fixture
		if err == nil {
			f, err = c.parse(path, data)
		}
		if err != nil {
			errs = append(errs, err)
			return
		}
		fixtures = append(fixtures, f)
	}
	for _, arg := range args {
		if _, err := os.Stat(arg); errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, c.eachBuiltIn(arg, add))
		} else {
			errs = append(errs, eachFile(arg, add))
		}
	}
	return fixtures, errors.Join(errs...)
}

// BuiltIn reads the built-in fixtures of some suites.
func (c *Catalog) BuiltIn(subjects ...*Subject) ([]Fixture, error) {
	var fixtures []Fixture
	for _, s := range subjects {
		for _, p := range s.FixturePaths() {
			data, err := s.readBuiltIn(p)
			if err != nil {
				return nil, err
			}
			f, err := c.parse(p, data)
			if err != nil {
				return nil, err
			}
			fixtures = append(fixtures, f)
		}
	}
	return fixtures, nil
}

func (s *Subject) readBuiltIn(p string) ([]byte, error) {
	return fs.ReadFile(s.Suite.Fixtures, strings.TrimPrefix(p, builtInDir+"/"))
}

func (c *Catalog) parse(path string, data []byte) (Fixture, error) {
	sc, err := scenario.Parse(path, data, c.Vocabularies())
	if err != nil {
		return Fixture{}, err
	}
	sub, err := c.Subject(sc.Suite)
	return Fixture{Path: path, Scenario: sc, Subject: sub}, err
}

func (c *Catalog) eachBuiltIn(arg string, visit func(string, []byte, error)) error {
	want, found := path.Clean(filepath.ToSlash(arg)), false
	for _, s := range c.Subjects {
		for _, p := range s.FixturePaths() {
			name := strings.TrimSuffix(path.Base(p), ".yaml")
			switch want {
			case name, s.Suite.Name + "/" + name, s.Suite.Name, p, path.Dir(p), builtInDir:
				found = true
				data, err := s.readBuiltIn(p)
				visit(p, data, err)
			}
		}
	}
	if !found {
		return suggest.Unknown("file or built-in fixture", arg, c.FixtureNames())
	}
	return nil
}

func eachFile(arg string, visit func(string, []byte, error)) error {
	if info, err := os.Stat(arg); err != nil || !info.IsDir() {
		data, err := readFile(arg)
		visit(arg, data, err)
		return nil
	}
	found := false
	err := fs.WalkDir(os.DirFS(arg), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", arg, err)
		}
		// Editors and archivers leave hidden files with the same endings.
		if name != "." && strings.HasPrefix(entry.Name(), ".") {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if ext := strings.ToLower(path.Ext(name)); !entry.IsDir() && (ext == ".yaml" || ext == ".yml") {
			found = true
			file := filepath.Join(arg, name)
			data, err := readFile(file)
			visit(file, data, err)
		}
		return nil
	})
	if err == nil && !found {
		return fmt.Errorf("%s holds no .yaml or .yml file; name a fixture, or a directory of them", arg)
	}
	return err
}
