// Package doctor checks whether this machine and its engine can run worlds, and says what to do where they cannot.
package doctor

import (
	"context"
	"slices"

	"github.com/aftershock/aftershock/harness/internal/engine"
)

// Status is the outcome of a check.
type Status string

const (
	// OK needs nothing done.
	OK Status = "ok"
	// Warning means that runs work, but some may be slow or fail.
	Warning Status = "warning"
	// Failed means that runs, or a whole class of them, cannot work.
	Failed Status = "failed"
	// Unknown means that the answer cannot be had from this machine.
	Unknown Status = "unknown"
)

// Check is one finding. It has a remedy unless it is OK.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Run makes every check, or only the first if there is no engine to ask. It builds and pulls nothing,
// and leaves only an empty image in the engine. It looks for the harness's own images, and the built ones of roleImages.
func Run(ctx context.Context, roleImages ...string) []Check {
	unreachable := func(err error) []Check {
		return []Check{{"engine", Failed, err.Error(), "Start Docker, and check that `docker info` works for this user. Choose another engine with `docker context use` or DOCKER_HOST."}}
	}
	e, err := engine.Connect(ctx)
	if err != nil {
		return unreachable(err)
	}
	defer e.Close(ctx) // What it cannot remove is left to the watchdog.
	f, err := gather(ctx, e, roleImages)
	if err != nil {
		return unreachable(err)
	}
	return f.checks()
}

// Healthy reports whether no check failed.
func Healthy(checks []Check) bool {
	return !slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Failed })
}
