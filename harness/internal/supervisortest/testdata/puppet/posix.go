package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// exercisePOSIX uses the less common calls in the working directory, prints what
// it sees, and syncs what it leaves.
func exercisePOSIX() {
	mapped := must(os.Create("mapped"))
	check(syscall.Fallocate(int(mapped.Fd()), 0, 0, 4))
	memory := must(syscall.Mmap(int(mapped.Fd()), 0, 4, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED))
	must(mapped.WriteString("ab"))
	fmt.Printf("mmap sees %q\n", memory)
	copy(memory[2:], "cd")
	check(mapped.Sync())

	check(syscall.Flock(int(mapped.Fd()), syscall.LOCK_EX))
	fmt.Println("second flock:", syscall.Flock(int(must(os.Open("mapped")).Fd()), syscall.LOCK_EX|syscall.LOCK_NB))

	check(act("write-sync", "first", "shared"))
	check(os.Link("first", "second"))
	fmt.Println("links:", must(os.Stat("first")).Sys().(*syscall.Stat_t).Nlink)
	check(os.Symlink("second", "pointer"))
	check(os.Chmod("first", 0o640))
	check(os.Chtimes("first", time.Time{}, time.Unix(1e9, 5)))
	check(act("fsync", "first", ""))

	check(act("write-sync", "doomed", "still-here"))
	doomed := must(os.Open("doomed"))
	check(act("fsync", ".", ""))
	check(os.Remove("doomed"))
	check(act("fsync", ".", ""))
	check(show(doomed))

	large := bytes.Repeat([]byte("0123456789"), 300_000)
	check(os.WriteFile("large", large, 0o644))
	fmt.Println("large file intact:", bytes.Equal(large, must(os.ReadFile("large"))))
	check(os.Remove("large"))

	check(os.Mkdir("many", 0o755))
	for i := range 300 {
		check(os.Symlink("x", fmt.Sprintf("many/entry-with-a-long-name-%d", i)))
	}
	fmt.Println("entries:", len(must(os.ReadDir("many"))), syscall.Rmdir("many"))
	check(os.RemoveAll("many"))

	check(syscall.Mkfifo("pipe", 0o600))
	must(net.Listen("unix", "socket"))
	check(must(net.Dial("unix", "socket")).Close())
	fmt.Println(os.WriteFile("roots", nil, 0))
	check(act("fsync", ".", ""))
}

// whenFull prepares files in dir, fills its file system, and prints what each call then gives.
func whenFull(dir string) {
	const page = 4096
	open := func(name string) int { return must(unix.Open(dir+"/"+name, unix.O_RDWR|unix.O_CREAT, 0o644)) }
	written, reserved, beyond, sparse, empty := open("w"), open("r"), open("b"), open("s"), open("e")
	must(unix.Write(written, make([]byte, 2*page)))
	check(unix.Fallocate(reserved, 0, 0, 2*page))
	check(unix.Fallocate(beyond, unix.FALLOC_FL_KEEP_SIZE, 0, 2*page))
	check(unix.Ftruncate(sparse, 2*page))
	fmt.Println("prepared")
	for filler := open("filler"); ; time.Sleep(time.Millisecond) {
		if _, err := unix.Write(filler, make([]byte, page)); err != nil {
			break
		}
	}
	write := func(fd int, off int64) error { _, err := unix.Pwrite(fd, make([]byte, page), off); return err }
	for _, fd := range []int{written, reserved, beyond, sparse, empty} {
		fmt.Println(write(fd, 0), write(fd, page), write(fd, 2*page), unix.Fallocate(fd, 0, 0, page),
			unix.Fallocate(fd, 0, 0, 4*page), unix.Ftruncate(fd, 1<<30), write(fd, 1<<20), unix.Fsync(fd))
	}
}
