package image

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

const modulePath = "github.com/aftershock/aftershock"

// program is a Go command with all that its build reads.
type program struct {
	name    string
	pkg     string
	ldflags string
	files   map[string]string // the module to build in: content by slash-separated path
}

func (p program) key(arch string) string {
	inputs := []string{arch, p.pkg, p.ldflags}
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		// Checksums only vouch for what go.mod has already chosen.
		if name != "go.sum" {
			inputs = append(inputs, name, p.files[name])
		}
	}
	return key(inputs...)
}

// harnessImages holds the harness's own parts. The other folders of images/ are the references.
const harnessImages = "images/harness/"

// programDirs finds the folders that hold a command, by the name of its image. That of an example starts with example-.
func (s *Store) programDirs() map[string]string {
	dirs := map[string]string{}
	for parent, prefix := range map[string]string{"images/": "", harnessImages: "", "examples/": "example-"} {
		files, _ := fs.Glob(s.source, parent+"*/*.go") // fails only for a malformed pattern
		for _, file := range files {
			if name := path.Base(path.Dir(file)); name != "internal" && !isTest(file) {
				dirs[prefix+name] = path.Dir(file)
			}
		}
	}
	return dirs
}

// programNames lists the commands that make an image alone.
func (s *Store) programNames() []string {
	names := slices.Sorted(maps.Keys(s.programDirs()))
	return slices.DeleteFunc(names, func(name string) bool { return name == nodeInit || name == nodePause })
}

// program gathers a command and the packages of this module that it imports, and nothing else, so that
// a change to a test or to another image rebuilds nothing.
func (s *Store) program(name string) (program, error) {
	dir, ok := s.programDirs()[name]
	if !ok {
		return program{}, fmt.Errorf("no image is named %s/%s: the names are %s", Repository, name, strings.Join(s.Names(), ", "))
	}
	c := closure{source: s.source, files: map[string]string{}, visited: map[string]bool{}}
	err := c.addPackage(dir)
	if err == nil {
		err = c.addModuleFiles()
	}
	if err != nil {
		return program{}, fmt.Errorf("read the sources of %s: %w", name, err)
	}
	return program{name: name, pkg: "./" + dir, files: c.files}, nil
}

// closure is a set of packages that is closed under imports within the module.
type closure struct {
	source   fs.FS
	files    map[string]string
	visited  map[string]bool
	external bool // whether another module is imported
}

func (c *closure) addPackage(dir string) error {
	if c.visited[dir] {
		return nil
	}
	c.visited[dir] = true
	entries, err := fs.ReadDir(c.source, dir)
	if err != nil {
		return fmt.Errorf("%w: an image may import only from images/ and internal/", err)
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if path.Ext(name) != ".go" || isTest(name) {
			continue
		}
		if err := c.addFile(name); err != nil {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), name, c.files[name], parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			if err := c.addImport(dir, strings.Trim(spec.Path.Value, "\"`")); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *closure) addImport(from, pkg string) error {
	if dir, ok := strings.CutPrefix(pkg, modulePath+"/"); ok {
		return c.addPackage(dir)
	}
	if pkg == "embed" {
		return c.addAssets(from)
	}
	if first, _, _ := strings.Cut(pkg, "/"); strings.Contains(first, ".") {
		c.external = true
	}
	return nil
}

// addAssets adds whatever a package that uses go:embed might name.
func (c *closure) addAssets(dir string) error {
	return fs.WalkDir(c.source, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) == ".go":
			return nil
		}
		return c.addFile(name)
	})
}

// addModuleFiles keeps a program that needs only the standard library independent of this module's requirements.
func (c *closure) addModuleFiles() error {
	if err := c.addFile("go.mod"); err != nil {
		return err
	}
	if c.external {
		return c.addFile("go.sum")
	}
	bare := "module " + modulePath + "\n"
	for line := range strings.Lines(c.files["go.mod"]) {
		if strings.HasPrefix(line, "go ") {
			bare += line
		}
	}
	c.files["go.mod"] = bare
	return nil
}

func (c *closure) addFile(name string) error {
	content, err := fs.ReadFile(c.source, name)
	c.files[name] = string(content)
	return err
}

func isTest(file string) bool { return strings.HasSuffix(file, "_test.go") }
