package kind

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/moby/moby/api/types/container"

	"github.com/aftershock/aftershock/harness/internal/engine"
)

// refusesPrivileged reports whether the engine can run ref, but not as a privileged container.
func refusesPrivileged(ctx context.Context, e *engine.Engine, ref string) (bool, error) {
	probe := func(privileged bool) error {
		c, err := e.Start(ctx, engine.Spec{
			Name: "probe", Image: ref, Entrypoint: []string{"true"},
			HostConfig: func(h *container.HostConfig) { h.Privileged = privileged },
		})
		if err != nil {
			return err
		}
		return c.Remove(ctx)
	}
	if probe(true) == nil {
		return false, nil
	}
	// Engines word a refusal in many ways, so it is told from other failures by asking for less.
	if err := probe(false); err != nil {
		return false, fmt.Errorf("the image does not run as a node: %w", err)
	}
	return true, nil
}

//go:embed docker.sh
var standInScript []byte

const envRealDocker = "AFTERSHOCK_REAL_DOCKER"

// standIn puts docker.sh first on this process's PATH while any cluster that needs it is being created.
// kind runs whichever docker it finds there, and has no setting for a node's privileges.
type standIn struct {
	mu    sync.Mutex
	users int
	dir   string
}

var dockerStandIn standIn

func (s *standIn) acquire() (release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users == 0 {
		if err := s.install(); err != nil {
			s.remove()
			return nil, fmt.Errorf("the engine refuses privileged containers, and the stand-in for docker failed: %w", err)
		}
	}
	s.users++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.users--; s.users == 0 {
			s.remove()
		}
	}, nil
}

func (s *standIn) install() error {
	docker, err := exec.LookPath("docker")
	if err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "aftershock-docker-"); err != nil {
		return err
	}
	// A fork elsewhere in this process would inherit the open file, and running it would then fail as "text file busy".
	syscall.ForkLock.RLock()
	err = os.WriteFile(filepath.Join(s.dir, "docker"), standInScript, 0o700)
	syscall.ForkLock.RUnlock()
	return errors.Join(err, os.Setenv(envRealDocker, docker), os.Setenv("PATH", s.pathEntry()+os.Getenv("PATH")))
}

func (s *standIn) remove() {
	if s.dir == "" {
		return
	}
	// A failure leaves at worst a script that passes commands through.
	_ = os.Setenv("PATH", strings.Replace(os.Getenv("PATH"), s.pathEntry(), "", 1))
	_ = os.RemoveAll(s.dir)
	s.dir = ""
}

func (s *standIn) pathEntry() string { return s.dir + string(os.PathListSeparator) }
