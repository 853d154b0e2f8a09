package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness/internal/pki"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/suite"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// tailLines is how much of a log an error shows.
const tailLines = 10

// probeTimeout keeps one probe that is never answered from using up the whole wait.
const probeTimeout = 10 * time.Second

// The places of the proxy, of the node, and of nothing on a node's network.
const proxyHost, nodeHost, noHost = 0, 1, 12

// A node implements suite.Node.
type node struct {
	world      *World
	name, role string
	spec       target.Role
	sandbox    *sandbox
	client     pki.Pair
	clock      nodeClock
	// routes are those from and to the node.
	routes []*route

	// lifecycle is held while the program or the container stops or starts, and
	// while a rule is put on its disk. It guards the fields down to mu.
	lifecycle  sync.Mutex
	supervisor *nodeapi.Client
	values     map[string]string
	pauses     []pause
	mounts     []*mount
	tracing    bool
	retired    bool
	// outage is the power cut after which it stays down.
	outage *fault

	mu sync.Mutex
	// boot is nil while the container is down.
	boot            *boot
	running, paused bool
	wasReady        bool
	startedAt       time.Time
	// lives rises before each start, since a link can report the program's first request before the supervisor reports its start.
	lives   int
	backoff time.Duration
	tail    []string
	// survivors are the files that the program wrote outside its disks before a power cut.
	survivors []string
	clients   map[string]*http.Client
	mapped    map[string]*net.TCPAddr
	// lent is set once a suite has had the container, to which it may have done anything.
	lent bool
}

func (n *node) proxyAddr() netip.Addr { return n.sandbox.network.Addr(proxyHost) }
func (n *node) addr() netip.Addr      { return n.sandbox.network.Addr(nodeHost) }

func (n *node) address(port int) string {
	return net.JoinHostPort(n.addr().String(), strconv.Itoa(port))
}

func (n *node) Name() string    { return n.name }
func (n *node) Disks() []string { return slices.Clone(n.spec.Disks) }

func (n *node) Running() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.running && !n.paused
}

func (n *node) currentBoot() *boot {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.boot
}

// up fails for a node that is down, in plainer words than a dial would.
func (n *node) up() error {
	if n.currentBoot() == nil {
		return fmt.Errorf("%s is down", n.name)
	}
	return nil
}

func (n *node) Dial(ctx context.Context, port string) (net.Conn, error) {
	number, ok := n.spec.Ports[port]
	if !ok {
		return nil, fmt.Errorf("%s has no port named %q", n.name, port)
	}
	if err := n.up(); err != nil {
		return nil, err
	}
	return n.world.proxy.client.Dial(ctx, n.address(number))
}

func (n *node) Client(port string) *http.Client {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.clients[port] == nil {
		if n.clients == nil {
			n.clients = map[string]*http.Client{}
		}
		dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return n.Dial(ctx, port) }
		n.clients[port] = &http.Client{Transport: &http.Transport{DialContext: dial, MaxIdleConnsPerHost: 8}}
	}
	return n.clients[port]
}

// closeClients drops idle connections, which a program that has ended can no longer answer on.
func (n *node) closeClients() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.clients {
		c.CloseIdleConnections()
	}
}

func (n *node) Processes(ctx context.Context) ([]suite.Process, error) {
	if err := n.up(); err != nil {
		return nil, err
	}
	listed, err := n.supervisor.Processes(ctx)
	var processes []suite.Process
	for _, p := range listed {
		processes = append(processes, suite.Process{PID: p.PID, Parent: p.Parent, Args: p.Argv, Busy: p.Busy})
	}
	return processes, err
}

func (n *node) Kill(ctx context.Context, pid int) error {
	if err := n.up(); err != nil {
		return err
	}
	return n.supervisor.KillOne(ctx, pid)
}

func (n *node) Files(ctx context.Context, dir string) ([]suite.File, error) {
	if err := n.up(); err != nil {
		return nil, err
	}
	listed, err := n.supervisor.ListFiles(ctx, dir)
	var files []suite.File
	for _, f := range listed {
		files = append(files, suite.File{Path: f.Path, Dir: f.Mode.IsDir(), Size: f.Size})
	}
	return files, err
}

func (n *node) ReadFile(ctx context.Context, path string) ([]byte, error) {
	if err := n.up(); err != nil {
		return nil, err
	}
	return n.supervisor.ReadFile(ctx, path)
}

// readyWithin is how long the target lets the node take to start.
func (n *node) readyWithin() time.Duration {
	if n.spec.Ready == nil {
		return patience
	}
	return cmp.Or(n.spec.Ready.Within, patience)
}

func (n *node) awaitReady(ctx context.Context) error {
	if n.isDown() {
		return fmt.Errorf("%w for %s to become ready: it has no power; put a start before this step", suite.ErrUnmet, n.name)
	}
	return n.awaitUp(ctx, n.world.waits.bound(n.readyWithin()), 0)
}

// awaitUp waits until the program passes its probe, and has by then run for some time.
func (n *node) awaitUp(ctx context.Context, within, uptime time.Duration) error {
	err := await(ctx, n.name+" to become ready", within, pollInterval, func(ctx context.Context) (string, bool) {
		n.mu.Lock()
		young := time.Since(n.startedAt) < uptime
		n.mu.Unlock()
		if young {
			return "its program keeps exiting", false
		}
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		err := n.probe(ctx)
		return fmt.Sprint(err), err == nil
	})
	if err != nil {
		return fmt.Errorf("%w%s", err, n.lastWords())
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.wasReady = true
	return nil
}

func (n *node) probe(ctx context.Context) error {
	ready := n.spec.Ready
	switch {
	case !n.Running():
		return errors.New("its program is not running")
	case ready == nil:
		return nil
	case ready.Path == "":
		conn, err := n.Dial(ctx, ready.Port)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+n.name+ready.Path, nil)
	if err != nil {
		return err
	}
	reply, err := n.Client(ready.Port).Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s answered %s", ready.Path, reply.Status)
	}
	return nil
}

// lastWords is the end of the node's log, to follow an error's message.
func (n *node) lastWords() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.tail) == 0 {
		return "\nit printed nothing"
	}
	return "\nthe last lines of its log:\n  " + strings.Join(n.tail, "\n  ")
}
