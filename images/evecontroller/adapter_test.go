package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
	"github.com/aftershock/aftershock/images/internal/fleet"
)

type rig struct {
	*testing.T
	*adapter
}

func newRig(t *testing.T) rig {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	cert, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	require.NoError(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)
	a := &adapter{name: "edge", items: []item{{"timer.config.interval", "5"}}}
	a.signer, err = newSigner(slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))
	require.NoError(t, err)
	a.fleet, err = fleet.Open(t.TempDir(), fleet.Settings{JournalSize: 99})
	require.NoError(t, err)
	return rig{t, a}
}

func call(api http.Handler, method, path string, body []byte) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	api.ServeHTTP(w, httptest.NewRequest(method, path, bytes.NewReader(body)))
	return w
}

func (r rig) post(what string, payload message) *httptest.ResponseRecorder {
	return call(r.handler(), "POST", "/api/v2/edgedevice/id/the-uuid/"+what, nested(1, text(1, payload)))
}

func (r rig) edit(config string) {
	require.Equal(r, http.StatusOK, call(r.fleet.OperatorAPI(), "PUT", "/v1/devices/edge/config", []byte(config)).Code)
}

// latest returns the journal's last poll and last report.
func (r rig) latest() (last struct {
	Poll   deviceapi.Poll
	Report deviceapi.Report
}) {
	var page struct {
		Records []struct {
			Poll   *deviceapi.Poll
			Report *deviceapi.Report
		}
	}
	journal := call(r.fleet.OperatorAPI(), "GET", "/v1/devices/edge/journal", nil)
	require.NoError(r, json.Unmarshal(journal.Body.Bytes(), &page))
	for _, record := range page.Records {
		if record.Poll != nil {
			last.Poll = *record.Poll
		} else if record.Report != nil {
			last.Report = *record.Report
		}
	}
	return last
}

func (r rig) recorded(name string) message {
	file, err := os.ReadFile("testdata/recorded.txt")
	require.NoError(r, err)
	_, rest, found := strings.Cut(string(file), "\n"+name+" ")
	require.True(r, found, name)
	payload, err := base64.StdEncoding.DecodeString(strings.Fields(rest)[0])
	require.NoError(r, err)
	return payload
}

func TestEVEsInfoBecomesAReport(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"device", "root-created", "volume-created", "app-running"} {
		require.Equal(t, http.StatusOK, r.post("info", r.recorded(name)).Code, "even before the enrolment")
	}
	assert.Equal(t, http.StatusServiceUnavailable, r.post("config", r.recorded("poll")).Code)
	r.edit(`{"baseOS": "16.0.0-k-amd64"}`)
	r.post("config", r.recorded("poll"))
	assert.Equal(t, deviceapi.Report{
		Apps: []deviceapi.App{{Name: "db", Version: "2"}}, Volumes: []string{"db.1"},
		OS: deviceapi.OS{Version: "15.0.0-kvm-amd64", Update: &deviceapi.Update{
			Version: "16.0.0-k-amd64", State: deviceapi.UpdateFailed,
			Reason: "Upgrade to EVE-k (16.0.0-k-amd64) from non EVE-k (15.0.0-kvm-amd64) is not supported",
		}},
	}, r.latest().Report)
	assert.Equal(t, "d26ecfd8-f595-43e7-9ed0-b5df2d57fa5b", r.latest().Poll.Boot)
	assert.Len(t, r.latest().Poll.Hash, 64)

	r.post("info", r.recorded("app-deleted"))
	r.post("info", r.recorded("volume-deleted"))
	assert.Empty(t, r.latest().Report.Apps)
	assert.Empty(t, r.latest().Report.Volumes)
}

func TestAConfigIsSignedAndSentOnce(t *testing.T) {
	r := newRig(t)
	r.edit(`{}`)
	assert.Equal(t, http.StatusNotModified, r.post("config", nil).Code, "a new device has the enrolment's config")
	r.edit(`{"generation": 1, "baseOS": "16.0.0-k-amd64", "volumes": ["db.1"],
		"apps": [{"name": "db", "version": "1", "volumes": ["db.1"]}]}`)
	sealed := message(r.post("config", nil).Body.Bytes())

	cert := unseal(call(r.handler(), "GET", "/api/v2/edgedevice/certs", nil).Body.Bytes()).all(1)[0].get(4)
	certHash, digest, signature := sha256.Sum256(cert), sha256.Sum256(unseal(sealed)), sealed.get(4)
	assert.EqualValues(t, certHash[:], sealed.get(3))
	assert.True(t, ecdsa.Verify(&r.signer.key.PublicKey, digest[:],
		new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])))

	config, hash := unseal(sealed).get(1), unseal(sealed).get(2)
	const volumeID = "59ed7dd5-3638-561d-96f3-bee6fca55a81" // The suite's tests have it too.
	assert.EqualValues(t, volumeID, config.all(21)[0].get(1))
	assert.EqualValues(t, volumeID, config.get(4).get(16).get(1))
	assert.Len(t, config.get(4).all(16), 2, "with its root volume")
	assert.EqualValues(t, "5", config.get(11).get(2))
	assert.Equal(t, config.get(20).get(1), config.get(26).get(1), "the OS names its content tree")

	assert.Equal(t, http.StatusNotModified, r.post("config", text(1, hash)).Code)
	assert.NotEmpty(t, r.latest().Poll.Ack)
}

func TestAVersionRestartsAnAppAndNewVolumesPurgeIt(t *testing.T) {
	counters := func(version, volume string) (restart, purge uint64) {
		app := appInstance(deviceapi.App{Name: "db", Version: version, Volumes: []string{volume}}).get(4)
		return app.get(9).number(2), app.get(10).number(2)
	}
	restart, purge := counters("1", "db.1")
	upgradedRestart, upgradedPurge := counters("2", "db.1")
	purgedRestart, purgedPurge := counters("1", "db.1+1")
	assert.True(t, upgradedRestart != restart && upgradedPurge == purge)
	assert.True(t, purgedRestart == restart && purgedPurge != purge)
}

func TestOnlyAReplyThatArrivedIsAcknowledged(t *testing.T) {
	old, now := deviceapi.Poll{Boot: "1", Hash: "old"}, time.Now()
	sent, unmodified := answer{old, "r", "new", now}, answer{old, "r", "old", now}
	assert.Equal(t, "r", sent.ack(deviceapi.Poll{Boot: "1", Hash: "new"}, now))
	assert.Equal(t, "r", unmodified.ack(old, now.Add(burst)))
	assert.Empty(t, sent.ack(old, now.Add(time.Minute)), "the config was lost")
	assert.Empty(t, unmodified.ack(old, now), "a stall let both through")
	assert.Empty(t, unmodified.ack(deviceapi.Poll{Boot: "2", Hash: "old"}, now.Add(time.Minute)), "it has rebooted")
}

func TestABodyThatIsNoAuthContainerIsRefused(t *testing.T) {
	for _, body := range []string{"", `{"hash": ""}`, "\x0a\xff"} {
		w := call(newRig(t).handler(), "POST", "/api/v2/edgedevice/id/the-uuid/config", []byte(body))
		assert.Equal(t, http.StatusBadRequest, w.Code, body)
	}
}
