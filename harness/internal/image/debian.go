package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// debianOptions choose what is in the node's root.
var debianOptions = []string{
	"--variant=essential",
	"--include=mount,iptables,containerd,runc,containernetworking-plugins,iproute2,procps",
	"--dpkgopt=path-exclude=/usr/share/man/*",
	"--dpkgopt=path-exclude=/usr/share/locale/*",
}

// debianSuite is the release for hosts that are not Debian themselves. A Debian host uses its own.
const debianSuite = "bookworm"

// forgetMirrors keeps the host's mirrors and proxies, and any password in them, out of the image.
const forgetMirrors = `--customize-hook=: > "$1/etc/apt/apt.conf.d/99mmdebstrap"; : > "$1/etc/apt/sources.list"`

const debianKeyring = "/usr/share/keyrings/debian-archive-keyring.gpg"

func (s *Store) debianKey() string { return key(s.arch, debianSuite, strings.Join(debianOptions, " ")) }

// debianRoot returns the path of a tar file of a small Debian system with containerd.
func (s *Store) debianRoot(ctx context.Context) (string, error) {
	return s.cached(ctx, "debian", s.debianKey(), func(_, out string) error {
		if runtime.GOOS != "linux" || runtime.GOARCH != s.arch {
			return fmt.Errorf("the node can be built only on linux/%s, the engine's platform: build it there, "+
				"move it with docker save and docker load, and name it in %s", s.arch, envNodeImage)
		}
		if err := s.installDebianTools(ctx); err != nil {
			return err
		}
		suite, sources, err := s.debianSources(ctx)
		if err != nil {
			return err
		}
		// mmdebstrap ignores the host's apt configuration, some of which is the way to the host's mirrors.
		settings, err := output(ctx, command(ctx, "apt-config", "dump", "--no-empty",
			"Acquire::Check-Valid-Until", "Acquire::Check-Date", "Acquire::http::Proxy", "Acquire::https::Proxy"))
		if err != nil {
			return err
		}
		args := append([]string{"--format=tar", forgetMirrors}, debianOptions...)
		for setting := range strings.Lines(settings) {
			args = append(args, "--aptopt="+strings.TrimSpace(setting))
		}
		cmd := command(ctx, "mmdebstrap", append(args, suite, out)...)
		// After an interrupt it finishes its present step and unmounts; killing it would leave its mounts on the host.
		cmd.WaitDelay = 0
		if sources != "" {
			cmd.Args = append(cmd.Args, "-")
			cmd.Stdin = strings.NewReader(sources)
		}
		defer s.announce("installing Debian " + suite + " for the node")()
		_, err = output(ctx, cmd)
		return err
	})
}

// installDebianTools installs what the host lacks if that needs no password, and otherwise names it.
func (s *Store) installDebianTools(ctx context.Context) error {
	var missing []string
	if _, err := exec.LookPath("mmdebstrap"); err != nil {
		missing = append(missing, "mmdebstrap")
	}
	if _, err := os.Stat(debianKeyring); err != nil {
		missing = append(missing, "debian-archive-keyring")
	}
	if _, err := exec.LookPath("newuidmap"); err != nil && os.Geteuid() != 0 {
		missing = append(missing, "uidmap")
	}
	if len(missing) == 0 {
		return nil
	}
	list := strings.Join(missing, " ")
	defer s.announce("installing " + list + " with apt-get")()
	// One dead third-party source fails the update but need not fail the installation.
	updateErr := aptGet(ctx, "update")
	if err := aptGet(ctx, append([]string{"install", "--yes", "--no-install-recommends"}, missing...)...); err != nil {
		return fmt.Errorf("the node needs Debian's tools: run \"sudo apt-get install %s\", or name a ready image in %s: %w",
			list, envNodeImage, errors.Join(updateErr, err))
	}
	return nil
}

func aptGet(ctx context.Context, args ...string) error {
	args = append([]string{"env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=120"}, args...)
	if os.Geteuid() != 0 {
		args = append([]string{"sudo", "--non-interactive"}, args...)
	}
	_, err := output(ctx, command(ctx, args[0], args[1:]...))
	return err
}

// debianSources returns the host's sources of Debian's own packages, leaving out third parties, so that the build goes
// where the host goes. With none, as on Ubuntu, mmdebstrap uses its default mirror.
func (s *Store) debianSources(ctx context.Context) (suite, sources string, err error) {
	list := func() (string, error) {
		return output(ctx, command(ctx, "apt-get", "indextargets", "--format",
			"$(ORIGIN)\t$(COMPONENT)\t$(CODENAME)\t$(REPO_URI)\t$(RELEASE)", "Identifier: Packages"))
	}
	targets, err := list()
	if err == nil && strings.TrimSpace(targets) == "" {
		// Apt knows a source's origin only from its index, which machine images often come without.
		if err := aptGet(ctx, "update"); err != nil {
			s.say("could not update apt's lists: %v", err)
		}
		targets, err = list()
	}
	suite, sources = pickDebian(targets)
	return suite, sources, err
}

// pickDebian keeps the main component of the first Debian release among apt's index targets, with its updates.
func pickDebian(targets string) (suite, sources string) {
	for line := range strings.Lines(targets) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 5 || fields[0] != "Debian" || fields[1] != "main" {
			continue
		}
		release, _, _ := strings.Cut(fields[2], "-")
		if suite == "" {
			suite = release
		}
		source := fmt.Sprintf("deb %s %s main\n", fields[3], fields[4])
		if release == suite && !strings.Contains(sources, source) {
			sources += source
		}
	}
	if suite == "" {
		return debianSuite, ""
	}
	return suite, sources
}
