package image

import (
	"context"
	"errors"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/api/types/registry"
	"github.com/moby/moby/client"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// stallLimit is how long a pull that has begun may go without any progress.
const stallLimit = 3 * time.Minute

var errSilent = errors.New("the registry does not answer")

// pull has the engine pull ref. It gives up on silence, since a firewall that drops packets would hold it for minutes.
func (s *Store) pull(ctx context.Context, ref, arch string) error {
	defer s.announce("pulling " + ref + " for linux/" + arch)()
	login, err := savedLogin(ctx, ref)
	if err != nil {
		s.say("  going on without docker's saved login: %v", err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(s.patience, func() { cancel(errSilent) })
	defer watchdog.Stop()

	options := client.ImagePullOptions{RegistryAuth: login}
	if arch != s.arch {
		options.Platforms = []ocispec.Platform{{OS: "linux", Architecture: arch}}
	}
	err = s.follow(ctx, ref, options, func() { watchdog.Reset(stallLimit) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *Store) follow(ctx context.Context, ref string, options client.ImagePullOptions, advanced func()) error {
	reply, err := s.docker.ImagePull(ctx, ref, options)
	if err != nil {
		return err
	}
	for message, err := range reply.JSONMessages(ctx) {
		if err != nil {
			return err
		}
		if message.Error != nil {
			return message.Error
		}
		advanced()
	}
	return nil
}

// savedLogin encodes what docker login saved for ref's registry. The engine keeps no logins of its own.
func savedLogin(ctx context.Context, ref string) (string, error) {
	parsed, err := name.ParseReference(ref)
	if err != nil {
		return "", err
	}
	authenticator, err := authn.Resolve(ctx, authn.DefaultKeychain, parsed.Context())
	if err != nil {
		return "", err
	}
	login, err := authn.Authorization(ctx, authenticator)
	if err != nil {
		return "", err
	}
	return authconfig.Encode(registry.AuthConfig{
		Username:      login.Username,
		Password:      login.Password,
		IdentityToken: login.IdentityToken,
		RegistryToken: login.RegistryToken,
	})
}
