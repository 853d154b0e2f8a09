package image

import (
	"context"
	"debug/elf"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// offlineStore has no engine. Stores that share only a directory stand for separate processes.
func offlineStore(cache string) *Store {
	return &Store{settings: settings{cache: cache}, source: smallModule(), prebuilt: released, arch: "amd64", progress: io.Discard}
}

func TestConcurrentStoresWriteAFileOnce(t *testing.T) {
	cache := t.TempDir()
	var writes atomic.Int32
	var stores sync.WaitGroup
	for range 8 {
		stores.Go(func() {
			path, err := offlineStore(cache).cached(t.Context(), "file", "key", func(_, out string) error {
				writes.Add(1)
				return os.WriteFile(out, []byte("whole"), 0o600)
			})
			content, readErr := os.ReadFile(path)
			assert.Equal(t, "whole", string(content), errors.Join(err, readErr))
		})
	}
	stores.Wait()
	assert.EqualValues(t, 1, writes.Load())
}

func TestFailedWriteIsNotCached(t *testing.T) {
	failure := errors.New("interrupted")
	path, err := offlineStore(t.TempDir()).cached(t.Context(), "file", "key", func(_, out string) error {
		return errors.Join(os.WriteFile(out, []byte("half"), 0o600), failure)
	})
	require.ErrorIs(t, err, failure)
	assert.NoFileExists(t, path)
}

func TestWaitForALockEndsWithTheContext(t *testing.T) {
	s := offlineStore(t.TempDir())
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	err := s.exclusively(t.Context(), "job", func(string) error {
		return s.exclusively(ended, "job", func(string) error { return errors.New("two at once") })
	})
	require.ErrorIs(t, err, context.Canceled)
}

// compileOther returns the path of the program in images/other.
func compileOther(t *testing.T, s *Store) (string, error) {
	t.Helper()
	p, err := s.program("other")
	require.NoError(t, err)
	return s.compile(t.Context(), p)
}

func TestUnusableCacheNamesTheSetting(t *testing.T) {
	_, err := compileOther(t, offlineStore(os.DevNull))
	require.ErrorContains(t, err, "set "+envCache)
}

func TestBinaryIsStaticAndForTheEngine(t *testing.T) {
	t.Setenv("GOFLAGS", "-mod=vendor")
	s := offlineStore(t.TempDir())
	source := smallModule()
	source["images/other/main.go"] = file("package main; func main() {}")
	s.source, s.arch = source, "arm64"
	path, err := compileOther(t, s)
	require.NoError(t, err)
	binary, err := elf.Open(path)
	require.NoError(t, err)
	defer binary.Close()
	assert.Equal(t, elf.EM_AARCH64, binary.Machine)
	assert.Nil(t, binary.Section(".interp"))

	t.Setenv("PATH", "")
	again, err := compileOther(t, s)
	require.NoError(t, err, "a cached binary needs no Go")
	assert.Equal(t, path, again)
	s.arch = "amd64"
	_, err = compileOther(t, s)
	require.ErrorContains(t, err, "needs Go on the PATH")
}

func TestCompileErrorShowsTheLine(t *testing.T) {
	source := smallModule()
	source["images/other/main.go"] = file("package main\nfunc main() { missing() }")
	s := offlineStore(t.TempDir())
	s.source = source
	_, err := compileOther(t, s)
	require.ErrorContains(t, err, "images/other/main.go:2:")
}

func TestAReleaseNeedsNoGoUntilItsSourceDiffers(t *testing.T) {
	source := smallModule()
	delete(source, "images/app/main.go")
	source["images/other/main.go"] = file("package main; func main() {}")
	maker, user, release := offlineStore(t.TempDir()), offlineStore(t.TempDir()), t.TempDir()
	maker.source, user.source, user.prebuilt = source, source, os.DirFS(release)
	maker.arch, user.arch = runtime.GOARCH, runtime.GOARCH
	require.NoError(t, maker.prebuild(t.Context(), filepath.Join(release, "prebuilt", maker.arch)))

	t.Setenv("PATH", "")
	path, err := compileOther(t, user)
	require.NoError(t, err)
	binary, err := elf.Open(path)
	require.NoError(t, err)
	require.NoError(t, binary.Close())

	source["images/other/main.go"] = file("package main; func main() { println() }")
	_, err = compileOther(t, user)
	require.ErrorContains(t, err, "needs Go on the PATH")
}
