package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/context/docker"
	"github.com/docker/cli/cli/context/store"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"
)

// silence keeps the banner of testcontainers-go out of a command's output.
var silence = sync.OnceFunc(func() { tclog.SetDefault(tclog.NewNoopLogger()) })

// followContext puts Docker's context in the environment, where testcontainers-go and the watchdog look.
func followContext() error {
	variables, err := contextVariables(config.Dir())
	// The host comes last, since a dial beside this one takes it for the whole.
	for _, name := range []string{client.EnvOverrideCertPath, client.EnvTLSVerify, client.EnvOverrideHost} {
		if value, ok := variables[name]; ok && err == nil {
			err = os.Setenv(name, value)
		}
	}
	return err
}

// contextVariables spells out the context that the docker command would use, given the directory of its settings.
// It returns nothing for the default context, which DOCKER_HOST implies.
func contextVariables(dir string) (map[string]string, error) {
	if os.Getenv(client.EnvOverrideHost) != "" {
		return nil, nil
	}
	// Like the docker command, this goes on with what it could read.
	settings, _ := config.Load(dir)
	name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), settings.CurrentContext, "default")
	if name == "default" {
		return nil, nil
	}
	endpointType := store.EndpointTypeGetter(docker.DockerEndpoint, func() any { return &docker.EndpointMeta{} })
	contexts := store.New(filepath.Join(dir, "contexts"), store.NewConfig(nil, endpointType))
	metadata, err := contexts.GetMetadata(name)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another with `docker context use`", err)
	}
	endpoint, err := docker.EndpointFromContext(metadata)
	if err != nil {
		return nil, fmt.Errorf("context %q: %w", name, err)
	}
	if strings.HasPrefix(endpoint.Host, "ssh://") {
		return nil, fmt.Errorf("context %q goes through ssh; choose one with a socket or a TCP address", name)
	}
	variables := map[string]string{client.EnvOverrideHost: endpoint.Host}
	files, err := contexts.ListTLSFiles(name)
	if len(files[docker.DockerEndpoint]) > 0 {
		variables[client.EnvOverrideCertPath] = filepath.Join(contexts.GetStorageInfo(name).TLSPath, docker.DockerEndpoint)
		if !endpoint.SkipTLSVerify {
			variables[client.EnvTLSVerify] = "1"
		}
	}
	return variables, err
}

func dial(ctx context.Context) (_ *client.Client, err error) {
	// testcontainers-go panics when the engine stops answering half way through its discovery.
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	silence()
	if err := errors.Join(followContext(), pingNamedHost(ctx)); err != nil {
		return nil, err
	}
	found, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return nil, err
	}
	return found.Client, nil
}

// pingNamedHost fails when DOCKER_HOST, or the context, names a dead engine. testcontainers-go would
// go on to the default socket, and so to an engine that the user did not mean.
func pingNamedHost(ctx context.Context) error {
	if os.Getenv(client.EnvOverrideHost) == "" {
		return nil
	}
	named, err := client.New(client.FromEnv)
	if err != nil {
		return err
	}
	_, err = named.Ping(ctx, client.PingOptions{})
	return errors.Join(err, named.Close())
}
