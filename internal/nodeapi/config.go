// Package nodeapi is the protocol between the harness and the supervisor that
// runs as the first process of every node: its types, and a client.
package nodeapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
)

// The variables that configure a supervisor. The application inherits none of them.
const (
	EnvToken = "AFTERSHOCK_SUPERVISOR_TOKEN"
	EnvPort  = "AFTERSHOCK_SUPERVISOR_PORT"
	EnvDisks = "AFTERSHOCK_SUPERVISOR_DISKS"
	EnvBare  = "AFTERSHOCK_SUPERVISOR_BARE"
	EnvEcho  = "AFTERSHOCK_SUPERVISOR_ECHO"
	EnvOnce  = "AFTERSHOCK_SUPERVISOR_ONCE"
)

// DefaultPort lies above Linux's ephemeral range, where few applications listen.
const DefaultPort = 61987

// The supervisor's image holds only Program, in a directory that nodes share as a volume.
const (
	ProgramDir = "/.aftershock"
	Program    = ProgramDir + "/supervisor"
)

// AnchorArg makes the supervisor do nothing but keep its container, and so its network and its volume, alive.
const AnchorArg = "anchor"

// RouteArg, followed by an address, makes the supervisor point the default route there and exit. It takes NET_ADMIN.
const RouteArg = "route"

// Placed is a file for the supervisor to write. It belongs to root, and anyone can read it.
type Placed struct {
	// Path is absolute. Missing parents are created.
	Path string
	Data []byte
}

// Config is what a supervisor must know before it can serve.
type Config struct {
	// Token must accompany every request.
	Token string
	// Port is the TCP port to serve on, on every address of the node.
	Port int
	// Disks are the absolute directories to mount a disk over. With any, the
	// container needs /dev/fuse. It needs SYS_ADMIN unless it is bare.
	Disks []string
	// Bare makes a supervisor that mounts nothing: it only runs a program, and can move its clock.
	Bare bool
	// Echo copies the application's output to the container's, which the engine keeps until it is removed.
	Echo bool
	// Once spares a container that will not be renewed the listing of its files.
	Once bool
}

// Env returns the container's environment variables that convey c.
func (c Config) Env() map[string]string {
	disks, _ := json.Marshal(c.Disks) // Strings always encode.
	return map[string]string{
		EnvToken: c.Token, EnvPort: strconv.Itoa(c.Port), EnvDisks: string(disks),
		EnvBare: strconv.FormatBool(c.Bare), EnvEcho: strconv.FormatBool(c.Echo), EnvOnce: strconv.FormatBool(c.Once),
	}
}

// ParseConfig reads and validates what Env wrote.
func ParseConfig(getenv func(string) string) (Config, error) {
	c := Config{
		Token: getenv(EnvToken), Bare: getenv(EnvBare) == "true", Echo: getenv(EnvEcho) == "true", Once: getenv(EnvOnce) == "true",
	}
	var err error
	if c.Port, err = strconv.Atoi(getenv(EnvPort)); err != nil {
		return Config{}, fmt.Errorf("%s must be a port number: %w", EnvPort, err)
	}
	if disks := getenv(EnvDisks); disks != "" {
		if err := json.Unmarshal([]byte(disks), &c.Disks); err != nil {
			return Config{}, fmt.Errorf("%s must be a JSON list of directories: %w", EnvDisks, err)
		}
	}
	return c, c.Validate()
}

// Validate reports why a supervisor would refuse c.
func (c Config) Validate() error {
	if c.Token == "" {
		return errors.New("the supervisor needs a token in " + EnvToken)
	}
	if c.Port < 1 || c.Port > 65535 {
		return fmt.Errorf("port %d is not between 1 and 65535", c.Port)
	}
	return ValidateDisks(c.Disks)
}

// ValidateDisks reports directories that cannot be the disks of one node.
func ValidateDisks(dirs []string) error {
	for i, dir := range dirs {
		if !path.IsAbs(dir) || path.Clean(dir) != dir || dir == "/" {
			return fmt.Errorf("disk %q must be a clean absolute path below /, such as /var/lib/app", dir)
		}
		if dir == "/etc" || dir == "/proc" || dir == "/dev" {
			return fmt.Errorf("disk %q would cover files that the supervisor needs: declare the application's own directory", dir)
		}
		for _, other := range dirs[:i] {
			if strings.HasPrefix(dir+"/", other+"/") || strings.HasPrefix(other, dir+"/") {
				return fmt.Errorf("disks %q and %q overlap: declare only the outer one", other, dir)
			}
		}
	}
	return nil
}
