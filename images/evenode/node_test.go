//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// TestMain lets the test's own program be the guest.
func TestMain(m *testing.M) {
	if os.Args[0] == "guest" {
		main()
		return
	}
	m.Run()
}

// newBus has a short path, as a socket's must be.
func newBus(t *testing.T) (context.Context, bus) {
	dir, err := os.MkdirTemp("", "bus")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(func() { cancel(); _ = os.RemoveAll(dir) })
	return ctx, bus(dir)
}

func TestASubscriberGetsThePacketsThatEVEExpects(t *testing.T) {
	ctx, b := newBus(t)
	p, err := b.publish(ctx, "agent", "Topic")
	require.NoError(t, err)
	p.set("key", object{"A": 1})
	conn, err := net.Dial("unixpacket", filepath.Join(string(b), "agent", "Topic.sock"))
	require.NoError(t, err)
	require.True(t, send(conn, "request Topic"))
	expect := func(want string) {
		packet := make([]byte, maxPacket)
		n, err := conn.Read(packet)
		require.NoError(t, err)
		assert.Equal(t, want, string(packet[:n]))
	}
	expect("hello Topic false")
	expect("update Topic a2V5 " + base64.StdEncoding.EncodeToString([]byte(`{"A":1}`)))
	expect("complete Topic")
	expect("restarted Topic 1")
	p.set("key", nil)
	expect("delete Topic a2V5")
}

func TestADomainRunsForAsLongAsZedmanagerActivatesIt(t *testing.T) {
	ctx, b := newBus(t)
	g, ctx := errgroup.WithContext(ctx)
	require.NoError(t, standIn(ctx, g, b, "192.0.2.1"))
	zedmanager, err := b.publish(ctx, "zedmanager", "DomainConfig")
	require.NoError(t, err)
	type status struct {
		UUIDandVersion identity
		Activated      bool
	}
	statuses := make(chan *status, 9)
	go func() {
		defer close(statuses)
		_ = subscribe(ctx, b, "domainmgr", "DomainStatus", func(_ string, s *status) error { statuses <- s; return nil })
	}()
	disk := filepath.Join(t.TempDir(), "disk")
	require.NoError(t, os.WriteFile(disk, make([]byte, 64), 0o600))
	ask := func(version string, activate bool) []byte {
		id := identity{"u", version}
		zedmanager.set("u", object{
			"UUIDandVersion": id, "Activate": activate, "DiskConfigList": []object{{"FileLocation": disk}},
		})
		assert.Equal(t, &status{id, activate}, <-statuses)
		data, err := os.ReadFile(disk)
		require.NoError(t, err)
		return data
	}
	marked := ask("1", true)
	assert.Len(t, marked, 64)
	assert.NotEmpty(t, bytes.Trim(marked, "\x00"))
	ask("1", false)
	assert.Equal(t, marked, ask("2", true), "a disk is marked once")
	zedmanager.set("u", nil)
	deleted, open := <-statuses
	assert.True(t, open && deleted == nil)
}

func TestOnlyTheFirstStartOfABootIsGivenItsReason(t *testing.T) {
	m := machine{root: t.TempDir(), bootID: "1", bootReason: "watchdog"}
	require.NoError(t, m.prepare())
	require.NoError(t, os.Remove(m.path("persist/boot-reason")), "nodeagent takes it away")
	for _, name := range []string{"run/zedagent.pid", "run/other.pid"} {
		require.NoError(t, os.WriteFile(m.path(name), nil, 0o600))
	}
	require.NoError(t, m.prepare())
	assert.NoFileExists(t, m.path("persist/boot-reason"))
	assert.NoFileExists(t, m.path("run/zedagent.pid"))
	assert.FileExists(t, m.path("run/other.pid"))
}

func TestAnImageWithoutEVEIsNamed(t *testing.T) {
	err := machine{zedbox: filepath.Join(t.TempDir(), "zedbox")}.check()
	assert.ErrorContains(t, err, "needs an image with EVE's zedbox")
}

func TestZbootChangesNoPartition(t *testing.T) {
	var out strings.Builder
	require.NoError(t, zboot([]string{"partstate", "IMGA"}, &out))
	assert.Equal(t, "active\n", out.String())
	assert.Error(t, zboot([]string{"set_partstate", "IMGB", "updating"}, &out))
}
