package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Values of EVE's SwState.
const (
	running = 115
	halted  = 119
)

// rebootDelay is the wait before a guest that has ended is started again.
const rebootDelay = time.Second

// A domainConfig is zedmanager's request for a virtual machine.
type domainConfig struct {
	UUIDandVersion identity
	DisplayName    string
	Activate       bool
	DiskConfigList []struct{ FileLocation string }
}

func (c domainConfig) status(state int) object {
	return object{
		"UUIDandVersion": c.UUIDandVersion, "DisplayName": c.DisplayName, "State": state, "Activated": state == running,
	}
}

// runDomains stands in for domainmgr. As there, a domain that runs takes no change until it has been deactivated.
func runDomains(ctx context.Context, b bus, statuses *publication) error {
	halts := map[string]func(){}
	return subscribe(ctx, b, "zedmanager", "DomainConfig", func(key string, c *domainConfig) error {
		if c != nil && c.Activate {
			if halts[key] == nil {
				halts[key] = boot(ctx, *c, func() { statuses.set(key, c.status(running)) })
			}
			return nil
		}
		if halt := halts[key]; halt != nil {
			halt()
			delete(halts, key)
		}
		if c == nil {
			statuses.set(key, nil)
		} else {
			statuses.set(key, c.status(halted))
		}
		return nil
	})
}

// boot keeps a guest running until halt is called, and calls up whenever it has started.
func boot(ctx context.Context, c domainConfig, up func()) (halt func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			slog.Info("guest ended", "name", c.DisplayName, "err", runGuest(ctx, c, up))
			select {
			case <-ctx.Done():
			case <-time.After(rebootDelay):
			}
		}
	}()
	return func() { cancel(); <-done }
}

func runGuest(ctx context.Context, c domainConfig, up func()) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Args = []string{"guest", "--app-name=" + c.DisplayName, "--app-version=" + c.UUIDandVersion.Version}
	for _, disk := range c.DiskConfigList {
		cmd.Args = append(cmd.Args, disk.FileLocation)
	}
	cmd.Stderr = os.Stderr
	// The pipe closes when this program dies, however it dies, so the next one meets no orphan.
	_, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if _, err := out.Read(make([]byte, 1)); err == nil {
		up()
	}
	return cmd.Wait()
}

// guest marks its disks, says so, and runs until its input ends.
func guest(args []string, in io.Reader, out io.Writer) error {
	for _, arg := range args {
		if !strings.HasPrefix(arg, "--") {
			if err := mark(arg); err != nil {
				return err
			}
		}
	}
	if _, err := fmt.Fprint(out, "\n"); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, in)
	return err
}

// mark writes random data to a blank disk, so that one which is made again can be told from the first.
func mark(disk string) error {
	data, err := os.ReadFile(disk)
	if err != nil || len(bytes.Trim(data, "\x00")) > 0 {
		return err
	}
	f, err := os.OpenFile(disk, os.O_WRONLY|os.O_SYNC, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(rand.Text())
	return errors.Join(err, f.Close())
}
