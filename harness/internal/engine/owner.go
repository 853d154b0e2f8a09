package engine

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/shirou/gopsutil/v4/process"
)

const (
	// OwnerLabel is the label whose value is the owner's id. Its name carries the version of the id's format.
	OwnerLabel = "aftershock.v1.owner"
	// kindLabel holds the cluster's name on kind's nodes, which cannot be given labels of ours.
	kindLabel = "io.x-k8s.kind.cluster"
)

// An owner id is, in hexadecimal: the machine, the program's name, the process id and a random part.
// It says all that is needed to tell whether the owner lives, since a kind node has only its name.
const ownerPattern = `([0-9a-f]{6})([0-9a-f]{4})([0-9a-f]{6,8})[0-9a-f]{4}`

var (
	ownerID   = regexp.MustCompile(`^` + ownerPattern + `$`)
	ownedName = regexp.MustCompile(`^aftershock-(` + ownerPattern + `)-\d+-`)
)

func newOwner(ctx context.Context) (string, error) {
	pid := int32(os.Getpid())
	program, err := programOf(ctx, pid)
	if err != nil {
		return "", fmt.Errorf("name this process: %w", err)
	}
	var random [2]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return fmt.Sprintf("%s%s%06x%x", machine(), program, pid, random), nil
}

// ended reports whether the owner's process is known to be over. One on another machine never is.
func ended(ctx context.Context, owner string) bool {
	parts := ownerID.FindStringSubmatch(owner)
	if parts == nil || parts[1] != machine() {
		return false
	}
	number, err := strconv.ParseInt(parts[3], 16, 32)
	if err != nil {
		return false
	}
	pid := int32(number)
	if exists, err := process.PidExistsWithContext(ctx, pid); err != nil || !exists {
		return err == nil
	}
	if status, _ := (&process.Process{Pid: pid}).StatusWithContext(ctx); slices.Contains(status, process.Zombie) {
		return true
	}
	program, err := programOf(ctx, pid)
	return err == nil && program != parts[2]
}

// machine identifies the space in which this process's id has a meaning.
var machine = sync.OnceValue(func() string {
	// Either may be unavailable, and is then so for every process here.
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	sum := sha256.Sum256([]byte(host + "\x00" + namespace))
	return fmt.Sprintf("%x", sum[:3])
})

// programOf tells a process from a later one that was given the same id.
func programOf(ctx context.Context, pid int32) (string, error) {
	name, err := (&process.Process{Pid: pid}).NameWithContext(ctx)
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x", sum[:2]), err
}

// Labels returns the labels that mark a container, network or volume as this owner's.
func (e *Engine) Labels() map[string]string { return map[string]string{OwnerLabel: e.Owner} }

// Name returns a new name, "aftershock-OWNER-N-what", where what is a valid part of a container's name.
// A kind cluster or a temporary directory with such a name belongs to this owner.
func (e *Engine) Name(what string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.serial++
	return fmt.Sprintf("aftershock-%s-%d-%s", e.Owner, e.serial, what)
}

// ownerOf returns the owner of a thing with these labels, or "" if it is not ours.
func ownerOf(labels map[string]string) string {
	if owner := labels[OwnerLabel]; owner != "" {
		return owner
	}
	if match := ownedName.FindStringSubmatch(labels[kindLabel]); match != nil {
		return match[1]
	}
	// On Podman, kind's node has a volume of its own, with the node's name for a label.
	for label := range labels {
		if match := ownedName.FindStringSubmatch(label); match != nil {
			return match[1]
		}
	}
	return ""
}
