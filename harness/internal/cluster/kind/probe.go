package kind

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/moby/moby/api/types/container"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/aftershock/aftershock/harness/internal/engine"
)

// findings is what a trial run of a node's image shows.
type findings struct {
	version *version.Version // of Kubernetes
	// privileged is false if the engine runs the image only without --privileged.
	privileged bool
}

func probe(ctx context.Context, e *engine.Engine, ref string) (findings, error) {
	release, err := readVersion(ctx, e, ref, true)
	if err == nil {
		return findings{version: release, privileged: true}, nil
	}
	// Engines word a refusal in many ways, so it is told from other failures by asking for less.
	if release, err = readVersion(ctx, e, ref, false); err != nil {
		return findings{}, fmt.Errorf("the image does not run as a kind node: %w", err)
	}
	return findings{version: release}, nil
}

func readVersion(ctx context.Context, e *engine.Engine, ref string, privileged bool) (*version.Version, error) {
	c, err := e.Start(ctx, engine.Spec{
		Name: "probe", Image: ref, Entrypoint: []string{"cat", "/kind/version"},
		HostConfig: func(h *container.HostConfig) { h.Privileged = privileged },
	})
	if err != nil {
		return nil, err
	}
	code, waitErr := c.Wait(ctx)
	text, logErr := c.Logs(ctx, 0)
	if err := errors.Join(waitErr, logErr, c.Remove(context.WithoutCancel(ctx))); err != nil {
		return nil, err
	}
	if code != 0 {
		return nil, errors.New(strings.TrimSpace(text))
	}
	return version.ParseGeneric(text)
}
