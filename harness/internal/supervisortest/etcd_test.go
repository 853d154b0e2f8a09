package supervisortest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

type keyValue struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

// etcd is the real etcd on a disk, as a user who is not root.
type etcd struct {
	*node
	address      string
	acknowledged []keyValue
}

func (e *etcd) call(path string, request, reply any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(e.ctx, http.MethodPost, "http://"+e.address+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := new(http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", path, resp.Status)
	}
	return json.NewDecoder(resp.Body).Decode(reply)
}

// restart starts etcd and returns the acknowledged keys that it no longer has as they were written.
func (e *etcd) restart(flags ...string) (missing []string) {
	e.t.Helper()
	url := fmt.Sprintf("http://0.0.0.0:%d", etcdPort)
	e.startCommand(nodeapi.Command{User: "70", Argv: append([]string{
		"etcd", "--data-dir=/data", "--listen-client-urls=" + url, "--advertise-client-urls=" + url,
		"--heartbeat-interval=10", "--election-timeout=50", "--log-level=warn",
		// Snapshots make recovery depend on the database as well as on the log.
		"--snapshot-count=25",
	}, flags...)})
	var err error
	e.address, err = e.container.Published(e.ctx, etcdPort)
	require.NoError(e.t, err)
	var reply struct{ Kvs []keyValue }
	e.until(func() error {
		return e.call("/v3/kv/range", map[string][]byte{"key": {0}, "range_end": {0}}, &reply)
	})
	for _, kv := range e.acknowledged {
		if !slices.ContainsFunc(reply.Kvs, func(has keyValue) bool { return bytes.Equal(has.Key, kv.Key) && bytes.Equal(has.Value, kv.Value) }) {
			missing = append(missing, string(kv.Key))
		}
	}
	return missing
}

func (e *etcd) put(round, i int) error {
	key := fmt.Appendf(nil, "%d/%d;", round, i)
	kv := keyValue{Key: key, Value: bytes.Repeat(key, 300)}
	err := e.call("/v3/kv/put", kv, new(struct{}))
	if err == nil {
		e.acknowledged = append(e.acknowledged, kv)
	}
	return err
}

func TestEtcdKeepsAcknowledgedWritesThroughPowerCuts(t *testing.T) {
	t.Parallel()
	e := &etcd{node: newNodeFrom(t, "etcd", dataDisk)}
	keeps := []nodeapi.Keep{nodeapi.KeepNothing, nodeapi.KeepNames, nodeapi.KeepTorn}
	points := []nodeapi.Rule{
		hold(nodeapi.HoldBefore, nodeapi.OpFsync, "**/*.wal"),
		hold(nodeapi.HoldBefore, nodeapi.OpFsync, "**/db"),
		hold(nodeapi.HoldAfter, nodeapi.OpWrite, "**/db"),
		hold(nodeapi.HoldAfter, nodeapi.OpFsync, ""),
	}
	lossy := 0
	for round := range 20 {
		require.Empty(t, e.restart(), "after %d power cuts", round)
		for i := range 5 {
			require.NoError(t, e.put(round, i))
		}
		point := points[round%len(points)]
		point.Nth = 1 + round%5
		e.addRule(point)
		writing := make(chan struct{})
		go func() {
			defer close(writing)
			for i := 5; e.put(round, i) == nil; i++ {
			}
		}()
		e.await(kind(nodeapi.EventHeld))
		cut, err := e.PowerCut(e.ctx, keeps[round%len(keeps)], uint64(round))
		require.NoError(t, err)
		if slices.ContainsFunc(cut.Lost, func(l nodeapi.Loss) bool { return l.Op == nodeapi.OpWrite }) {
			lossy++
		}
		<-writing
		e.reset()
	}
	require.Empty(t, e.restart())
	assert.GreaterOrEqual(t, lossy, 10, "the cuts must have had something to take")
	t.Logf("%d writes acknowledged; %d cuts lost unsynced data", len(e.acknowledged), lossy)
}

func TestEtcdWithoutFsyncLosesWrites(t *testing.T) {
	t.Parallel()
	e := &etcd{node: newNodeFrom(t, "etcd", dataDisk)}
	e.restart("--unsafe-no-fsync")
	require.NoError(t, e.put(0, 0))
	// A clean reboot first, so that the cut takes writes and not the whole member.
	_, err := e.Shutdown(e.ctx, time.Minute)
	require.NoError(t, err)
	e.reset()
	require.Empty(t, e.restart("--unsafe-no-fsync"))

	for i := range 5 {
		require.NoError(t, e.put(1, i))
	}
	_, err = e.PowerCut(e.ctx, nodeapi.KeepNothing, 0)
	require.NoError(t, err)
	e.reset()
	missing := e.restart("--unsafe-no-fsync")
	assert.NotEmpty(t, missing)
	assert.NotContains(t, missing, "0/0;")
}
