//go:build linux && amd64

package clock

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// The test's binary is also the launcher, and the Go program under test.
func init() {
	switch os.Args[len(os.Args)-1] {
	case "launcher":
		runtime.LockOSThread()
	case "puppet":
		puppet()
		os.Exit(3)
	}
}

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == "launcher" {
		panic(launch(os.Args[1] == "true", os.Args[2]))
	}
	m.Run()
}

func launch(alone bool, script string) error {
	fmt.Println("launcher")
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if alone {
		return syscall.Exec(self, []string{self, "puppet"}, nil)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if err := Divert(); err != nil {
		return err
	}
	return syscall.Exec("/bin/sh", []string{"sh", "-c", script}, []string{"GO=" + self, "PATH=" + os.Getenv("PATH")})
}

// puppet answers each line of its input.
func puppet() {
	began := time.Now()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var answer any = "ok"
		switch lines.Text() {
		case "wall":
			answer = time.Now().Unix()
		case "gettimeofday":
			var now syscall.Timeval
			_ = syscall.Gettimeofday(&now)
			answer = time.UnixMicro(now.Sec*1e6 + now.Usec).Unix()
		case "uptime":
			answer = int64(time.Since(began).Seconds())
		case "timer":
			time.AfterFunc(time.Hour, func() { fmt.Println("fired") })
		case "child":
			self, _ := os.Executable()
			child := exec.Command(self, "puppet")
			child.Stdin = strings.NewReader("wall\n")
			output, _ := child.Output()
			answer = strings.TrimSpace(string(output))
		case "sleep until":
			_ = unix.ClockNanosleep(unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, new(unix.Timespec), nil)
		case "ask the kernel":
			_ = unix.ClockGettime(unix.CLOCK_REALTIME, new(unix.Timespec))
		}
		fmt.Println(answer)
	}
}

// A program is a shell script on a clock of its own, in which $GO is the test's binary.
type program struct {
	*Clock
	t      *testing.T
	pid    int
	input  *os.File
	output *bufio.Scanner
	exit   chan syscall.WaitStatus
}

func start(t *testing.T, script string, at nodeapi.Clock) *program {
	t.Helper()
	return startAs(t, false, script, at)
}

func startAs(t *testing.T, alone bool, script string, at nodeapi.Clock) *program {
	t.Helper()
	c, err := New(new(nodeapi.Journal))
	require.NoError(t, err)
	require.NoError(t, c.Set(t.Context(), at, func() {}))
	stdin, input, err := os.Pipe()
	require.NoError(t, err)
	output, stdout, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, output.SetDeadline(time.Now().Add(time.Minute)))
	pid, err := syscall.ForkExec("/proc/self/exe", []string{"test", fmt.Sprint(alone), script, "launcher"}, &syscall.ProcAttr{
		Files: []uintptr{stdin.Fd(), stdout.Fd(), os.Stderr.Fd()}, Env: os.Environ(), Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	require.NoError(t, err)
	require.NoError(t, stdin.Close())
	require.NoError(t, stdout.Close())
	p := &program{Clock: c, t: t, pid: pid, input: input, output: bufio.NewScanner(output)}
	p.exit = make(chan syscall.WaitStatus, 1)
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		p.reap()
	}()
	t.Cleanup(func() {
		select {
		case <-gone:
		default:
			_ = syscall.Kill(-pid, syscall.SIGKILL)
			<-gone
		}
		_, _ = input.Close(), output.Close()
	})
	require.Equal(t, "launcher", p.line())
	require.True(t, c.Follow(pid, alone))
	_, err = input.WriteString("\n")
	require.NoError(t, err)
	return p
}

func (p *program) reap() {
	for {
		var status syscall.WaitStatus
		tid, err := syscall.Wait4(-p.pid, &status, 0, nil)
		if err != nil {
			return
		}
		p.Waited(tid, status)
		if tid == p.pid && !status.Stopped() {
			p.exit <- status
		}
	}
}

func (p *program) line() string {
	p.t.Helper()
	require.True(p.t, p.output.Scan(), "the output ended: %v", p.output.Err())
	return p.output.Text()
}

func (p *program) ask(question string) string {
	p.t.Helper()
	_, err := fmt.Fprintln(p.input, question)
	require.NoError(p.t, err)
	return p.line()
}

func (p *program) set(to nodeapi.Clock) {
	p.t.Helper()
	require.NoError(p.t, p.Set(p.t.Context(), to, func() {}))
}

// shows checks a number of seconds, to within the time that a test may take.
func (p *program) shows(want int64, answer string) {
	p.t.Helper()
	got, err := strconv.ParseInt(answer, 10, 64)
	require.NoError(p.t, err)
	require.InDelta(p.t, want, got, 60)
}

func in(d time.Duration) int64 { return time.Now().Add(d).Unix() }

func (p *program) await(kind nodeapi.EventKind, after uint64) nodeapi.Event {
	p.t.Helper()
	for {
		events, grown := p.log.After(after)
		for _, e := range events {
			if e.Kind == kind {
				return e
			}
		}
		select {
		case <-grown:
		case <-time.After(time.Minute):
			require.FailNow(p.t, "no event", kind)
		}
	}
}
