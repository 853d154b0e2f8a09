package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// Container is a handle on one container. Each of its calls has a deadline.
type Container struct {
	ID, Name string
	// Created is testcontainers-go's handle, whose calls have no deadline. It is nil for one that was made elsewhere.
	Created testcontainers.Container

	engine *Engine
}

// Container returns a handle on a container that was made elsewhere, such as a kind node.
func (e *Engine) Container(name string) *Container {
	return &Container{ID: name, Name: name, engine: e}
}

// Start starts the container, for the first time or again. Published ports change at each start.
func (c *Container) Start(ctx context.Context) error {
	return c.engine.call(ctx, "start "+c.Name, func(ctx context.Context) error {
		_, err := c.engine.Client.ContainerStart(ctx, c.ID, client.ContainerStartOptions{})
		return err
	})
}

// Signal sends a signal, such as "SIGTERM", to the container's first process.
func (c *Container) Signal(ctx context.Context, signal string) error {
	return c.engine.call(ctx, "send "+signal+" to "+c.Name, func(ctx context.Context) error {
		_, err := c.engine.Client.ContainerKill(ctx, c.ID, client.ContainerKillOptions{Signal: signal})
		return err
	})
}

// Kill ends the container with SIGKILL and returns once it has stopped. One that is not running is no error.
func (c *Container) Kill(ctx context.Context) error {
	if err := c.Signal(ctx, "SIGKILL"); err != nil && !errdefs.IsConflict(err) {
		return err
	}
	_, err := c.Wait(ctx)
	return err
}

// Wait returns the exit code of a container that has stopped or is about to.
func (c *Container) Wait(ctx context.Context) (code int, err error) {
	err = c.engine.call(ctx, "wait for "+c.Name+" to stop", func(ctx context.Context) error {
		wait := c.engine.Client.ContainerWait(ctx, c.ID, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
		select {
		case result := <-wait.Result:
			code = int(result.StatusCode)
			return nil
		case err := <-wait.Error:
			return err
		}
	})
	return code, err
}

// Remove removes the container and its anonymous volumes. One that is gone is no error.
func (c *Container) Remove(ctx context.Context) error {
	return c.engine.remove(ctx, Resource{Kind: KindContainer, Name: c.Name, id: c.ID})
}

// Inspect returns the engine's description of the container.
func (c *Container) Inspect(ctx context.Context) (info container.InspectResponse, err error) {
	err = c.engine.call(ctx, "inspect "+c.Name, func(ctx context.Context) error {
		result, err := c.engine.Client.ContainerInspect(ctx, c.ID, client.ContainerInspectOptions{})
		info = result.Container
		return err
	})
	return info, err
}

// Published returns the host:port at which this process reaches a published port of the running container.
// It waits for an engine that, as Docker Desktop does, fills the port in a moment after the start.
func (c *Container) Published(ctx context.Context, port uint16) (string, error) {
	for deadline := time.Now().Add(c.engine.timeout); ; {
		info, err := c.Inspect(ctx)
		if err != nil {
			return "", err
		}
		if bindings := info.NetworkSettings.Ports[tcp(port)]; len(bindings) > 0 && bindings[0].HostPort != "" {
			return net.JoinHostPort(c.engine.Host, bindings[0].HostPort), nil
		}
		if !info.State.Running || len(info.HostConfig.PortBindings[tcp(port)]) == 0 || time.Now().After(deadline) {
			return "", fmt.Errorf("%s (%s) does not publish port %d", c.Name, info.State.Status, port)
		}
		if err := pause(ctx, 20*time.Millisecond); err != nil {
			return "", err
		}
	}
}

// Logs returns the last lines of the container's output and error streams, or all of them if lines is 0.
func (c *Container) Logs(ctx context.Context, lines int) (string, error) {
	options := client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true}
	if lines > 0 {
		options.Tail = strconv.Itoa(lines)
	}
	var text strings.Builder
	err := c.engine.call(ctx, "read the log of "+c.Name, func(ctx context.Context) error {
		stream, err := c.engine.Client.ContainerLogs(ctx, c.ID, options)
		if err != nil {
			return err
		}
		_, err = stdcopy.StdCopy(&text, &text, stream)
		return errors.Join(err, stream.Close())
	})
	return text.String(), err
}

// Exec runs a command in the container and returns its output. A non-zero exit is an error that holds its error stream.
func (c *Container) Exec(ctx context.Context, command ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	docker := c.engine.Client
	err := c.engine.call(ctx, fmt.Sprintf("run %q in %s", command, c.Name), func(ctx context.Context) error {
		exec, err := docker.ExecCreate(ctx, c.ID, client.ExecCreateOptions{Cmd: command, AttachStdout: true, AttachStderr: true})
		if err != nil {
			return err
		}
		stream, err := docker.ExecAttach(ctx, exec.ID, client.ExecAttachOptions{})
		if err != nil {
			return err
		}
		defer stream.Close()
		// A hijacked connection no longer heeds its context.
		defer context.AfterFunc(ctx, stream.Close)()
		if _, err := stdcopy.StdCopy(&stdout, &stderr, stream.Reader); err != nil {
			return err
		}
		result, err := docker.ExecInspect(ctx, exec.ID, client.ExecInspectOptions{})
		if err == nil && result.ExitCode != 0 {
			return fmt.Errorf("exit code %d: %s", result.ExitCode, bytes.TrimSpace(stderr.Bytes()))
		}
		return err
	})
	return stdout.Bytes(), err
}
