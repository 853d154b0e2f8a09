package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// labelName marks an image as built by Aftershock, whatever it is later tagged. Its value is the image's name.
const labelName = "io.aftershock.image"

const searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// recipe is an image whose tag is known before it is built.
type recipe struct {
	name string
	key  string
	// costly lists the cache's files that assemble would take minutes to make.
	costly   []string
	assemble func(ctx context.Context, scratch string) (v1.Image, error)
}

func (r recipe) ref() string { return Repository + "/" + r.name + ":" + r.key }

// slow reports whether the image needs more than to be put together.
func (r recipe) slow() bool {
	return slices.ContainsFunc(r.costly, func(path string) bool { return !exists(path) })
}

func (s *Store) recipe(name string) (recipe, error) {
	if name == nodeName {
		return s.nodeRecipe()
	}
	if slices.Contains(controlPlaneNames, name) {
		p, err := s.kubernetesProgram(name)
		return s.programRecipe(p, componentPath(name)), err
	}
	p, err := s.program(name)
	if name == "supervisor" {
		return s.programRecipe(p, nodeapi.Program), err
	}
	return s.programRecipe(p, "/"+name), err
}

// programRecipe describes an image that holds only p, at path, as its entry point.
func (s *Store) programRecipe(p program, path string) recipe {
	assemble := func(ctx context.Context, scratch string) (v1.Image, error) {
		binary, err := s.compile(ctx, p)
		if err != nil {
			return nil, err
		}
		only, err := writeLayer(scratch, entry{path: path, mode: 0o755, from: binary})
		if err != nil {
			return nil, err
		}
		return s.stack(p.name, path, only)
	}
	built := p.key(s.arch)
	return recipe{name: p.name, key: key(built, path), costly: []string{s.cachePath(p.name, built)}, assemble: assemble}
}

func (s *Store) stack(name, entrypoint string, layers ...v1.Layer) (v1.Image, error) {
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: s.arch,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{entrypoint},
			Env:        []string{searchPath},
			Labels:     map[string]string{labelName: name},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layers...)
}

// build returns r's reference, after assembling and loading the image if the engine lacks it.
func (s *Store) build(ctx context.Context, r recipe) (string, error) {
	_, err := s.inspect(ctx, r.ref())
	if errors.Is(err, errAbsent) {
		err = s.exclusively(ctx, "image-"+r.name, func(scratch string) error {
			if _, err := s.inspect(ctx, r.ref()); !errors.Is(err, errAbsent) {
				return err
			}
			img, err := r.assemble(ctx, scratch)
			if err != nil {
				return fmt.Errorf("build image %s: %w", r.name, err)
			}
			defer s.announce("loading " + r.ref())()
			if err := s.load(ctx, r.ref(), img); err != nil {
				return fmt.Errorf("load image %s: %w", r.ref(), err)
			}
			return nil
		})
	}
	if err != nil {
		return "", err
	}
	return r.ref(), nil
}

func (s *Store) load(ctx context.Context, ref string, img v1.Image) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(writeArchive(writer, ref, img)) }()
	reply, err := s.docker.ImageLoad(ctx, reader, client.ImageLoadWithQuiet(true))
	if err != nil {
		return err
	}
	defer reply.Close()
	// The engine reports a failure inside a reply whose status is 200.
	for messages := json.NewDecoder(reply); ; {
		var message jsonstream.Message
		switch err := messages.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case message.Error != nil:
			return message.Error
		}
	}
}

// writeArchive writes img in the format of docker save.
func writeArchive(w io.Writer, ref string, img v1.Image) error {
	tag, err := name.NewTag(ref)
	if err != nil {
		return err
	}
	return tarball.Write(tag, img, w)
}
