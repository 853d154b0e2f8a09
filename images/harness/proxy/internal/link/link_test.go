package link_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/proxytest"
	"github.com/aftershock/aftershock/internal/linkapi"
)

var (
	healthy = linkapi.Conditions{}
	dark    = linkapi.Conditions{StallUpstream: true, StallDownstream: true}
)

// route is a link to a listener that the test answers by hand.
type route struct {
	*proxytest.Proxy
	t        testing.TB
	addr     string
	upstream net.Listener
}

func newRoute(t testing.TB) *route {
	r := &route{Proxy: proxytest.Start(t), t: t, upstream: proxytest.Listen(t)}
	r.addr = r.Link(r.upstream.Addr().String(), nil)
	return r
}

func (r *route) own(conn net.Conn, err error) *net.TCPConn {
	require.NoError(r.t, err)
	require.NoError(r.t, conn.SetDeadline(time.Now().Add(proxytest.Patience)))
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn.(*net.TCPConn)
}

func (r *route) dial() *net.TCPConn   { return r.own(net.Dial("tcp", r.addr)) }
func (r *route) accept() *net.TCPConn { return r.own(r.upstream.Accept()) }

func (r *route) connect() (client, server *net.TCPConn) { return r.dial(), r.accept() }

func send(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	require.NoError(t, err)
}

func expect(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	got := make([]byte, len(text))
	_, err := io.ReadFull(conn, got)
	require.NoError(t, err)
	require.Equal(t, text, string(got))
}

func readError(conn net.Conn) error {
	_, err := conn.Read(make([]byte, 1))
	return err
}

func expectSilence(t *testing.T, conn net.Conn) {
	t.Helper()
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	require.ErrorIs(t, readError(conn), os.ErrDeadlineExceeded)
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(proxytest.Patience)))
}

func TestChecksummedStreamCrossesFiftyStalls(t *testing.T) {
	r := newRoute(t)
	client, server := r.connect()
	go func() {
		_, _ = io.Copy(server, server)
		_ = server.CloseWrite()
	}()
	var stop atomic.Bool
	sent, received := make(chan []byte, 1), make(chan []byte, 1)
	go func() {
		random, sum := rand.NewChaCha8([32]byte{}), sha256.New()
		for !stop.Load() {
			if _, err := io.CopyN(io.MultiWriter(client, sum), random, int64(1+random.Uint64()%100_000)); err != nil {
				break
			}
		}
		_ = client.CloseWrite()
		sent <- sum.Sum(nil)
	}()
	go func() {
		sum := sha256.New()
		_, err := io.Copy(sum, client)
		assert.NoError(t, err)
		received <- sum.Sum(nil)
	}()

	stalls := []linkapi.Conditions{dark, {StallUpstream: true}, {StallDownstream: true}, {StallUpstream: true, Jitter: time.Millisecond}}
	for round := range 50 {
		stall := stalls[round%len(stalls)]
		r.Set(stall)
		probe, err := r.Probe(t.Context(), proxytest.LinkName)
		require.NoError(t, err)
		require.NoError(t, probe.Confirms(stall))
		stalled := r.AwaitCounters(func(c linkapi.Counters) bool { return c.Upstream.Waiting+c.Downstream.Waiting > 0 })
		r.Set(healthy)
		r.AwaitCounters(func(c linkapi.Counters) bool {
			return c.Downstream.Delivered > stalled.Downstream.Delivered+stalled.Downstream.Waiting
		})
	}
	stop.Store(true)

	assert.Equal(t, proxytest.Receive(t, sent), proxytest.Receive(t, received))
	final := r.AwaitCounters(func(c linkapi.Counters) bool { return c.Open == 0 })
	assert.Equal(t, linkapi.Traffic{Delivered: final.Upstream.Delivered}, final.Downstream)
	t.Logf("%d bytes each way", final.Upstream.Delivered)
}

