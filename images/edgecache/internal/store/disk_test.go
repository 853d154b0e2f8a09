package store

import (
	"path"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
)

const listedBefore = "a@1 b@2"

var changes = map[string]struct {
	apply func(testStore)
	after string
}{
	"object":    {func(s testStore) { s.store(pods, "x/a@7") }, "a@7 b@2"},
	"deletion":  {func(s testStore) { s.remove(pods, "x/a@7", all) }, "b@2"},
	"list":      {func(s testStore) { s.storeList(pods, all, 9, "x/a@7", "z/c@8") }, "a@7 c@8"},
	"namespace": {func(s testStore) { s.storeList(in("y"), all, 9, "y/c@8") }, "a@1 c@8"},
}

// failEach applies a change once for each of its disk operations, which fails; with dies, so do all that follow.
func failEach(t *testing.T, apply func(testStore), dies bool, check func(s testStore, finished bool)) {
	for at, finished := 0, false; !finished; at++ {
		s := open(t, newDir())
		s.storeList(pods, all, 5, "x/a@1", "y/b@2")
		s.flush()
		seen := 0
		s.fs.before = func(string, string) error {
			if seen++; seen-1 == at || dies && seen > at {
				return syscall.EIO
			}
			return nil
		}
		apply(s)
		s.flush()
		finished = seen <= at
		check(s, finished)
	}
}

func TestChangesAreAllOrNothingWhereverTheyStop(t *testing.T) {
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			failEach(t, change.apply, true, func(s testStore, finished bool) {
				allowed := []string{change.after, listedBefore}
				if finished {
					allowed = allowed[:1]
				}
				require.Contains(t, allowed, open(t, s.fs.root.afterPowerCut(false)).list(pods))
				require.Contains(t, allowed, open(t, s.fs.root.afterPowerCut(true)).list(pods))

				served := s.restart().list(pods)
				require.Contains(t, allowed, served)
				require.Equal(t, served, open(t, s.fs.root.afterPowerCut(false)).list(pods), "served after a crash, then lost")
			})
		})
	}
}

func TestOneFailedOperationLeavesAWholeList(t *testing.T) {
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			failEach(t, change.apply, false, func(s testStore, _ bool) {
				s.fs.before = nil
				require.Contains(t, []string{change.after, listedBefore}, s.list(pods))
				change.apply(s)
				require.Equal(t, change.after, s.list(pods))
			})
		})
	}
}

func TestWhatIsServedAfterDiskErrorsIsDurable(t *testing.T) {
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			failEach(t, change.apply, true, func(s testStore, _ bool) {
				s.fs.before = nil
				s.store(pods, "x/z@20")
				served := s.list(pods)
				require.Contains(t, []string{change.after, listedBefore}, strings.Join(strings.Fields(strings.Replace(served, "z@20", "", 1)), " "))
				require.Equal(t, served, open(t, s.fs.root.afterPowerCut(false)).list(pods))
			})
		})
	}
}

func TestMemoryIgnoresAFailedWrite(t *testing.T) {
	s := open(t, newDir())
	s.store(nodes, "edge@1")
	s.flush()
	s.fs.before = func(string, string) error { return syscall.ENOSPC }
	s.store(nodes, "edge@2")
	s.flush()
	s.fs.before = nil
	require.Equal(t, "edge@1", s.get(nodes, "edge"))
}

func TestNoFsyncLosesAServedObject(t *testing.T) {
	s := open(t, newDir(), defect.NoFsync)
	s.store(pods, "x/a@1")
	require.Equal(t, "a@1", s.get(in("x"), "a"))
	require.Equal(t, "error", open(t, s.fs.root.afterPowerCut(true)).get(in("x"), "a"))
}

func TestPartialReplaceServesAPart(t *testing.T) {
	s := open(t, newDir(), defect.PartialReplace)
	s.storeList(nodes, all, 5, "a@1", "b@2")
	s.flush()
	s.fs.before = func(op, name string) error {
		if op == "write" && path.Base(name) == "b" {
			return syscall.EIO
		}
		return nil
	}
	s.storeList(nodes, all, 6, "a@1", "b@2")
	require.Equal(t, "a@1", s.list(nodes))
}
