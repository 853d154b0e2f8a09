package suite

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/testcontainers/testcontainers-go"
	"k8s.io/client-go/rest"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// ErrUnmet is wrapped by the error of a wait that ran out. When a step returns
// it, the run is still healed and audited.
var ErrUnmet = errors.New("waited in vain")

// A World is one running instance of a suite, as its driver sees it. It is safe
// for concurrent use. Only the harness implements it, and may add methods.
type World interface {
	// Nodes returns the nodes of a role, or all of them for "*".
	Nodes(role string) []Node
	// Cluster returns an administrator's configuration, on a route that no link's
	// fault touches. It is nil for a suite without a cluster.
	Cluster() *rest.Config
	// Timing and Setting return the target's values, or else the reference's.
	Timing(name string) time.Duration
	Setting(name string) string
	// Checks is false of an invariant that the target cannot support. A driver waits for nothing that only it needs.
	Checks(invariant string) bool
	// Invariants returns those of the target file.
	Invariants() []history.Invariant

	// Record adds to the history, at the present time.
	Record(lane string, r history.Record) history.Event
	// Now reads the history's clock, for a record that must say when a call began.
	Now() time.Duration
	// InForce returns the faults that have been injected and have not healed.
	InForce() []history.Span
	// History returns a copy of the history so far. Decoding it takes time in
	// proportion to its length, so poll InForce or the driver's own state instead.
	History() *history.History

	// Do carries out a built-in step, as an audit may need to.
	Do(context.Context, step.Step) error
	// Skip lets time pass at once for all nodes, as skip-time does, but as no fault and not for the API server. It reports false
	// if the driver must sit the time out instead: without Suite.SkipsWaits, on kind, or for a program that would not follow.
	Skip(ctx context.Context, by time.Duration) bool
	// Go runs an observer. Its context ends after the audit, and it is waited for.
	// An error before then makes the run inconclusive.
	Go(observe func(context.Context) error)
	// Await calls look, at once and then every 25 to 100 ms, until it reports true. After
	// the given time it returns an error that wraps ErrUnmet and shows what was
	// wanted beside the last thing seen. The context given to look ends then too.
	Await(ctx context.Context, want string, within time.Duration, look func(context.Context) (seen string, ok bool)) error
}

// A Node is one container, reached by a route that no link's fault touches.
// Calls fail promptly while it is down. Only the harness implements it, and may add methods.
type Node interface {
	Name() string
	// Running reports whether its program has been started, and has not since
	// ended or been paused.
	Running() bool
	// Dial connects to one of the role's ports.
	Dial(ctx context.Context, port string) (net.Conn, error)
	// Client returns an HTTP client, with no timeout, that sends every request to
	// one of the role's ports, whatever host its URL names.
	Client(port string) *http.Client
	// Processes lists the program and its descendants.
	Processes(context.Context) ([]Process, error)
	// Kill sends SIGKILL to one of those. It is not recorded as a fault.
	Kill(ctx context.Context, pid int) error
	// Files lists everything under an absolute directory, as the program sees it.
	// Like ReadFile it is never caught by a disk fault, and gives an error that
	// is fs.ErrNotExist for what is missing.
	Files(ctx context.Context, dir string) ([]File, error)
	ReadFile(ctx context.Context, path string) ([]byte, error)
	// Disks returns the directories that the target put on faulty disks.
	Disks() []string
	// Container is for code that is written for testcontainers-go. Its Endpoint and MappedPort lead from loopback to
	// the role's ports as Dial does, and stay the same until the run ends. Inspect shows none of them, so tell a wait
	// strategy its port. The program's lines are in the history and not in Logs, which are the supervisor's.
	// Copying goes beneath a disk: use ReadFile. Stopping it makes the run inconclusive.
	Container() testcontainers.Container
}

// A Process runs in a node.
type Process struct {
	PID, Parent int
	Args        []string
	// Busy is set unless all its threads sleep. One that waits for a processor is busy too.
	Busy bool
}

// A File is an entry under a directory of a node.
type File struct {
	// Path is relative to the directory that was listed.
	Path string
	Dir  bool
	Size int64
}
