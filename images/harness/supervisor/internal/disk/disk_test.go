//go:build linux

package disk_test

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/images/harness/supervisor/internal/disk"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

func mine(kind uint32) disk.Spec {
	return disk.Spec{Mode: kind | 0o700, UID: uint32(os.Getuid()), GID: uint32(os.Getgid())}
}

// scripted is a disk driven by a script such as "mkdir d; write d/f text; fsync d".
type scripted struct {
	*disk.Disk
	t   testing.TB
	dir string
}

func play(t testing.TB, script string) scripted {
	t.Helper()
	s := scripted{t: t, dir: t.TempDir()}
	var err error
	s.Disk, err = disk.Open(s.dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	for step := range strings.SplitSeq(script, ";") {
		require.NoError(t, s.do(step), step)
	}
	return s
}

func (s scripted) find(name string) *disk.Node {
	n, err := s.Find(path.Clean("/" + name))
	require.NoError(s.t, err)
	s.Unpin(n)
	return n
}

func (s scripted) do(step string) error {
	words := append(strings.Fields(step), "", "")
	verb, a, b := words[0], words[1], words[2]
	switch verb {
	case "mkdir", "write":
		kind := map[string]uint32{"mkdir": syscall.S_IFDIR, "write": syscall.S_IFREG}[verb]
		n, err := s.Create(s.find(path.Dir(a)), path.Base(a), mine(kind))
		if err != nil {
			return err
		}
		defer s.Unpin(n)
		return s.Write(n, []byte(b), 0)
	case "overwrite":
		return s.Write(s.find(a), []byte(b), 0)
	case "empty":
		return s.Truncate(s.find(a), 0)
	case "fsync":
		return s.Sync(s.find(a))
	case "sync":
		return s.SyncAll()
	case "mv":
		return s.Rename(s.find(path.Dir(a)), path.Base(a), s.find(path.Dir(b)), path.Base(b), 0)
	case "swap":
		return s.Rename(s.find(path.Dir(a)), path.Base(a), s.find(path.Dir(b)), path.Base(b), unix.RENAME_EXCHANGE)
	case "append":
		_, err := s.Append(s.find(a), []byte(b))
		return err
	case "fail-fsync":
		s.FailSync(s.find(a))
		return nil
	case "restart":
		s.Forgive()
		return nil
	case "ln":
		defer s.Unpin(s.find(a))
		return s.Link(s.find(a), s.find(path.Dir(b)), path.Base(b))
	case "rm":
		return s.Remove(s.find(path.Dir(a)), path.Base(a), s.Stat(s.find(a)).IsDir())
	}
	panic("unknown step " + step)
}

// stored describes the backing directory, as in "d/ d/f=text".
func (s scripted) stored() string {
	var found []string
	root := os.DirFS(s.dir)
	require.NoError(s.t, fs.WalkDir(root, ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			found = append(found, name+"/")
			return err
		}
		data, err := fs.ReadFile(root, name)
		found = append(found, name+"="+string(data))
		return err
	}))
	return strings.Join(found[1:], " ")
}

func TestWhatIsStored(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"syncing a file stores only its own creation": {"mkdir d; write d/e x; write d/f y; fsync d/f", "d/ d/f=y"},
		"syncing a file stores no rename or link":     {"write t x; mv t f; ln f g; fsync f", "t=x"},
		"syncing a directory does not store data":     {"write f x; fsync .", "f="},
		"a file can be synced after its directory":    {"write f x; fsync .; fsync f", "f=x"},
		"a synced directory brings only its own path": {"write f x; mkdir a; mkdir b; mkdir a/d; fsync a/d", "a/ a/d/"},
		"a parent does not sync its children":         {"mkdir a; write a/f x; fsync .", "a/"},
		"a rename is whole from its source":           {"mkdir a; mkdir b; write a/f x; sync; write b/g y; mv a/f b/f; fsync a", "a/ b/ b/f=x"},
		"a rename is whole from its target":           {"mkdir a; mkdir b; write a/f x; sync; write a/g y; mv a/f b/f; fsync b", "a/ b/ b/f=x"},
		"data follows a file to its stored name":      {"write f x; sync; mv f g; overwrite g y; fsync g", "f=y"},
		"a link outlives the stored name":             {"mkdir a; write f x; sync; ln f a/g; rm f; rm a/g; fsync .; fsync a", "a/"},
		"a link may be stored before the creation":    {"mkdir a; write f x; ln f a/g; rm a/g; fsync a; fsync f", "a/ f=x"},
		"a late link has the data":                    {"mkdir a; write f x; sync; ln f a/g; rm f; fsync .; fsync a", "a/ a/g=x"},
		"removing a directory removes what it held":   {"mkdir a; write a/f x; sync; rm a/f; rm a; fsync .", ""},
		"an exchange is whole": {
			"mkdir a; write a/f x; mkdir d; write d/g y; sync; swap a/f d; fsync a", "a/ a/f/ a/f/g=y d=x",
		},
		"a second try stores no data": {
			"write f old; sync; overwrite f new; fail-fsync f; fsync f; sync", "f=old",
		},
		"unless it is written again": {
			"write f old; sync; overwrite f new; fail-fsync f; append f er; fsync f", "f=newer",
		},
		"or the program has started again": {
			"write f old; sync; overwrite f new; fail-fsync f; restart; fsync f", "f=new",
		},
		"directories never end up inside themselves": {
			"mkdir a; mkdir a/m; mkdir a/m/b; mkdir a/m/b/n; mkdir p; mkdir q; sync; mv a/m/b p/b; mv a p/b/n/a; fsync p/b/n",
			"p/ p/b/ p/b/n/ p/b/n/a/ p/b/n/a/m/ q/",
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, play(t, c.script).stored()) })
	}
}