func TestStallInOneDirectionLeavesTheOther(t *testing.T) {
	r := newRoute(t)
	client, server := r.connect()
	r.Set(linkapi.Conditions{StallDownstream: true})
	send(t, client, "request")
	expect(t, server, "request")
	send(t, server, "reply")
	got := r.AwaitCounters(func(c linkapi.Counters) bool { return c.Downstream.Waiting == 5 && c.Upstream.Waiting == 0 })
	assert.Equal(t, linkapi.Counters{Accepted: 1, Open: 1, Upstream: linkapi.Traffic{Delivered: 7}, Downstream: linkapi.Traffic{Waiting: 5}}, got)
	expectSilence(t, client)

	r.Set(healthy)
	expect(t, client, "reply")
}

func TestStallHidesHowThePeerEnded(t *testing.T) {
	for linger, want := range map[int]error{-1: io.EOF, 0: syscall.ECONNRESET} {
		t.Run(want.Error(), func(t *testing.T) {
			r := newRoute(t)
			client, server := r.connect()
			send(t, server, "hello")
			expect(t, client, "hello")
			r.Set(dark)
			require.NoError(t, server.SetLinger(linger))
			require.NoError(t, server.Close())
			expectSilence(t, client)

			r.Set(healthy)
			assert.ErrorIs(t, readError(client), want)
		})
	}
}

func TestConnectionMadeInTheDarkReachesAServerThatCameBack(t *testing.T) {
	r := newRoute(t)
	r.Set(dark)
	require.NoError(t, r.upstream.Close())
	client := r.dial()
	send(t, client, "early")
	r.AwaitCounters(func(c linkapi.Counters) bool { return c.Upstream.Waiting == 5 })
	expectSilence(t, client)

	back, err := net.Listen("tcp", r.upstream.Addr().String())
	require.NoError(t, err)
	defer back.Close()
	r.Set(healthy)
	expect(t, r.own(back.Accept()), "early")
}

func TestDeadUpstreamResetsTheClient(t *testing.T) {
	r := newRoute(t)
	require.NoError(t, r.upstream.Close())
	r.Set(linkapi.Conditions{StallDownstream: true})
	client := r.dial()
	expectSilence(t, client)
	r.Set(healthy)
	assert.ErrorIs(t, readError(client), syscall.ECONNRESET)
}

func TestReplyFollowsAHalfClose(t *testing.T) {
	r := newRoute(t)
	client, server := r.connect()
	require.NoError(t, client.CloseWrite())
	require.ErrorIs(t, readError(server), io.EOF)
	send(t, server, "reply")
	expect(t, client, "reply")
}

func TestServerThatOnlyWritesLearnsThatItsClientLeft(t *testing.T) {
	r := newRoute(t)
	client, server := r.connect()
	require.NoError(t, client.Close())
	_, err := io.Copy(server, rand.NewChaCha8([32]byte{}))
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestResetReachesBothEndsOfAStalledConnectionAndLeavesNothing(t *testing.T) {
	r := newRoute(t)
	client, server := r.connect()
	send(t, client, "hello")
	expect(t, server, "hello")
	r.Set(dark)
	send(t, client, "lost")
	r.AwaitCounters(func(c linkapi.Counters) bool { return c.Upstream.Waiting == 4 })

	count, err := r.Reset(t.Context(), proxytest.LinkName)
	require.NoError(t, err)
	assert.Equal(t, 1, count)
	require.ErrorIs(t, readError(client), syscall.ECONNRESET)
	require.ErrorIs(t, readError(server), syscall.ECONNRESET)
	r.AwaitCounters(func(c linkapi.Counters) bool { return c.Open == 0 && c.Upstream.Waiting == 0 })
	assert.Eventually(t, func() bool {
		stacks := make([]byte, 1<<20)
		return !strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "toxiproxy")
	}, proxytest.Patience, time.Millisecond, "a chain of toxics is still running")
}

func TestRefusalCutsOldAndNewConnectionsUntilTheHeal(t *testing.T) {
	r := newRoute(t)
	client, _ := r.connect()
	r.Set(linkapi.Conditions{Refuse: true})
	require.ErrorIs(t, readError(client), syscall.ECONNRESET)
	_, err := net.Dial("tcp", r.addr)
	require.ErrorIs(t, err, syscall.ECONNREFUSED)

	r.Set(healthy)
	client, server := r.connect()
	send(t, client, "again")
	expect(t, server, "again")
}

