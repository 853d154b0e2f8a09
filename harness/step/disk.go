package step

import "time"

// A DiskMatch picks operations on a node's disks.
type DiskMatch struct {
	Op   string `yaml:"op,omitempty" enum:"create,open,read,write,truncate,allocate,fsync,fsync-dir,rename,link,symlink,unlink,mkdir,rmdir,setattr,read-dir,close" doc:"The operation; any that changes the disk if left out."`
	Path string `yaml:"path,omitempty" doc:"A glob relative to the disk, in which ** crosses directories; any path if left out."`
	Nth  int    `yaml:"nth,omitempty" doc:"Which match to catch, counting from 1 and from this step."`
}

// HoldDisk holds a disk operation until it is released.
type HoldDisk struct {
	Name      string `yaml:"name" names:"trap" doc:"A name for await-hit and release to use."`
	Node      string `yaml:"node" refers:"node" doc:"The node."`
	DiskMatch `yaml:",inline"`
	When      string `yaml:"when,omitempty" enum:"before,after" doc:"Before it takes effect (the default), or after, with only its return held."`
}

// FailDisk fails a disk operation.
type FailDisk struct {
	Name      string `yaml:"name,omitempty" names:"trap" doc:"A name for await-hit and release to use."`
	Node      string `yaml:"node" refers:"node" doc:"The node."`
	DiskMatch `yaml:",inline"`
	Error     string `yaml:"error,omitempty" enum:"EIO,ENOSPC" doc:"The error; EIO if left out."`
	Times     int    `yaml:"times,omitempty" doc:"How many matches in a row fail; one if left out."`
}

// FillDisk leaves no room on a node's disks until they are freed.
type FillDisk struct {
	Node string `yaml:"node" refers:"node" doc:"The node."`
	Name string `yaml:"name,omitempty" names:"trap" doc:"A name for await-hit, which then waits until a write is refused, and for release."`
}

// FreeDisk makes room on a node's disks again.
type FreeDisk struct {
	Node string `yaml:"node" refers:"node" doc:"The node."`
}

// RemoveFiles deletes files and directories behind a node's back.
type RemoveFiles struct {
	Node string `yaml:"node" refers:"node" doc:"The node."`
	Path string `yaml:"path" doc:"A glob relative to the disk, in which ** crosses directories."`
}

// TruncateFiles cuts files short behind a node's back.
type TruncateFiles struct {
	Node string `yaml:"node" refers:"node" doc:"The node."`
	Path string `yaml:"path" doc:"A glob relative to the disk, in which ** crosses directories."`
	Size int    `yaml:"size,omitempty" doc:"How many bytes to keep."`
}

// AgeFiles moves the modification time of files into the past.
type AgeFiles struct {
	Node string        `yaml:"node" refers:"node" doc:"The node."`
	Path string        `yaml:"path" doc:"A glob relative to the disk, in which ** crosses directories."`
	By   time.Duration `yaml:"by" doc:"How far, such as 192h."`
}

// SnapshotDisk saves what is synced on a node's disks.
type SnapshotDisk struct {
	Name string `yaml:"name" names:"disk-snapshot" doc:"A name for restore-disk to use."`
	Node string `yaml:"node" refers:"node" doc:"The node."`
}

// RestoreDisk shuts the nodes of a snapshot down, takes their disks back to it, and boots them.
type RestoreDisk struct {
	Name string `yaml:"name" refers:"disk-snapshot" doc:"The snapshot."`
}

func (HoldDisk) Verb() string      { return "hold-disk" }
func (FailDisk) Verb() string      { return "fail-disk" }
func (FillDisk) Verb() string      { return "fill-disk" }
func (FreeDisk) Verb() string      { return "free-disk" }
func (RemoveFiles) Verb() string   { return "remove-files" }
func (TruncateFiles) Verb() string { return "truncate-files" }
func (AgeFiles) Verb() string      { return "age-files" }
func (SnapshotDisk) Verb() string  { return "snapshot-disk" }
func (RestoreDisk) Verb() string   { return "restore-disk" }