func TestPowerCutReportsItsLosses(t *testing.T) {
	const script = "write f old; write g old; write h old; sync; empty f; overwrite f newer; empty g; rm h"
	for keep, want := range map[nodeapi.Keep]struct{ stored, lost string }{
		nodeapi.KeepNothing: {"f=old g=old h=old", "unlink h, write f (5 bytes), truncate g"},
		nodeapi.KeepNames:   {"f= g=", "write f (5 bytes)"},
		nodeapi.KeepTorn:    {"f=ne g=", "write f (2 of 5 bytes kept)"},
	} {
		s := play(t, script)
		losses, err := s.PowerCut(keep, 1)
		require.NoError(t, err)
		var lost []string
		for _, loss := range losses {
			lost = append(lost, loss.String())
		}
		assert.Equal(t, want.lost, strings.Join(lost, ", "))
		require.ErrorIs(t, s.do("fsync ."), syscall.EIO)
		assert.Equal(t, want.stored, s.stored())
	}
}

func TestATearKeepsEveryEarlierWrite(t *testing.T) {
	for script, want := range map[string]string{
		"write f abcd; overwrite f X; append f 12":       "f=Xbcd1",
		"write f abcd; write g 12":                       "f=abcd g=1",
		"write f abcd; write g efgh; append f 12":        "f=abcd1 g=efgh",
		"write f 12; write g efgh; fsync g":              "f=1 g=efgh",
		"write f abcd; overwrite f XY":                   "f=abcd",
		"write f abcd; write g 12; empty g":              "f=abcd g=",
		"write f old; sync; write t 12; mv t f; mkdir d": "d/ f=1",
	} {
		s := play(t, script)
		_, err := s.PowerCut(nodeapi.KeepTorn, 1)
		require.NoError(t, err)
		assert.Equal(t, want, s.stored(), script)
	}
}

const punch = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE

// reopened is the disk in its next boot.
func (s scripted) reopened() scripted {
	var err error
	s.Disk, err = disk.Open(s.dir)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, s.Close()) })
	return s
}

func TestSpaceAndHolesOutlastABoot(t *testing.T) {
	const page = 4096
	s := play(t, "write f old")
	require.NoError(t, s.Truncate(s.find("f"), 3*page))
	require.NoError(t, s.Allocate(s.find("f"), unix.FALLOC_FL_KEEP_SIZE, 2*page, 2*page))
	require.NoError(t, s.do("fsync f"))
	for _, s := range []scripted{s, s.reopened()} {
		s.SetFull(true)
		f := s.find("f")
		assert.EqualValues(t, 3*page, s.Stat(f).Allocated)
		require.ErrorIs(t, s.Write(f, []byte("hole"), page), syscall.ENOSPC)
		require.NoError(t, s.Write(f, make([]byte, 2*page), 2*page))
		require.ErrorIs(t, s.do("append f x"), syscall.ENOSPC)
		require.NoError(t, s.WriteBack(f, []byte("mapped"), page))
		require.NoError(t, s.Truncate(f, 1<<30))
	}
}

