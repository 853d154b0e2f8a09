// Package image makes images present in the engine: it builds Aftershock's own from embedded sources, and finds or
// pulls the others. What it builds is named by a hash of its inputs, so nothing is built twice.
package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/moby/moby/client"

	"github.com/aftershock/aftershock"
	"github.com/aftershock/aftershock/harness/internal/engine"
)

// Repository is the parent of every built image's name. No registry serves it, and it is never pulled.
const Repository = "localhost/aftershock"

var errAbsent = errors.New("not in the engine")

// errEmulated marks an image for amd64 on an engine for arm64. Those of Apple silicon emulate it.
var errEmulated = errors.New("for linux/amd64, but the engine runs linux/arm64")

// Store finds, pulls and builds images. It is safe for concurrent use, and processes may share its cache.
type Store struct {
	settings
	docker   client.ImageAPIClient
	arch     string // the engine's, as GOARCH spells it
	source   fs.FS
	prebuilt fs.FS
	upstream upstream
	patience time.Duration // how long a registry may take to answer at all

	mu       sync.Mutex // orders writes to progress
	progress io.Writer
}

// NewStore reads the AFTERSHOCK_ settings for images from the environment and rejects bad ones.
// The store writes a line to progress, which may be nil, only when it pulls, builds or waits.
func NewStore(eng *engine.Engine, progress io.Writer) (*Store, error) {
	settings, err := readSettings()
	if err != nil {
		return nil, err
	}
	if progress == nil {
		progress = io.Discard
	}
	return &Store{
		settings: settings,
		docker:   eng.Client,
		arch:     eng.Platform.Arch,
		source:   aftershock.Source,
		prebuilt: released,
		upstream: official,
		patience: 20 * time.Second,
		progress: progress,
	}, nil
}

// Names lists, in order, each NAME for which Resolve can build localhost/aftershock/NAME.
func (s *Store) Names() []string {
	names := append(s.programNames(), nodeName)
	names = append(names, controlPlaneNames...)
	slices.Sort(names)
	return names
}

// Resolve returns a reference to ref's image that is present in the engine, and that it runs or emulates.
// An untagged localhost/aftershock/NAME is built if need be. Any other image is used if present and otherwise pulled,
// unless it is under localhost/ or AFTERSHOCK_IMAGES is build.
func (s *Store) Resolve(ctx context.Context, ref string) (string, error) {
	if name, ok := strings.CutPrefix(ref, Repository+"/"); ok && !strings.ContainsAny(name, ":@") {
		r, err := s.recipe(name)
		if err != nil {
			return "", err
		}
		return s.build(ctx, r)
	}
	if err := s.fetch(ctx, ref); errors.Is(err, errEmulated) {
		s.say("%s is for linux/amd64, and so needs the engine's emulation: without that, it fails with \"exec format error\"", ref)
	} else if err != nil {
		return "", err
	}
	return ref, nil
}

// fetch makes sure of an image that is not built here.
func (s *Store) fetch(ctx context.Context, ref string) error {
	parsed, err := reference.ParseAnyReference(ref)
	if err != nil {
		return fmt.Errorf("%q is not an image name: %w", ref, err)
	}
	_, err = s.inspect(ctx, ref)
	if !errors.Is(err, errAbsent) {
		return err
	}
	named, ok := parsed.(reference.Named)
	if !ok || reference.Domain(named) == "localhost" {
		return fmt.Errorf("%w, and a local image is never pulled: build it or use docker load", err)
	}
	if s.mode == modeBuild {
		return fmt.Errorf("%w, and %s=build forbids a pull: use docker pull or docker load, or set it to auto", err, envMode)
	}
	err = s.pull(ctx, ref, s.arch)
	// Engines word the lack of a platform in many ways, so it is told from other refusals by asking for another.
	if err != nil && s.arch == "arm64" && !errors.Is(err, errSilent) && s.pull(ctx, ref, "amd64") == nil {
		err = nil
	}
	if err != nil {
		return fmt.Errorf("image %s is not in the engine, and its pull failed: %w", ref, err)
	}
	_, err = s.inspect(ctx, ref)
	return err
}

// inspect describes an image that the engine has and can run. For a missing one the error is errAbsent.
func (s *Store) inspect(ctx context.Context, ref string) (client.ImageInspectResult, error) {
	found, err := s.docker.ImageInspect(ctx, ref)
	switch {
	case errdefs.IsNotFound(err):
		return found, fmt.Errorf("image %s is %w", ref, errAbsent)
	case err != nil:
		return found, fmt.Errorf("inspect image %s: %w", ref, err)
	case found.Os == "linux" && found.Architecture == "amd64" && s.arch == "arm64":
		return found, fmt.Errorf("image %s is %w", ref, errEmulated)
	case found.Os != "linux" || found.Architecture != s.arch:
		return found, fmt.Errorf("image %s is for %s/%s, but the engine runs linux/%s: build or pull it with --platform linux/%[4]s",
			ref, found.Os, found.Architecture, s.arch)
	}
	return found, nil
}