func TestHealFreesBytesThatAreOnASlowLink(t *testing.T) {
	for _, slow := range []linkapi.Conditions{{Latency: time.Hour}, {BytesPerSecond: 1}} {
		r := newRoute(t)
		client, server := r.connect()
		r.Set(slow)
		text := strings.Repeat("x", 3600)
		send(t, client, text)
		r.AwaitCounters(func(c linkapi.Counters) bool { return c.Upstream.Waiting > 3000 })
		r.Set(healthy)
		expect(t, server, text)
	}
}

func TestBandwidthIsSharedByAllConnections(t *testing.T) {
	r := newRoute(t)
	client1, server1 := r.connect()
	client2, server2 := r.connect()
	r.Set(linkapi.Conditions{BytesPerSecond: 100_000})
	start, text := time.Now(), strings.Repeat("x", 10_000)
	send(t, client1, text)
	send(t, client2, text)
	expect(t, server1, text)
	expect(t, server2, text)
	assert.GreaterOrEqual(t, time.Since(start), 200*time.Millisecond)
}

func TestProbeConfirmsItsConditionsAndNoOthers(t *testing.T) {
	all := []linkapi.Conditions{
		dark,
		{StallUpstream: true},
		{StallDownstream: true},
		{Refuse: true},
		{Latency: 30 * time.Millisecond, Jitter: 10 * time.Millisecond, Seed: 7},
		{BytesPerSecond: 50_000},
		{StallUpstream: true, Latency: 20 * time.Millisecond, BytesPerSecond: 10_000},
		healthy,
	}
	r := newRoute(t)
	for _, set := range all {
		r.Set(set)
		start := time.Now()
		probe, err := r.Probe(t.Context(), proxytest.LinkName)
		require.NoError(t, err)
		t.Logf("%s (took %s)", probe, time.Since(start))
		for _, claimed := range all {
			assert.Equal(t, set == claimed, probe.Confirms(claimed) == nil, "set %+v, claimed %+v, saw %s", set, claimed, probe)
		}
	}

	assert.Zero(t, r.AwaitCounters(func(linkapi.Counters) bool { return true }))
	client, server := r.connect()
	send(t, client, "the upstream's first connection")
	expect(t, server, "the upstream's first connection")
}

func TestUpstreamThatNeverAcceptsBlocksNothing(t *testing.T) {
	r := newRoute(t)
	// With its queue full, the kernel ignores further SYNs.
	raw, err := r.upstream.(*net.TCPListener).SyscallConn()
	require.NoError(t, err)
	require.NoError(t, raw.Control(func(fd uintptr) { assert.NoError(t, syscall.Listen(int(fd), 1)) }))
	for range 10 {
		r.dial()
	}
	r.AwaitCounters(func(c linkapi.Counters) bool { return c.Accepted == 10 })
	probe, err := r.Probe(t.Context(), proxytest.LinkName)
	require.NoError(t, err)
	assert.NoError(t, probe.Confirms(healthy))
	r.Set(linkapi.Conditions{Refuse: true})
	r.AwaitCounters(func(c linkapi.Counters) bool { return c.Open == 0 })
}

func BenchmarkRoundTrip(b *testing.B) {
	for _, size := range []int{1, 32 << 10} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			client, server := newRoute(b).connect()
			go func() { _, _ = io.Copy(server, server) }()
			payload := make([]byte, size)
			b.SetBytes(int64(size))
			for b.Loop() {
				_, err := client.Write(payload)
				require.NoError(b, err)
				_, err = io.ReadFull(client, payload)
				require.NoError(b, err)
			}
		})
	}
}

func BenchmarkProbe(b *testing.B) {
	for name, conditions := range map[string]linkapi.Conditions{"healthy": healthy, "stalled": dark} {
		b.Run(name, func(b *testing.B) {
			r := newRoute(b)
			r.Set(conditions)
			for b.Loop() {
				_, err := r.Probe(b.Context(), proxytest.LinkName)
				require.NoError(b, err)
			}
		})
	}
}
