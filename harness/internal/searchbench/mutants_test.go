package searchbench

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/runner"
)

//go:embed survivors.txt
var survivors string

// explanations holds why each of the known survivors does survive, by its name.
func explanations() map[string]string {
	all := map[string]string{}
	for paragraph := range strings.SplitSeq(survivors, "\n\n") {
		if name, why, _ := strings.Cut(paragraph, "\n"); !strings.HasPrefix(name, "#") {
			all[name] = strings.Join(strings.Fields(why), " ")
		}
	}
	return all
}

// BenchmarkMutants soaks EACH mutants of each reference, or those of SUITE or in MUTANTS.
// SAMPLE picks them, and KEEP leaves their images.
func BenchmarkMutants(tb *testing.B) {
	b := newBench(tb, 20)
	var all []hunt
	for _, ref := range references {
		if picked("SUITE", ref.suite.Name) {
			b.subject(ref.suite)
			all = append(all, b.viable(ref)...)
		}
	}
	require.NotEmpty(b, all, "MUTANTS names no mutant that passes its workload")
	b.soakAll(all)
}

// viable returns the first of a reference's mutants that compile, and pass the suite's example of a workload.
func (b *bench) viable(ref reference) (kept []hunt) {
	left, err := ref.mutants(number(b.B, "SAMPLE", 1))
	require.NoError(b, err)
	left = slices.DeleteFunc(left, func(m mutant) bool { return !picked("MUTANTS", m.name) })
	for want := number(b.B, "EACH", 11); len(kept) < want && len(left) > 0; {
		n := min(want-len(kept), len(left))
		var mu sync.Mutex
		runner.Each(b.Context(), b.width, slices.Values(left[:n]), func(m mutant) {
			subject, err := b.try(ref, m)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				fmt.Fprintf(os.Stderr, "left out %s: %s\n", m.name, err)
				return
			}
			fmt.Fprintf(os.Stderr, "kept %s, of line %d, as %s\n", m.name, m.line, m.image())
			kept = append(kept, hunt{name: m.name, subject: subject, excuse: explanations()[m.name]})
		})
		left = left[n:]
	}
	return kept
}

// workloadLimit ends the run of a mutant that hangs. A healthy one takes a few seconds.
const workloadLimit = 30 * time.Second

func (b *bench) try(ref reference, m mutant) (*catalog.Subject, error) {
	if err := ref.build(m, b.TempDir()); err != nil {
		return nil, err
	}
	if os.Getenv("KEEP") == "" {
		b.images.Store(m.image(), true)
	}
	c, err := catalog.New(ref.with(m.image()))
	if err != nil {
		return nil, err
	}
	workloads, err := c.Load(filepath.Join(root, "examples", "workloads", ref.suite.Name+".yaml"))
	if err != nil {
		return nil, err
	}
	if r := b.runner.Run(b.Context(), runner.Job{Fixture: workloads[0], Limit: workloadLimit}); r.Verdict != judge.Held {
		return nil, fmt.Errorf("with no fault it is %s: %s%s", r.Verdict, r.Cause, strings.Join(r.Signatures(), ", "))
	}
	return c.Subjects[0], nil
}

func (b *bench) removeImages() {
	for image := range b.images.Range {
		out, err := exec.Command("docker", "rmi", image.(string)).CombinedOutput()
		assert.NoError(b, err, string(out))
	}
}

func TestEachExplanationIsOfAMutant(t *testing.T) {
	var names []string
	for _, ref := range references {
		mutants, err := ref.mutants(1)
		require.NoError(t, err)
		for _, m := range mutants {
			names = append(names, m.name)
		}
	}
	require.NotEmpty(t, explanations())
	for name := range explanations() {
		assert.True(t, slices.Contains(names, name), "survivors.txt explains %s, which is no longer a mutant", name)
	}
}
