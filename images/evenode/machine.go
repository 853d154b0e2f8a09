package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// agents are the parts of EVE that run as they are. The others wait for the first one's global config.
var agents = []string{"zedagent", "nodeagent", "baseosmgr", "volumemgr", "zedmanager"}

// deviceID is the UUID that onboarding would have given the device.
const deviceID = "6f0c1d52-7a3e-4b8f-9c21-0e5d4a7b3c19"

// A machine is what EVE's boot scripts would leave for its agents.
type machine struct {
	root, zedbox       string
	address, version   string
	bootID, bootReason string
}

func (m machine) path(name string) string { return filepath.Join(m.root, name) }

// check comes before any change, so that a start outside such an image does no harm.
func (m machine) check() error {
	for _, program := range []string{m.zedbox, "containerd", "/usr/bin/qemu-img"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%w; evenode needs an image with EVE's zedbox, containerd and qemu-img", err)
		}
	}
	return nil
}

// prepare forgets what the last start left in /run, which in a container outlasts a reboot.
func (m machine) prepare() error {
	lastBoot, _ := os.ReadFile(m.path("run/eve.integrity_token")) // There is none at the first.
	for _, name := range slices.Concat(agents, []string{"zedbox", "global", "containerd-user", "evenode"}) {
		if err := errors.Join(os.RemoveAll(m.path("run/"+name)), os.RemoveAll(m.path("run/"+name+".pid"))); err != nil {
			return err
		}
	}
	// The agents wait for some of these, and die without others.
	for _, dir := range []string{
		"run/watchdog/file", "run/watchdog/pid", "run/zedclient/MetricsMap", "persist/log", "persist/agentdebug/zedbox",
	} {
		if err := os.MkdirAll(m.path(dir), 0o700); err != nil {
			return err
		}
	}
	files := map[string]string{
		"run/eve-release":         m.version,
		"run/os-release":          "VERSION_ID=" + m.version + "\n",
		"run/eve-hv-type":         "kvm",
		"run/eve.persist_type":    "ext4",
		"run/eve.integrity_token": m.bootID,
		"run/evenode/containerd.toml": `version = 2
root = "/run/containerd-user/root"
state = "/run/containerd-user/state"
disabled_plugins = ["io.containerd.grpc.v1.cri"]
grpc.address = "/run/containerd-user/containerd.sock"
`,
		"persist/status/zedclient/OnboardingStatus/global.json": `{"DeviceUUID":"` + deviceID + `"}`,
	}
	if m.bootReason == "watchdog" && string(lastBoot) != m.bootID {
		files["persist/boot-reason"] = "BootReasonWatchdogHung"
	}
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(m.path(name)), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(m.path(name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return os.Symlink(self, m.path("run/evenode/zboot"))
}

// startAgents starts zedbox, and has it start each agent by calling it under the agent's name.
func (m machine) startAgents(ctx context.Context, g *errgroup.Group, b bus) error {
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env = append(os.Environ(), "PATH="+m.path("run/evenode")+":"+os.Getenv("PATH"))
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return cmd
	}
	containerd := command("containerd", "--log-level=error", "--config", m.path("run/evenode/containerd.toml"))
	for _, cmd := range []*exec.Cmd{containerd, command(m.zedbox)} {
		g.Go(func() error { return errors.Join(fmt.Errorf("%w: %s", errDied, cmd.Path), cmd.Run()) })
	}
	// An agent that finds a socket missing waits 10 s to try again.
	publisher, topic := "zedbox", "ServiceInitStatus"
	for _, agent := range agents {
		conn, err := b.dial(ctx, publisher, topic)
		if err != nil {
			return err
		}
		_ = conn.Close()
		cmd := command(m.zedbox)
		cmd.Args[0] = agent
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("starting %s: %w", agent, err)
		}
		publisher, topic = "zedagent", "ConfigItemValueMap"
	}
	return nil
}

// zboot tells of a device that runs from its first partition and has nothing in the second. It changes neither.
func zboot(args []string, out io.Writer) error {
	call := strings.Join(args, " ")
	answer, ok := map[string]string{
		"curpart":        "IMGA",
		"partstate IMGA": "active", "partdev IMGA": "/dev/imga",
		"partstate IMGB": "unused", "partdev IMGB": "/dev/imgb",
	}[call]
	if !ok {
		return fmt.Errorf("zboot %s: a container has no partitions", call)
	}
	_, err := fmt.Fprintln(out, answer)
	return err
}
