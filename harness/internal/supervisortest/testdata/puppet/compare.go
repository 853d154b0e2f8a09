package main

import (
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// stamp is the time that calls give a file, so that a later change of it shows with no clock.
const stamp = 1e9

// A side is a directory in which random calls are made. Two sides with one seed get the same calls.
type side struct {
	*rand.Rand
	root string
	fds  [4]int
	// drawn holds the arguments of the present call.
	drawn []any
}

var noFiles = [4]int{-1, -1, -1, -1}

// newSide starts with a few files, so that the first calls have something to succeed on.
func newSide(dir string, seed uint64) *side {
	s := &side{Rand: rand.New(rand.NewPCG(seed, 0)), root: must(os.MkdirTemp(dir, "")), fds: noFiles}
	check(os.Mkdir(s.root+"/d", 0o755))
	check(os.Mkdir(s.root+"/d/d", 0o755))
	for i, name := range []string{"/a", "/d/a"} {
		s.fds[i] = must(unix.Open(s.root+name, unix.O_RDWR|unix.O_CREAT, 0o644))
		check(unix.Fsetxattr(s.fds[i], "user.a", []byte("1"), 0))
	}
	check(os.Link(s.root+"/a", s.root+"/d/linked"))
	return s
}

func draw[T any](s *side, from ...T) T {
	value := from[s.IntN(len(from))]
	s.drawn = append(s.drawn, value)
	return value
}

func (s *side) path() string {
	return s.root + "/" + draw(s, "a", "a", "a", "b", "b", "c", "d", "d", "d/a", "d/a", "d/d", "d/d/a", "a/b", longName)
}

var longName = strings.Repeat("n", 256)

func (s *side) fd() *int { return &s.fds[draw(s, 0, 0, 1, 1, 2, 3)] }
func (s *side) offset() int64 {
	return draw[int64](s, 0, 0, 1, 511, 4095, 4096, 4097, 8192, 10000, 150_000)
}

func (s *side) data() []byte {
	data := make([]byte, s.offset())
	for i, first := 0, s.Int(); i < len(data); i++ {
		data[i] = byte(first + i/7)
	}
	return data
}

// compare makes the same calls in two directories, and prints the first difference in a result or in what they hold.
// Otherwise it prints the calls that never succeeded, of which the comparison would prove little.
func compare(ours, theirs string, seeds int) {
	names := slices.Sorted(maps.Keys(calls))
	unproven := maps.Clone(calls)
	for seed := range uint64(seeds) {
		var sides [2]*side
		for i, dir := range []string{ours, theirs} {
			sides[i] = newSide(dir, seed)
		}
		var story []string
		for step := range 150 {
			var seen [2]string
			for i, s := range sides {
				s.drawn = nil
				name := draw(s, append(names, "open", "open", "open", "write", "mkdir")...)
				result, err := calls[name](s)
				if seen[i] = fmt.Sprintln(result, err); err == nil {
					delete(unproven, name)
				}
				// Looking costs far more than a call.
				if step%10 == 9 {
					seen[i] += s.describe()
				}
			}
			story = append(story, strings.ReplaceAll(fmt.Sprint(sides[0].drawn), longName, "LONG"))
			if seen[0] != seen[1] {
				fmt.Printf("seed %d: %s\nours: %s\ntheirs: %s\n", seed, story, seen[0], seen[1])
				return
			}
		}
		for _, s := range sides {
			for _, fd := range s.fds {
				_ = unix.Close(fd)
			}
		}
	}
	fmt.Println("never succeeded:", slices.Sorted(maps.Keys(unproven)))
}

// describe tells what the directory holds, and what each descriptor stands for.
func (s *side) describe() (text string) {
	// The numbers differ between file systems, but not which names share one.
	var inodes []uint64
	attributes := func(st unix.Stat_t) string {
		if !slices.Contains(inodes, st.Ino) {
			inodes = append(inodes, st.Ino)
		}
		if st.Mode&unix.S_IFMT == unix.S_IFDIR {
			st.Size, st.Nlink = 0, min(st.Nlink, 1)
		}
		return fmt.Sprintf("#%d mode %o owner %d:%d links %d size %d stamped %t",
			slices.Index(inodes, st.Ino), st.Mode, st.Uid, st.Gid, st.Nlink, st.Size, st.Mtim.Sec == stamp)
	}
	check(filepath.WalkDir(s.root, func(path string, e fs.DirEntry, err error) error {
		var st unix.Stat_t
		var data []byte
		denied := err != nil || unix.Lstat(path, &st) != nil
		if e.Type().IsRegular() {
			data, _ = os.ReadFile(path)
		}
		target, _ := os.Readlink(path)
		text += fmt.Sprintln(path[len(s.root):], e.Type(), denied, attributes(st), crc32.ChecksumIEEE(data), target,
			userXattrs(path))
		return nil
	}))
	for _, fd := range s.fds {
		var st unix.Stat_t
		if unix.Fstat(fd, &st) == nil {
			text += fmt.Sprintln("descriptor", attributes(st))
		}
	}
	return text
}

func userXattrs(path string) []string {
	list := make([]byte, 1024)
	n, _ := unix.Llistxattr(path, list)
	names := strings.Split(string(list[:max(n, 0)]), "\x00")
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "user.") })
}