func TestInodeNumbersAndXattrsOutlastABoot(t *testing.T) {
	s := play(t, "sync")
	require.NoError(t, os.MkdirAll(filepath.Join(s.dir, "shipped/inner"), 0o700))
	s = s.reopened()
	numbers := func(names ...string) (found []uint64) {
		for _, name := range names {
			found = append(found, s.Stat(s.find(name)).Ino)
		}
		return found
	}
	require.NoError(t, errors.Join(s.do("write z x"), s.do("mkdir a")))
	before := numbers("z", "a", "shipped", "shipped/inner")
	require.NoError(t, errors.Join(s.SetXattr(s.find("z"), "user.k", new("synced"), 0), s.do("mv shipped a/moved"),
		s.do("sync"), s.SetXattr(s.find("z"), "user.k", new("unsynced"), 0)))

	s = s.reopened()
	assert.Equal(t, before, numbers("z", "a", "a/moved", "a/moved/inner"))
	assert.Equal(t, map[string]string{"user.k": "synced"}, s.Xattrs(s.find("z")))
	require.NoError(t, s.do("write new x"))
	assert.NotContains(t, before, numbers("new")[0])
}

func TestAFullDiskRefusesOnlyGrowth(t *testing.T) {
	s := play(t, "write f old")
	s.SetFull(true)
	require.NoError(t, s.do("overwrite f new"))
	require.NoError(t, s.do("write empty"))
	require.ErrorIs(t, s.do("overwrite f longer"), syscall.ENOSPC)
	require.ErrorIs(t, s.do("mkdir d"), syscall.ENOSPC)
	require.ErrorIs(t, s.Allocate(s.find("f"), 0, 0, 9), syscall.ENOSPC)
	require.NoError(t, s.Allocate(s.find("f"), punch, 1, 9))
	require.NoError(t, s.SyncAll())
	assert.Equal(t, "empty= f=n\x00\x00", s.stored())
}

func TestTamper(t *testing.T) {
	for _, c := range []struct {
		tamper          nodeapi.Tamper
		touched, stored string
	}{
		{nodeapi.Tamper{Action: nodeapi.Remove, Path: "d"}, "d/f d", "g=12"},
		{nodeapi.Tamper{Action: nodeapi.Remove, Path: "none"}, "", "d/ d/f=1234 g=12"},
		{nodeapi.Tamper{Action: nodeapi.Truncate, Path: "**", Size: 2}, "d/f new", "d/ d/f=12 g=12 new=ab"},
		{nodeapi.Tamper{Action: nodeapi.Truncate, Path: "**/[fg]", Size: -3}, "d/f g", "d/ d/f=1 g="},
		{nodeapi.Tamper{Action: nodeapi.Age, Path: "n*", By: time.Hour}, "new", "d/ d/f=1234 g=12 new=abc"},
	} {
		s := play(t, "mkdir d; write d/f 1234; write g 12; sync; write new abc")
		touched, err := s.Tamper(c.tamper)
		require.NoError(t, err)
		var paths []string
		for _, file := range touched {
			paths = append(paths, file.Path)
		}
		assert.Equal(t, c.touched, strings.Join(paths, " "), c.tamper)
		assert.Equal(t, c.stored, s.stored(), c.tamper)
	}
}

func TestAHalfMadeFileIsClearedAtBoot(t *testing.T) {
	s := play(t, "sync")
	require.ErrorIs(t, s.do("write .aftershock-staging x"), syscall.EPERM)
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, ".aftershock-staging"), []byte("half"), 0o600))
	d, err := disk.Open(s.dir)
	require.NoError(t, err)
	assert.Empty(t, d.List(d.Root()))
	require.NoError(t, d.Close())
}

func BenchmarkAppendAndSync(b *testing.B) {
	s := play(b, "write log; sync")
	log, record := s.find("log"), make([]byte, 1024)
	for b.Loop() {
		_, err := s.Append(log, record)
		require.NoError(b, err)
		require.NoError(b, s.Sync(log))
	}
}

func TestTheLongestNamesNeedNoSuchNamesOfTheBackingDirectory(t *testing.T) {
	dir, file, moved := strings.Repeat("d", disk.MaxName), strings.Repeat("f", disk.MaxName), strings.Repeat("m", 252)
	s := play(t, "mkdir "+dir+"; write "+dir+"/"+file+" x; sync; ln "+dir+"/"+file+" g; mv g "+moved+"; sync")
	require.NoError(t, fs.WalkDir(os.DirFS(s.dir), ".", func(_ string, e fs.DirEntry, err error) error {
		assert.Less(t, len(e.Name()), 240)
		return err
	}))
	s = s.reopened()
	require.Len(t, s.List(s.Root()), 2)
	require.Same(t, s.find(moved), s.find(dir+"/"+file))
	assert.EqualValues(t, 1, s.Stat(s.find(moved)).Size)
	require.NoError(t, s.do("rm "+moved))
	require.NoError(t, s.do("sync"))
	s = s.reopened()
	require.Len(t, s.List(s.Root()), 1)
}
