package kind

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStandInChangesOnlyOurNodesCommands(t *testing.T) {
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "docker"), []byte("#!/bin/sh\nprintf '%s|' \"$@\"\n"), 0o700))
	t.Setenv("PATH", bin)
	first, err := dockerStandIn.acquire("stand-in")
	require.NoError(t, err)
	second, err := dockerStandIn.acquire("stand-in")
	require.NoError(t, err)
	first()

	const fewer = "--cap-add=SYS_ADMIN|--cap-add=NET_ADMIN|--cap-add=SYS_PTRACE|--security-opt=systempaths=unconfined"
	for given, want := range map[string]string{
		"run|--name|aftershock-1-control-plane|--privileged|--volume|/var|--volume|/lib/modules:/lib/modules:ro|-e|A=b c|img": "run|--name|aftershock-1-control-plane|" + fewer + "|--volume|/var|-e|A=b c|img",
		"exec|--privileged|-i|aftershock-1-control-plane|echo|--privileged||*":                                                "exec|-i|aftershock-1-control-plane|echo|--privileged||*",
		"run|--name|theirs|--privileged|img":           "run|--name|theirs|--privileged|img",
		"exec|--privileged|kind-control-plane|echo|hi": "exec|--privileged|kind-control-plane|echo|hi",
	} {
		got, err := exec.CommandContext(t.Context(), "docker", strings.Split(given, "|")...).Output()
		require.NoError(t, err)
		assert.Equal(t, want+"|", string(got))
	}

	second()
	assert.Equal(t, bin, os.Getenv("PATH"))
}
