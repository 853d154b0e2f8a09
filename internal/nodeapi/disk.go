package nodeapi

import (
	"errors"
	"fmt"
	"io/fs"
	"time"
)

// File describes a file, directory or link.
type File struct {
	// Path is relative to the directory that was listed.
	Path    string      `json:"path"`
	Mode    fs.FileMode `json:"mode"`
	Size    int64       `json:"size"`
	ModTime time.Time   `json:"modTime"`
	UID     uint32      `json:"uid"`
	GID     uint32      `json:"gid"`
}

// TamperAction is a way of damaging files behind the application's back.
type TamperAction string

// The ways of damaging files.
const (
	// Remove deletes files, and directories with all that they hold.
	Remove TamperAction = "remove"
	// Truncate shortens regular files.
	Truncate TamperAction = "truncate"
	// Age moves back the times of regular files.
	Age TamperAction = "age"
)

// Tamper damages the files that match a pattern. No rule sees it, and it survives a power cut.
type Tamper struct {
	// Disk is the directory of one disk. Empty is every disk of the node.
	Disk   string       `json:"disk,omitempty"`
	Path   Glob         `json:"path"`
	Action TamperAction `json:"action"`
	// Size is the length that Truncate leaves; a file that is no longer is not
	// touched. A negative size takes that many bytes off the end.
	Size int64 `json:"size,omitempty"`
	// By is how much older Age makes a file.
	By time.Duration `json:"by,omitempty"`
}

// Validate reports why a supervisor would refuse t, whatever its disks.
func (t Tamper) Validate() error {
	switch {
	case t.Action != Remove && t.Action != Truncate && t.Action != Age:
		return fmt.Errorf("unknown action %q: use %s, %s or %s", t.Action, Remove, Truncate, Age)
	case t.Action == Age && t.By <= 0:
		return errors.New("ageing needs a positive duration")
	}
	return t.Path.Validate()
}

// DiskPath names a file on a disk.
type DiskPath struct {
	// Disk is the directory that the disk is mounted on.
	Disk string `json:"disk"`
	// Path is relative to Disk.
	Path string `json:"path"`
}

// Keep says what survives a power cut besides what was synced.
type Keep string

// What a power cut can keep.
const (
	// KeepNothing keeps only what was synced.
	KeepNothing Keep = "nothing"
	// KeepNames also keeps creations, renames, removals, truncations and attributes, but no unsynced data.
	KeepNames Keep = "names"
	// KeepTorn keeps everything up to some point within a disk's last unsynced write.
	KeepTorn Keep = "torn"
)

// Validate reports an unknown value.
func (k Keep) Validate() error {
	if k != KeepNothing && k != KeepNames && k != KeepTorn {
		return fmt.Errorf("unknown keep %q: use %s, %s or %s", k, KeepNothing, KeepNames, KeepTorn)
	}
	return nil
}

// PowerCutRequest is the body of a PowerCut call.
type PowerCutRequest struct {
	Keep Keep   `json:"keep"`
	Seed uint64 `json:"seed"`
}

// PowerCut is the outcome of a power cut.
type PowerCut struct {
	// Exit is nil when the application was not running.
	Exit *Exit  `json:"exit,omitempty"`
	Lost []Loss `json:"lost,omitempty"`
	// Survived and Erased are the files outside the disks that the application changed in this
	// boot: those that the cut cannot reach, and those in /run and /tmp, which end with the boot.
	Survived []string `json:"survived,omitempty"`
	Erased   []string `json:"erased,omitempty"`
	// Spared is set if unsynced changes were kept because calls of sync cannot be seen. It says why they cannot.
	Spared string `json:"spared,omitempty"`
}

// Loss is one change that a power cut undid.
type Loss struct {
	// Operation is a change to a directory, or stands for all of one file's unsynced
	// changes: a write whose Size counts the bytes written, else a truncate, else a setattr.
	Operation
	// Kept counts the bytes of a torn write that survived.
	Kept int64 `json:"kept,omitempty"`
}

func (l Loss) String() string {
	switch {
	case l.Kept > 0:
		return fmt.Sprintf("%s (%d of %d bytes kept)", l.Operation, l.Kept, l.Size)
	case l.Op == OpWrite:
		return fmt.Sprintf("%s (%d bytes)", l.Operation, l.Size)
	}
	return l.Operation.String()
}
