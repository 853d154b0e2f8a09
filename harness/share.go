package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/aftershock/aftershock/harness/internal/runner"
)

// RunTests runs a package's tests with clusters and networks that last from one test to the next, and returns the
// exit code. Without it only tests that run in parallel share them.
//
//	func TestMain(m *testing.M) { os.Exit(harness.RunTests(m)) }
func RunTests(m *testing.M) int {
	shared.join(nil)
	code := m.Run()
	if err := shared.leave(nil); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return max(code, 1)
	}
	return code
}

var shared sharedRunners

// sharedRunners holds a runner for each kind of cluster, for as long as any test may need it.
type sharedRunners struct {
	mu sync.Mutex
	// users holds nil for RunTests.
	users   []testing.TB
	runners map[string]*runner.Runner
	out     string
}

// newRunner returns a runner that lasts until the test ends.
func newRunner(t testing.TB) *runner.Runner {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs Docker")
	}
	cluster := cmp.Or(os.Getenv("AFTERSHOCK_CLUSTER"), runner.Lite)
	if cluster != runner.Kind && cluster != runner.Lite {
		t.Fatalf("AFTERSHOCK_CLUSTER is %q; set it to kind or lite", cluster)
	}
	shared.join(t)
	t.Cleanup(func() {
		if err := shared.leave(t); err != nil {
			t.Error(err)
		}
	})
	r, err := shared.runner(cluster)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (s *sharedRunners) join(t testing.TB) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users = append(s.users, t)
}

func (s *sharedRunners) runner(cluster string) (r *runner.Runner, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runners == nil {
		// Not t.TempDir: the evidence of a failure must outlive the test.
		if s.out, err = os.MkdirTemp("", "aftershock-runs-"); err != nil {
			return nil, err
		}
		s.runners = map[string]*runner.Runner{}
	}
	if s.runners[cluster] == nil {
		s.runners[cluster] = runner.New(runner.Options{Out: s.out, Cluster: cluster, Progress: s})
	}
	return s.runners[cluster], nil
}

// leave closes the runners behind their last user.
func (s *sharedRunners) leave(t testing.TB) (err error) {
	s.mu.Lock()
	i := slices.Index(s.users, t)
	s.users = slices.Delete(s.users, i, i+1)
	runners, out := s.runners, s.out
	if len(s.users) > 0 || runners == nil {
		s.mu.Unlock()
		return nil
	}
	s.runners = nil
	s.mu.Unlock()
	for _, r := range runners {
		err = errors.Join(err, r.Close(context.Background()))
	}
	_ = os.Remove(out) // It stays if it holds a failure.
	return err
}

// Write gives the runners' progress to the test that began last.
func (s *sharedRunners) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.users); n > 0 && s.users[n-1] != nil {
		return s.users[n-1].Output().Write(line)
	}
	return len(line), nil
}
