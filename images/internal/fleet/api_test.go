package fleet

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
)

func open(t *testing.T, dir string) *Fleet {
	t.Helper()
	f, err := Open(dir, Settings{JournalSize: 4})
	require.NoError(t, err)
	return f
}

func call(api http.Handler, method, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	api.ServeHTTP(w, httptest.NewRequest(method, "/v1/devices/edge/"+path, strings.NewReader(body)))
	return w
}

func decode[M any](t *testing.T, w *httptest.ResponseRecorder) (message M) {
	t.Helper()
	require.Equal(t, http.StatusOK, w.Code, w.Body.String())
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &message))
	return message
}

func put(t *testing.T, f *Fleet, body string) deviceapi.Config {
	t.Helper()
	return decode[deviceapi.Config](t, call(f.OperatorAPI(), "PUT", "config", body))
}

func poll(t *testing.T, f *Fleet, hash string) deviceapi.Reply {
	t.Helper()
	return decode[deviceapi.Reply](t, call(f.DeviceAPI(), "POST", "poll", `{"hash":"`+hash+`"}`))
}

func TestEditsBetweenPollsArriveAsOneConfig(t *testing.T) {
	f := open(t, t.TempDir())
	first := put(t, f, `{"volumes":["a"]}`)
	assert.Nil(t, poll(t, f, first.Hash).Config)

	put(t, f, `{"generation":1}`)
	last := put(t, f, `{"generation":2,"baseOS":"16.0.0-k-amd64"}`)
	assert.Equal(t, &last, poll(t, f, first.Hash).Config)
}

func TestAnUnknownDeviceGetsNoEmptyConfig(t *testing.T) {
	assert.Equal(t, http.StatusNotFound, call(open(t, t.TempDir()).DeviceAPI(), "POST", "poll", "{}").Code)
}

func TestARefusedEditChangesNothing(t *testing.T) {
	f := open(t, t.TempDir())
	first := put(t, f, `{"volumes":["a"]}`)
	require.NoError(t, os.Mkdir(f.path("edge")+".tmp", 0o700))
	for body, status := range map[string]int{
		`{"generation":0}`:                  http.StatusConflict,
		`{"generation":1,"volums":["a"]}`:   http.StatusBadRequest,
		`{"generation":1,"volumes":["a/"]}`: http.StatusBadRequest,
		`{"generation":1}`:                  http.StatusInternalServerError,
	} {
		assert.Equal(t, status, call(f.OperatorAPI(), "PUT", "config", body).Code, body)
	}
	assert.Equal(t, &first, poll(t, f, "").Config)
}

func TestARestartKeepsTheConfigAndAsksForTheReport(t *testing.T) {
	dir := t.TempDir()
	f := open(t, dir)
	config := put(t, f, `{"volumes":["a"]}`)
	const report = `{"boot":"1"}`
	require.Equal(t, http.StatusOK, call(f.DeviceAPI(), "POST", "report", report).Code)
	assert.Equal(t, deviceapi.Digest([]byte(report)), poll(t, f, "").ReportDigest)

	reply := poll(t, open(t, dir), "")
	assert.Equal(t, &config, reply.Config)
	assert.Empty(t, reply.ReportDigest)
}

func TestJournal(t *testing.T) {
	f := open(t, t.TempDir())
	page := func(query string) journalPage {
		return decode[journalPage](t, call(f.OperatorAPI(), "GET", "journal?"+query, ""))
	}
	config := put(t, f, `{}`)
	reply := poll(t, f, "")

	all := page("")
	assert.Equal(t, []record{
		{Seq: 1, Config: &config},
		{Seq: 2, Poll: &pollRecord{Receipt: reply.Receipt, Generation: 1, Modified: true}},
	}, all.Records)
	assert.Equal(t, all.Records[1:], page("after=1&epoch="+all.Epoch).Records)
	assert.Equal(t, all.Records, page("after=1&epoch=earlier").Records)

	for range 4 {
		poll(t, f, config.Hash)
	}
	assert.EqualValues(t, 3, page("").Records[0].Seq, "the oldest records make room")
}

func TestAnOvertakenReportIsIgnored(t *testing.T) {
	for _, defective := range []bool{false, true} {
		d := newDevice(deviceapi.Config{}, Settings{9, "restore", defective})
		first := d.Poll(deviceapi.Poll{Ack: "earlier-7"}).Receipt
		second := d.Poll(deviceapi.Poll{Ack: first}).Receipt
		d.Report(deviceapi.Report{Boot: "new"}, "new", second)
		third := d.Poll(deviceapi.Poll{Ack: second}).Receipt
		d.Report(deviceapi.Report{Boot: "old"}, "old", first)
		assert.Equal(t, defective, d.journal[len(d.journal)-1].Report != nil)
		assert.Equal(t, "new", d.Poll(deviceapi.Poll{Ack: third}).ReportDigest)
	}
}
