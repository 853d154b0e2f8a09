package kind

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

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

// acquire takes a name for the directory, by which its owner's watchdog can find it.
func (s *standIn) acquire(name string) (release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users == 0 {
		if err := s.install(name); err != nil {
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

func (s *standIn) install(name string) error {
	docker, err := exec.LookPath("docker")
	if err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", name); err != nil {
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
