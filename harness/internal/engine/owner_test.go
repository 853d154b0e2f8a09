package engine

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOwnerOf(t *testing.T) {
	owner, err := newOwner(t.Context())
	require.NoError(t, err)
	e := &Engine{Owner: owner}
	assert.Equal(t, owner, ownerOf(e.Labels()))
	assert.Equal(t, owner, ownerOf(map[string]string{kindLabel: e.Name("kind")}))
	for _, theirs := range []string{"", "kind", "aftershock", "aftershock-demo", "my-" + e.Name("kind")} {
		assert.Empty(t, ownerOf(map[string]string{kindLabel: theirs}), theirs)
	}
}

func TestEnded(t *testing.T) {
	owner, err := newOwner(t.Context())
	require.NoError(t, err)
	flip := func(s string) string {
		return strings.Map(func(r rune) rune { return map[bool]rune{true: '1', false: '0'}[r == '0'] }, s)
	}
	here, program, rest := owner[:6], owner[6:10], owner[10:]
	const unused = "7ffffff00000"
	assert.False(t, ended(t.Context(), owner), "this process")
	assert.True(t, ended(t.Context(), here+program+unused), "no such process")
	assert.True(t, ended(t.Context(), here+flip(program)+rest), "its id went to another program")
	assert.False(t, ended(t.Context(), flip(here)+program+unused), "another machine")
	assert.False(t, ended(t.Context(), "not an id"))
}

func TestPublishedHost(t *testing.T) {
	for _, c := range []struct{ endpoint, override, want string }{
		{"unix:///run/docker.sock", "", "127.0.0.1"},
		{"npipe:////./pipe/docker_engine", "", "127.0.0.1"},
		{"tcp://localhost:2375", "", "127.0.0.1"},
		{"tcp://[::1]:2375", "", "127.0.0.1"},
		{"tcp://engine.test:2376", "", "engine.test"},
		{"unix:///run/docker.sock", "host.test", "host.test"},
	} {
		host, local := publishedHost(c.endpoint, c.override)
		assert.Equal(t, c.want, host, c)
		assert.Equal(t, c.want == "127.0.0.1", local, c)
	}
}
