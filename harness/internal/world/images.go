package world

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/image"
	"github.com/aftershock/aftershock/harness/internal/target"
)

// Images are what the worlds of one target are started from.
type Images struct {
	proxy, supervisor string
	roles             map[string]program
}

// A program is an image with the way in which it asks to be run.
type program struct {
	ref             string
	entrypoint, cmd []string
	user            string
}

// Prepare builds or pulls all that a target's worlds need.
func Prepare(ctx context.Context, e *engine.Engine, store *image.Store, t *target.Target) (*Images, error) {
	images := &Images{roles: map[string]program{}}
	for name, role := range t.Roles {
		ref, err := store.Resolve(ctx, role.Image)
		if err != nil {
			return nil, fmt.Errorf("the image of the role %s: %w", name, err)
		}
		if images.roles[name], err = inspect(ctx, e, ref); err != nil {
			return nil, fmt.Errorf("the image of the role %s: %w", name, err)
		}
	}
	var err error
	if images.proxy, err = store.Resolve(ctx, image.Repository+"/proxy"); err != nil {
		return nil, err
	}
	images.supervisor, err = store.Resolve(ctx, image.Repository+"/supervisor")
	return images, err
}

func inspect(ctx context.Context, e *engine.Engine, ref string) (program, error) {
	ctx, cancel := context.WithTimeout(ctx, engine.Timeout)
	defer cancel()
	info, err := e.Client.ImageInspect(ctx, ref)
	if err != nil {
		return program{}, err
	}
	p := program{ref: ref}
	if info.Config != nil {
		p.entrypoint, p.cmd, p.user = info.Config.Entrypoint, info.Config.Cmd, info.Config.User
	}
	return p, nil
}

// with applies a role's overrides as Kubernetes does: a command replaces the
// image's arguments too. The image's own words are escaped, as they hold no placeholder.
func (p program) with(role target.Role) (argv []string, user string) {
	entrypoint, args := literal(p.entrypoint), literal(p.cmd)
	if len(role.Command) > 0 {
		entrypoint, args = role.Command, nil
	}
	if len(role.Args) > 0 {
		args = role.Args
	}
	return slices.Concat(entrypoint, args), cmp.Or(role.User, p.user)
}

func literal(words []string) []string {
	escaped := make([]string, len(words))
	for i, word := range words {
		escaped[i] = strings.ReplaceAll(word, "${", "$${")
	}
	return escaped
}
