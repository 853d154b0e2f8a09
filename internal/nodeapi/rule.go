package nodeapi

import (
	"errors"
	"fmt"
	"slices"
)

// Op is a kind of disk operation.
type Op string

// The operations that a rule can match.
const (
	OpCreate   Op = "create" // a new file, socket or pipe
	OpWrite    Op = "write"
	OpTruncate Op = "truncate" // also the second half of an open with O_TRUNC
	OpAllocate Op = "allocate"
	OpFsync    Op = "fsync" // also fdatasync, msync, sync, syncfs and the end of an O_SYNC write
	OpFsyncDir Op = "fsync-dir"
	OpRename   Op = "rename"
	OpLink     Op = "link"
	OpSymlink  Op = "symlink"
	OpUnlink   Op = "unlink"
	OpMkdir    Op = "mkdir"
	OpRmdir    Op = "rmdir"
	OpSetattr  Op = "setattr" // mode, owner, times or an extended attribute
	OpOpen     Op = "open"    // a file that exists
	OpRead     Op = "read"
	OpReadDir  Op = "read-dir"
	OpClose    Op = "close"
)

// Ops lists every operation.
func Ops() []Op {
	return []Op{
		OpCreate, OpWrite, OpTruncate, OpAllocate, OpFsync, OpFsyncDir, OpRename, OpLink, OpSymlink,
		OpUnlink, OpMkdir, OpRmdir, OpSetattr, OpOpen, OpRead, OpReadDir, OpClose,
	}
}

// Changing reports whether o changes the disk, or what would survive a power cut.
func (o Op) Changing() bool {
	return o != OpOpen && o != OpRead && o != OpReadDir && o != OpClose
}

// Operation is one request of the application to a disk.
type Operation struct {
	Op Op `json:"op"`
	// Disk is the directory that the disk is mounted on.
	Disk string `json:"disk"`
	// Path is relative to Disk, whose own path is ".".
	Path string `json:"path"`
	// To is the new name in a rename or a link.
	To string `json:"to,omitempty"`
	// Offset and Size give the range of a read, write or allocate. Size is also a truncate's new length.
	Offset int64 `json:"offset,omitempty"`
	Size   int64 `json:"size,omitempty"`
}

func (o Operation) String() string {
	if o.To != "" {
		return fmt.Sprintf("%s %s to %s", o.Op, o.Path, o.To)
	}
	return fmt.Sprintf("%s %s", o.Op, o.Path)
}

// Action is what a rule does to an operation.
type Action string

// The actions of a rule.
const (
	// HoldBefore keeps the operation from taking effect until the rule is released.
	HoldBefore Action = "hold-before"
	// HoldAfter lets it take effect, and withholds the reply until the rule is released.
	HoldAfter Action = "hold-after"
	// Fail answers with the rule's Errno, and the operation has no effect.
	Fail Action = "fail"
)

// Errno is an error that a rule can inject.
type Errno string

// The errors that a rule can inject.
const (
	EIO    Errno = "EIO"
	ENOSPC Errno = "ENOSPC"
)

// Rule holds or fails disk operations. It lasts until it is released or the boot ends.
type Rule struct {
	// ID is the caller's name for the rule, unique among those in force.
	ID string `json:"id"`
	// Disk is the directory of one disk. Empty is every disk of the node.
	Disk string `json:"disk,omitempty"`
	// Ops are the operations to match. Empty is every changing one.
	Ops []Op `json:"ops,omitempty"`
	// Path is a Glob. Empty matches all. A rename or a link matches on either name.
	Path Glob `json:"path,omitempty"`
	// Nth is the first match to act on, counted from 1 since the rule was added. Zero means 1.
	Nth int `json:"nth,omitempty"`
	// Times is how many matches in a row to act on. Zero means all, until the release.
	Times  int    `json:"times,omitempty"`
	Action Action `json:"action"`
	// Errno is the error of a Fail. Empty means EIO.
	Errno Errno `json:"errno,omitempty"`
}

// Validate reports why a supervisor would refuse r, whatever its disks.
func (r Rule) Validate() error {
	for _, op := range r.Ops {
		if !slices.Contains(Ops(), op) {
			return fmt.Errorf("unknown disk operation %q: use one of %v", op, Ops())
		}
	}
	switch {
	case r.ID == "":
		return errors.New("a rule needs an id")
	case r.Nth < 0 || r.Times < 0:
		return errors.New("nth and times must not be negative")
	case r.Action != HoldBefore && r.Action != HoldAfter && r.Action != Fail:
		return fmt.Errorf("unknown action %q: use %s, %s or %s", r.Action, HoldBefore, HoldAfter, Fail)
	case r.Errno != "" && r.Action != Fail:
		return fmt.Errorf("only the action %s takes an error", Fail)
	case r.Errno != "" && r.Errno != EIO && r.Errno != ENOSPC:
		return fmt.Errorf("unknown error %q: use %s or %s", r.Errno, EIO, ENOSPC)
	case r.Path == "":
		return nil
	}
	return r.Path.Validate()
}

// RuleStatus counts what a rule has done.
type RuleStatus struct {
	// Matched counts the operations that matched, including those before the Nth.
	Matched int `json:"matched"`
	// Fired counts those that were held or failed.
	Fired int `json:"fired"`
	// Holding counts those that were still held when the status was taken.
	Holding int `json:"holding"`
}
