package searchbench

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/aftershock/aftershock"
	"github.com/aftershock/aftershock/harness/suite"
	"github.com/aftershock/aftershock/suites/cache"
	"github.com/aftershock/aftershock/suites/configdeferral"
	"github.com/aftershock/aftershock/suites/consumers"
	"github.com/aftershock/aftershock/suites/operator"
)

// root is the module's directory.
const root = "../../.."

// A reference is the program that a suite tests by default.
type reference struct {
	suite          *suite.Suite
	image, command string
	// sources match the files to mutate.
	sources []string
}

var references = []reference{
	{cache.Suite(), "edgecache", "images/edgecache", []string{"images/edgecache/internal/proxy/*", "images/edgecache/internal/store/*"}},
	{configdeferral.Suite(), "deviceagent", "images/deviceagent", []string{"images/deviceagent/*", "images/internal/statefile/*"}},
	{consumers.Suite(), "consumercontroller", "images/consumercontroller", []string{"images/consumercontroller/*"}},
	{operator.Suite(), "example-operator", "examples/operator", []string{"examples/operator/reconciler"}},
}

// spared matches the files that only set a program up, hold defects or test.
var spared = regexp.MustCompile(`^(main|manager|settings|defects.*|.*_test)\.go$`)

// mutants returns them all. The kinds take turns, and within a kind a hash of the seed and the name gives the order.
func (r reference) mutants(seed int) ([]mutant, error) {
	byKind := map[string][]mutant{}
	for _, pattern := range r.sources {
		files, _ := fs.Glob(aftershock.Source, pattern+".go")
		for _, file := range slices.DeleteFunc(files, func(file string) bool { return spared.MatchString(path.Base(file)) }) {
			source, _ := aftershock.Source.ReadFile(file)
			found, err := mutate(file, string(source))
			if err != nil {
				return nil, err
			}
			for _, m := range found {
				byKind[m.kind] = append(byKind[m.kind], m)
			}
		}
	}
	var all []mutant
	turn := map[string]int{}
	for _, kind := range []string{droppedCheck, droppedSync, swapped, negated} {
		slices.SortFunc(byKind[kind], func(a, b mutant) int { return bytes.Compare(hash(seed, a.name), hash(seed, b.name)) })
		for i, m := range byKind[kind] {
			all, turn[m.name] = append(all, m), i
		}
	}
	slices.SortStableFunc(all, func(a, b mutant) int { return turn[a.name] - turn[b.name] })
	return all, nil
}

func hash(parts ...any) []byte {
	sum := sha256.Sum256(fmt.Append(nil, parts...))
	return sum[:6]
}

func (m mutant) image() string { return fmt.Sprintf("localhost/aftershock-mutant:%x", hash(m.name)) }

// build makes the image of a mutant, with dir as its scratch.
func (r reference) build(m mutant, dir string) error {
	changed := filepath.Join(dir, "mutant.go")
	overlay, _ := json.Marshal(map[string]any{"Replace": map[string]string{m.file: changed}})
	for name, content := range map[string][]byte{"mutant.go": []byte(m.source), "overlay.json": overlay} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	const script = `CGO_ENABLED=0 GOOS=linux go build -trimpath -buildvcs=false -ldflags='-s -w' -overlay "$1/overlay.json" -o "$1/mutant" "./$2" &&
		tar -c -C "$1" mutant | docker import --change 'ENTRYPOINT ["/mutant"]' - "$3" && rm "$1/mutant"`
	cmd := exec.Command("sh", "-c", script, "sh", dir, r.command, m.image())
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", m.name, err, out)
	}
	return nil
}

// with returns the suite with another image as its reference, which so keeps the reference's short timings.
func (r reference) with(image string) *suite.Suite {
	s := *r.suite
	s.Reference = bytes.Replace(s.Reference, []byte("localhost/aftershock/"+r.image), []byte(image), 1)
	return &s
}
