// Command puppet is an application for tests. Each argument is one action, such
// as "write /data/a text". It prints an action's error, and goes on to the next.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Actions run on the first thread, which is the one that the kernel prefers for a signal.
func init() { runtime.LockOSThread() }

// kept is the file that "keep" opened.
var kept *os.File

// mapped is the memory that "map" mapped.
var mapped []byte

func main() {
	for _, action := range os.Args[1:] {
		words := append(strings.Fields(action), "", "")
		if err := act(words[0], words[1], words[2]); err != nil {
			fmt.Println(err)
		}
	}
}

func act(verb, a, b string) (err error) {
	switch verb {
	case "say":
		fmt.Println(a)
	case "warn":
		fmt.Fprint(os.Stderr, a)
	case "count":
		for i := range number(a) {
			fmt.Println(i)
		}
	case "exit":
		os.Exit(number(a))
	case "wait":
		time.Sleep(time.Hour)
	case "tick":
		go func() {
			for range time.Tick(5 * time.Millisecond) {
				fmt.Println("tick")
			}
		}()
	case "ignore-term":
		signal.Ignore(syscall.SIGTERM)
	case "spawn":
		child := exec.Command("/bin/puppet", strings.ReplaceAll(a, ",", " "))
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		return child.Start()
	case "describe":
		groups, _ := os.Getgroups()
		dir, _ := os.Getwd()
		fmt.Println(os.Getuid(), os.Getgid(), groups, dir)
	case "env":
		fmt.Println(strings.Join(os.Environ(), "\n"))
	case "descriptors":
		entries, _ := os.ReadDir("/proc/self/fd")
		for _, e := range entries {
			target, _ := os.Readlink("/proc/self/fd/" + e.Name())
			fmt.Println(target)
		}
	case "write":
		return os.WriteFile(a, []byte(b), 0o644)
	case "write-sync":
		return use(a, os.O_WRONLY|os.O_CREATE|os.O_SYNC, func(f *os.File) error { _, err := f.WriteString(b); return err })
	case "fsync":
		return use(a, os.O_RDONLY, (*os.File).Sync)
	case "append":
		return use(a, os.O_WRONLY|os.O_CREATE|os.O_APPEND, func(f *os.File) error { _, err := f.WriteString(b); return err })
	case "sync":
		syscall.Sync()
	case "syncfs":
		return use(a, os.O_RDONLY, func(f *os.File) error { return unix.Syncfs(int(f.Fd())) })
	case "child":
		return exec.Command("/bin/puppet", strings.ReplaceAll(a, ",", " ")).Run()
	case "map":
		// The mapping outlasts the descriptor, and is never undone.
		return use(a, os.O_RDWR, func(f *os.File) error {
			memory, err := syscall.Mmap(int(f.Fd()), 0, 4096, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
			mapped = memory
			return err
		})
	case "grow":
		return os.Truncate(a, 4096)
	case "store":
		copy(mapped, a)
	case "mount":
		return syscall.Mount("tmpfs", a, "tmpfs", 0, "")
	case "cat":
		return use(a, os.O_RDONLY, show)
	case "keep":
		kept, err = os.OpenFile(a, os.O_RDWR|os.O_APPEND, 0)
	case "cat-kept":
		return show(kept)
	case "append-kept":
		_, err = kept.WriteString(a)
	case "rename":
		return os.Rename(a, b)
	case "remove":
		return os.Remove(a)
	case "forge":
		return forge(a, b)
	case "label":
		return unix.Setxattr(a, "user.label", []byte(b), 0)
	case "labels":
		size, _ := unix.Getxattr(a, "user.label", nil)
		fmt.Println(size)
	case "segment":
		_, err = unix.SysvShmGet(number(a), 4096, unix.IPC_CREAT|unix.IPC_EXCL|0o600)
	case "mkdir":
		return os.Mkdir(a, 0o755)
	case "symlink":
		return os.Symlink(a, b)
	case "await-gone":
		for _, err := os.Stat(a); err == nil; _, err = os.Stat(a) {
			time.Sleep(5 * time.Millisecond)
		}
	case "space":
		var st syscall.Statfs_t
		err = syscall.Statfs(a, &st)
		fmt.Println("space:", st.Bavail > 0)
	case "compare":
		compare("/data", a, number(b))
	case "tree":
		fmt.Print((&side{root: "/data", fds: noFiles}).describe())
	case "share":
		return os.Chmod(a, 0o777)
	case "write-unnamed":
		return use(".", os.O_WRONLY|os.O_SYNC|unix.O_TMPFILE, func(f *os.File) error {
			_, err := f.WriteString(b)
			return errors.Join(err, unix.Linkat(0, descriptorPath(int(f.Fd())), unix.AT_FDCWD, a, unix.AT_SYMLINK_FOLLOW))
		})
	case "when-full":
		whenFull(a)
	case "posix":
		exercisePOSIX()
	default:
		panic("unknown action " + verb)
	}
	return err
}

func number(text string) int { return must(strconv.Atoi(text)) }

func use(path string, flags int, do func(*os.File) error) error {
	f, err := os.OpenFile(path, flags, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(do(f), f.Close())
}

func show(f *os.File) error {
	data, err := io.ReadAll(io.NewSectionReader(f, 0, 1<<20))
	if err == nil {
		fmt.Printf("%q\n", data)
	}
	return err
}

// forge changes a file, and sets its time back.
func forge(name, text string) error {
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(name, []byte(text), 0o644), os.Chtimes(name, info.ModTime(), info.ModTime()))
}
