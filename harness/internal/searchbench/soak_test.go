package searchbench

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/suite"
)

// A bench makes several soaks at once, each with one run at a time, so that none is made after the first finding.
type bench struct {
	*testing.B
	runner *runner.Runner
	// runs is the length of a soak, and width how many go at once.
	runs, width int
	// images are those to remove at the end.
	images sync.Map
}

func newBench(tb *testing.B, runs int) *bench {
	options := runner.Options{Out: tb.TempDir(), Cluster: runner.Lite, Parallel: number(tb, "PARALLEL", 0), Progress: os.Stderr}
	b := &bench{B: tb, runner: runner.New(options), runs: number(tb, "RUNS", runs)}
	b.Cleanup(func() {
		assert.NoError(b, b.runner.Close(b.Context()))
		b.removeImages()
	})
	return b
}

func number(b *testing.B, variable string, otherwise int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(otherwise)))
	require.NoError(b, err, variable)
	return n
}

// subject gets the images of a suite.
func (b *bench) subject(s *suite.Suite) *catalog.Subject {
	c, err := catalog.New(s)
	require.NoError(b, err)
	require.NoError(b, b.runner.Prepare(b.Context(), c.Subjects[0]))
	b.width = b.runner.Width(s)
	return c.Subjects[0]
}

// A hunt is a soak for one bug.
type hunt struct {
	name    string
	subject *catalog.Subject
	defects []string
	// excuse says why it may not be found.
	excuse string
}

// soakAll prints a row for each soak, with each of the seeds in SEED.
func (b *bench) soakAll(hunts []hunt) {
	type soak struct {
		hunt
		seed uint64
	}
	var soaks []soak
	for _, h := range hunts {
		for word := range strings.FieldsSeq(cmp.Or(os.Getenv("SEED"), "1")) {
			seed, err := strconv.ParseUint(word, 10, 64)
			require.NoError(b, err, "SEED")
			soaks = append(soaks, soak{h, seed})
		}
	}
	var runs, found atomic.Int64
	fmt.Println("| Suite | Bug | Seed | First finding | Signatures |\n|---|---|--:|---|---|")
	runner.Each(b.Context(), b.width, slices.Values(soaks), func(s soak) {
		n, signatures := b.soak(s.hunt, s.seed)
		outcome := fmt.Sprintf("none in %d | %s", n, s.excuse)
		if runs.Add(int64(n)); len(signatures) > 0 {
			found.Add(1)
			outcome = fmt.Sprintf("run %d | %s", n, strings.Join(signatures, ", "))
		}
		fmt.Printf("| %s | `%s` | %d | %s |\n", s.subject.Suite.Name, s.name, s.seed, outcome)
	})
	b.ReportMetric(float64(len(soaks)), "soaks")
	b.ReportMetric(float64(found.Load()), "found")
	b.ReportMetric(float64(runs.Load()), "runs")
}

// soak goes on until a run violates an invariant.
func (b *bench) soak(h hunt, seed uint64) (runs int, signatures []string) {
	lab := explore.Lab{Subject: h.subject, Defects: h.defects, Run: b.runner.Run, Width: 1, Status: func(string) {}}
	plan := explore.Plan{Seed: seed, Runs: b.runs, Shard: 1, Shards: 1, Faults: os.Getenv("FAULTS")}
	err := lab.Soak(b.Context(), explore.Soak{Plan: plan, FailFast: true, Done: func(_ *scenario.Scenario, r *judge.Result) error {
		if runs, signatures = runs+1, r.NewSignatures(); r.Verdict == judge.Inconclusive {
			fmt.Fprintf(os.Stderr, "%s of %s was inconclusive: %s\n", r.Fixture, h.name, r.Cause)
		}
		return nil
	}})
	assert.NoError(b, err, "a soak that broke off is no miss")
	return runs, signatures
}

// picked reports whether a variable is empty, or has the name among its words.
func picked(variable, name string) bool {
	names := strings.Fields(os.Getenv(variable))
	return len(names) == 0 || slices.Contains(names, name)
}
