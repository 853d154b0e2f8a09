// Package engine is the harness's one way to the Docker engine. Whatever it creates carries the id of
// its owner, so that it can be removed however the owner ends.
package engine

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moby/moby/client"
)

// Timeout bounds each call to the engine. It is generous because a starved engine is slow, not broken.
const Timeout = 45 * time.Second

// Platform is what the engine's containers run on, in the terms of GOOS and GOARCH.
type Platform struct{ OS, Arch string }

// String returns the platform in the form "linux/amd64".
func (p Platform) String() string { return p.OS + "/" + p.Arch }

// Engine is a connection to Docker and the owner of what is made through it. It is safe for concurrent use.
type Engine struct {
	// Client serves the calls that have no method here. The caller gives each a deadline.
	Client *client.Client
	// Platform and Cores are the engine's, which need not be the host's.
	Platform Platform
	Cores    int
	// Podman is set if that is what serves Docker's API.
	Podman bool
	// Host is the name or address at which published ports are reached.
	Host string
	// Owner is the id in the labels and names of all that this Engine creates.
	Owner string

	local    bool
	timeout  time.Duration
	watchdog *watchdog
	// silent is set from a call that got no answer until the engine answers again.
	silent atomic.Bool
	// unsure is set for good once a creation got no answer, for the engine may yet carry it out.
	unsure atomic.Bool

	mu       sync.Mutex
	serial   int
	creating int
	closed   bool
	kept     bool
}

// Connect finds the engine, by DOCKER_HOST, by Docker's context or else as testcontainers-go does, and returns it
// with a new owner id. Close it when done: if the process ends first, a watchdog removes what the owner made.
func Connect(ctx context.Context) (*Engine, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	docker, err := dial(ctx)
	e := &Engine{Client: docker, timeout: Timeout}
	if err == nil {
		err = e.describe(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the Docker engine (start it, or point DOCKER_HOST at it): %w", err)
	}
	e.Host, e.local = publishedHost(docker.DaemonHost(), os.Getenv("TESTCONTAINERS_HOST_OVERRIDE"))
	if e.Owner, err = newOwner(ctx); err != nil {
		return nil, err
	}
	if e.watchdog, err = startWatchdog(e.Owner, docker.DaemonHost()); err != nil {
		return nil, fmt.Errorf("start the clean-up watchdog: %w", err)
	}
	return e, nil
}

// describe asks the engine what it is, and what it runs on.
func (e *Engine) describe(ctx context.Context) error {
	version, err := e.Client.ServerVersion(ctx, client.ServerVersionOptions{})
	if err != nil {
		return err
	}
	info, err := e.Client.Info(ctx, client.InfoOptions{})
	e.Platform, e.Cores = Platform{version.Os, version.Arch}, max(info.Info.NCPU, 1)
	for _, component := range version.Components {
		e.Podman = e.Podman || component.Name == "Podman Engine"
	}
	return err
}

// publishedHost says where the published ports of the engine at endpoint are, and whether that is loopback.
func publishedHost(endpoint, override string) (host string, local bool) {
	host = override
	if u, err := url.Parse(endpoint); host == "" && err == nil && u.Scheme != "unix" && u.Scheme != "npipe" {
		host = u.Hostname()
	}
	if addr, _ := netip.ParseAddr(host); host == "" || host == "localhost" || addr.IsLoopback() {
		return "127.0.0.1", true
	}
	return host, false
}

// Command names the engine's command line, which kind runs.
func (e *Engine) Command() string {
	if e.Podman {
		return "podman"
	}
	return "docker"
}

// Local reports whether the engine is on this machine, so that ports are published on loopback only.
func (e *Engine) Local() bool { return e.local }

// Creating announces work that makes containers past this package, as kind does. Until done is
// called, Close does not take an empty engine for a clean one. It fails once the Engine is closed.
func (e *Engine) Creating() (done func(), err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, errors.New("the connection to the engine is closed")
	}
	e.creating++
	return sync.OnceFunc(func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.creating--
	}), nil
}

// Keep leaves all that this owner made in place, at Close and after the process ends, until Clean.
func (e *Engine) Keep() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.kept = true
	e.watchdog.disarm()
}

// Close removes every container, network and volume of this owner, unless Keep was called.
// It does its work even when ctx is already cancelled. What it fails to remove is left to the watchdog.
func (e *Engine) Close(ctx context.Context) error {
	e.mu.Lock()
	skip := e.closed || e.kept
	e.closed = true
	e.mu.Unlock()
	if skip {
		return e.Client.Close()
	}
	err := e.call(context.WithoutCancel(ctx), "clean up", e.drain)
	if err == nil && !e.unsure.Load() {
		e.watchdog.disarm()
	} else {
		e.watchdog.release()
	}
	return errors.Join(err, e.Client.Close())
}

// drain sweeps until a sweep has begun with no creation under way.
func (e *Engine) drain(ctx context.Context) error {
	for {
		e.mu.Lock()
		idle := e.creating == 0
		e.mu.Unlock()
		if err := e.sweep(ctx); idle {
			return err
		}
		if err := pause(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}
