package main

import (
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// TestMain lets the test binary be the proxy, since renewing replaces the whole process.
func TestMain(m *testing.M) {
	if os.Getenv(linkapi.EnvToken) != "" {
		main()
		return
	}
	m.Run()
}

func TestRenewForgetsEverything(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	_, port, err := net.SplitHostPort(free.Addr().String())
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	proxy := exec.CommandContext(t.Context(), self)
	proxy.Env = []string{linkapi.EnvToken + "=old", linkapi.EnvPort + "=" + port}
	require.NoError(t, proxy.Start())
	t.Cleanup(func() { _ = proxy.Wait() })
	answers := func(c *linkapi.Client) {
		require.Eventually(t, func() bool { return c.Ping(t.Context()) == nil }, time.Minute, 5*time.Millisecond)
	}

	old := linkapi.NewClient(free.Addr().String(), "old")
	answers(old)
	link := linkapi.Link{Name: "a", Listen: "127.0.0.1:0", Upstream: free.Addr().String()}
	link.Listen, err = old.CreateLink(t.Context(), link)
	require.NoError(t, err)
	require.NoError(t, old.SetConditions(t.Context(), "a", linkapi.Conditions{StallUpstream: true}))

	renewed, err := old.Renew(t.Context(), "new")
	require.NoError(t, err)
	answers(renewed)
	require.ErrorContains(t, old.Ping(t.Context()), "token")
	_, err = renewed.CreateLink(t.Context(), link)
	require.NoError(t, err, "its name and its port are free again")
	probe, err := renewed.Probe(t.Context(), "a")
	require.NoError(t, err)
	assert.NoError(t, probe.Confirms(linkapi.Conditions{}))
}
