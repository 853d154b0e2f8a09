package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// Spec describes a container. What is left empty is as the image says.
type Spec struct {
	// Name ends the container's name, after the owner's prefix.
	Name string
	// Image must be on the engine already.
	Image           string
	Entrypoint, Cmd []string
	Env             map[string]string
	User, Hostname  string
	WorkingDir      string
	// Files are copied in before the container starts.
	Files []File
	// Volumes are directories that get an anonymous volume, which is removed with the container.
	Volumes []string
	// Networks are joined before the container starts. With none it has only loopback.
	Networks []Attachment
	// NetworkOf, in place of Networks, is a running container whose addresses and ports this one shares.
	NetworkOf *Container
	// Publish lists TCP ports to publish, which takes a network that is not internal. No other port is published.
	Publish []uint16
	// HostConfig, if set, adds what has no field here, such as capabilities and devices.
	HostConfig func(*container.HostConfig)
}

// Attachment is a container's place on a network.
type Attachment struct {
	Network string
	// Addr is a fixed address. If it is zero the engine chooses one at each start.
	Addr netip.Addr
}

func (a Attachment) settings() *network.EndpointSettings {
	settings := &network.EndpointSettings{}
	if a.Addr.IsValid() {
		settings.IPAMConfig = &network.EndpointIPAMConfig{IPv4Address: a.Addr}
	}
	return settings
}

// Start creates a labelled container and starts it. It never pulls, and does not wait for the program to be ready.
func (e *Engine) Start(ctx context.Context, spec Spec) (*Container, error) {
	c, err := e.Create(ctx, spec)
	if err != nil {
		return nil, err
	}
	if err := c.Start(ctx); err != nil {
		return nil, c.abandon(ctx, err)
	}
	return c, nil
}

// Create is Start without the start.
func (e *Engine) Create(ctx context.Context, spec Spec) (*Container, error) {
	c := &Container{Name: e.Name(cmp.Or(spec.Name, "container")), engine: e}
	err := e.create(ctx, "create container "+c.Name, func(ctx context.Context) error {
		found, err := e.Client.ImageInspect(ctx, spec.Image)
		if errdefs.IsNotFound(err) {
			return fmt.Errorf("image %q is not on the engine: pull or build it first", spec.Image)
		} else if err != nil {
			return err
		}
		provider, err := testcontainers.NewDockerProvider(testcontainers.WithDefaultBridgeNetwork(testcontainers.Bridge))
		if err != nil {
			return err
		}
		provider.SetClient(creator{e.Client, found})
		created, err := provider.CreateContainer(ctx, e.request(c.Name, spec))
		if err == nil {
			c.ID, c.Created = created.GetContainerID(), created
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, a := range spec.Networks[min(1, len(spec.Networks)):] {
		if err := c.Connect(ctx, a); err != nil {
			return nil, c.abandon(ctx, err)
		}
	}
	if err := c.CopyIn(ctx, spec.Files...); err != nil {
		return nil, c.abandon(ctx, err)
	}
	return c, nil
}

// A creator is the client with which testcontainers-go makes one container.
type creator struct {
	client.APIClient
	image client.ImageInspectResult
}

// ImageInspect finds the image under any name, so that testcontainers-go pulls nothing.
func (c creator) ImageInspect(context.Context, string, ...client.ImageInspectOption) (client.ImageInspectResult, error) {
	return c.image, nil
}

// NetworkList finds the default network, which no container joins. testcontainers-go would make one if it were missing.
func (creator) NetworkList(context.Context, client.NetworkListOptions) (client.NetworkListResult, error) {
	bridge := network.Summary{Network: network.Network{Name: testcontainers.Bridge}}
	return client.NetworkListResult{Items: []network.Summary{bridge}}, nil
}

// Close leaves the Engine its connections.
func (creator) Close() error { return nil }

// abandon removes a container that could not be set up. After a timeout or a cancellation that is
// left to Close, so that the caller does not wait for a silent engine twice.
func (c *Container) abandon(ctx context.Context, cause error) error {
	if ctx.Err() != nil || errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	return errors.Join(cause, c.Remove(ctx))
}

func (e *Engine) request(name string, spec Spec) testcontainers.ContainerRequest {
	var config *container.Config
	var host *container.HostConfig
	return testcontainers.ContainerRequest{
		Name: name,
		// Ryuk would be an image to pull, knows nothing of kind's nodes and cannot keep a world. Turning it off would
		// take it from the user's containers in this process too, so ours pass for Ryuk itself until ConfigModifier.
		Image:      testcontainers.ReaperDefaultImage, //nolint:staticcheck // Nothing else exports that name.
		Entrypoint: spec.Entrypoint,
		Cmd:        spec.Cmd,
		Env:        spec.Env,
		Labels:     e.Labels(),
		ConfigModifier: func(c *container.Config) {
			config = c
			c.Image, c.User, c.Hostname, c.WorkingDir = spec.Image, spec.User, spec.Hostname, spec.WorkingDir
			// An image's own check would run inside a node, where it would pass for a part of the program.
			c.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
			c.Volumes = map[string]struct{}{}
			for _, dir := range spec.Volumes {
				c.Volumes[dir] = struct{}{}
			}
		},
		HostConfigModifier: func(h *container.HostConfig) {
			host = h
			h.NetworkMode = spec.networkMode()
			if spec.HostConfig != nil {
				spec.HostConfig(h)
			}
		},
		EndpointSettingsModifier: func(endpoints map[string]*network.EndpointSettings) {
			clear(endpoints)
			// The mode alone joins a network, and only there does Podman take "bridge" for its default one.
			if len(spec.Networks) > 0 && spec.Networks[0].Addr.IsValid() {
				endpoints[spec.Networks[0].Network] = spec.Networks[0].settings()
			}
		},
		// This runs after testcontainers-go has bound every port that the image exposes to all interfaces.
		LifecycleHooks: []testcontainers.ContainerLifecycleHooks{{PreCreates: []testcontainers.ContainerRequestHook{
			func(context.Context, testcontainers.ContainerRequest) error {
				config.ExposedPorts, host.PortBindings = e.bindings(spec.Publish)
				return nil
			},
		}}},
	}
}

func (s Spec) networkMode() container.NetworkMode {
	switch {
	case s.NetworkOf != nil:
		return container.NetworkMode("container:" + s.NetworkOf.ID)
	case len(s.Networks) > 0:
		return container.NetworkMode(s.Networks[0].Network)
	default:
		return network.NetworkNone
	}
}

func (e *Engine) bindings(ports []uint16) (network.PortSet, network.PortMap) {
	var binding network.PortBinding
	if e.local {
		binding.HostIP = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	exposed, bound := network.PortSet{}, network.PortMap{}
	for _, number := range ports {
		exposed[tcp(number)] = struct{}{}
		bound[tcp(number)] = []network.PortBinding{binding}
	}
	return exposed, bound
}

func tcp(number uint16) network.Port {
	port, _ := network.PortFrom(number, network.TCP) // It refuses only an empty protocol.
	return port
}

// Connect joins the container to one more network.
func (c *Container) Connect(ctx context.Context, a Attachment) error {
	return c.engine.call(ctx, "connect "+c.Name+" to "+a.Network, func(ctx context.Context) error {
		_, err := c.engine.Client.NetworkConnect(ctx, a.Network, client.NetworkConnectOptions{Container: c.ID, EndpointConfig: a.settings()})
		return err
	})
}
