package step

import (
	"errors"

	"github.com/aftershock/aftershock/internal/linkapi"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

// These refuse, while a fixture is read, what a node or a link would refuse in mid-run.

// Validate rejects a glob that could match nothing on a disk.
func (m DiskMatch) Validate() error {
	if m.Path == "" {
		return nil
	}
	return nodeapi.Glob(m.Path).Validate()
}

// Validate rejects a glob that could match nothing on a disk.
func (s RemoveFiles) Validate() error { return nodeapi.Glob(s.Path).Validate() }

// Validate rejects a glob that could match nothing on a disk.
func (s TruncateFiles) Validate() error { return nodeapi.Glob(s.Path).Validate() }

// Validate rejects a glob that could match nothing on a disk, and an age of zero.
func (s AgeFiles) Validate() error {
	return nodeapi.Tamper{Action: nodeapi.Age, Path: nodeapi.Glob(s.Path), By: s.By}.Validate()
}

// Validate rejects a resource or a path that could match no request.
func (m RequestMatch) Validate() error {
	return linkapi.Match{Resource: m.Resource, Path: m.Path}.Validate()
}

// Validate rejects a resource that could match no event.
func (m EventMatch) Validate() error { return linkapi.Match{Resource: m.Resource}.Validate() }

// Validate rejects a resource that could match no watch.
func (s EndWatch) Validate() error { return linkapi.Match{Resource: s.Resource}.Validate() }

// Validate rejects a trigger with no operation to fire at, or with two.
func (t Trigger) Validate() error {
	if (t.Disk == nil) == (t.Request == nil) {
		return errors.New("a trigger needs one thing to fire at; give it either disk or request")
	}
	return nil
}
