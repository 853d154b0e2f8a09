package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"
)

// The kinds of Resource.
const (
	KindContainer = "container"
	KindNetwork   = "network"
	KindVolume    = "volume"
)

// Resource is a container, network or volume that Aftershock made.
type Resource struct {
	Kind, Name, Owner string

	id string
}

// Owned lists what this owner has on the engine, containers first.
func (e *Engine) Owned(ctx context.Context) ([]Resource, error) {
	return e.inventory(ctx, func(owner string) bool { return owner == e.Owner })
}

// Abandoned lists what commands on this machine left when they ended, by accident or by Keep.
func (e *Engine) Abandoned(ctx context.Context) ([]Resource, error) {
	return e.inventory(ctx, func(owner string) bool { return ended(ctx, owner) })
}

// Clean removes what Abandoned lists, and returns that list. It spares the worlds of live commands
// and of other machines that share the engine, and all that is not Aftershock's.
func (e *Engine) Clean(ctx context.Context) ([]Resource, error) {
	found, err := e.Abandoned(ctx)
	if err != nil {
		return nil, err
	}
	return found, e.removeAll(ctx, found)
}

func (e *Engine) inventory(ctx context.Context, wanted func(owner string) bool) ([]Resource, error) {
	var found []Resource
	add := func(kind, name, id string, labels map[string]string) {
		if owner := ownerOf(labels); owner != "" && wanted(owner) {
			found = append(found, Resource{Kind: kind, Name: name, Owner: owner, id: id})
		}
	}
	err := e.call(ctx, "list containers, networks and volumes", func(ctx context.Context) error {
		containers, err := e.Client.ContainerList(ctx, client.ContainerListOptions{All: true})
		if err != nil {
			return err
		}
		for _, c := range containers.Items {
			add(KindContainer, strings.TrimPrefix(strings.Join(c.Names, ","), "/"), c.ID, c.Labels)
		}
		ours := client.Filters{}.Add("label", OwnerLabel)
		networks, err := e.Client.NetworkList(ctx, client.NetworkListOptions{Filters: ours})
		if err != nil {
			return err
		}
		for _, n := range networks.Items {
			add(KindNetwork, n.Name, n.ID, n.Labels)
		}
		volumes, err := e.Client.VolumeList(ctx, client.VolumeListOptions{})
		for _, v := range volumes.Items {
			add(KindVolume, v.Name, v.Name, v.Labels)
		}
		return err
	})
	return found, err
}

// sweep removes all of this owner's resources.
func (e *Engine) sweep(ctx context.Context) error {
	found, err := e.Owned(ctx)
	if err != nil {
		return err
	}
	return e.removeAll(ctx, found)
}

// removeAll goes on after a failure, so that one stuck resource does not save the others.
func (e *Engine) removeAll(ctx context.Context, resources []Resource) error {
	errs := make([]error, len(resources))
	for _, kind := range []string{KindContainer, KindNetwork, KindVolume} {
		var group errgroup.Group
		group.SetLimit(8)
		for i, r := range resources {
			if r.Kind == kind {
				group.Go(func() error { errs[i] = e.remove(ctx, r); return nil })
			}
		}
		_ = group.Wait() // The failures are in errs.
	}
	return errors.Join(errs...)
}

// remove returns once the resource is gone, whoever removed it.
func (e *Engine) remove(ctx context.Context, r Resource) error {
	return e.call(ctx, fmt.Sprintf("remove %s %s", r.Kind, r.Name), func(ctx context.Context) (err error) {
		switch r.Kind {
		case KindContainer:
			err = e.removeContainer(ctx, r.id)
		case KindNetwork:
			err = e.removeNetwork(ctx, r.id)
		case KindVolume:
			_, err = e.Client.VolumeRemove(ctx, r.id, client.VolumeRemoveOptions{})
		}
		if errdefs.IsNotFound(err) {
			return nil
		}
		return err
	})
}

func (e *Engine) removeContainer(ctx context.Context, id string) error {
	for {
		_, err := e.Client.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		// A conflict means that another removal is under way.
		if !errdefs.IsConflict(err) || pause(ctx, 50*time.Millisecond) != nil {
			return err
		}
	}
}

// RemoveContainer removes a container, running or not, with its anonymous volumes. One that is gone is no error.
func (e *Engine) RemoveContainer(ctx context.Context, nameOrID string) error {
	return e.remove(ctx, Resource{Kind: KindContainer, Name: nameOrID, id: nameOrID})
}

// RemoveNetwork removes a network that no container uses any more. One that is gone is no error.
func (e *Engine) RemoveNetwork(ctx context.Context, name string) error {
	return e.remove(ctx, Resource{Kind: KindNetwork, Name: name, id: name})
}

func (e *Engine) removeNetwork(ctx context.Context, id string) error {
	_, err := e.Client.NetworkRemove(ctx, id, client.NetworkRemoveOptions{})
	if err != nil {
		// The loser of two removals at once is told of an internal error.
		if _, again := e.Client.NetworkInspect(ctx, id, client.NetworkInspectOptions{}); errdefs.IsNotFound(again) {
			return nil
		}
	}
	return err
}
