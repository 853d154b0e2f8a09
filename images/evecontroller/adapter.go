package main

import (
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
	"github.com/aftershock/aftershock/images/internal/fleet"
)

// burst is less than the 1.5 s that EVE waits between polls at the least. Closer ones were queued by a stall.
const burst = time.Second

// An adapter turns EVE's requests into the polls and reports of one device of a fleet.
type adapter struct {
	fleet  *fleet.Fleet
	name   string
	signer signer
	items  []item

	mu     sync.Mutex
	last   answer
	status status
	// news is set while the journal lacks the latest status.
	news bool
}

// An answer is a poll, with the receipt of its reply and the hash that this left the device with.
type answer struct {
	poll          deviceapi.Poll
	receipt, hash string
	at            time.Time
}

// ack derives what EVE's protocol lacks. A poll shows that the last reply arrived if it has that reply's hash, and the
// hash is either new or was not sent in a burst.
func (a answer) ack(p deviceapi.Poll, now time.Time) string {
	if p.Boot == a.poll.Boot && p.Hash == a.hash && (p.Hash != a.poll.Hash || now.Sub(a.at) >= burst) {
		return a.receipt
	}
	return ""
}

func (a *adapter) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v2/edgedevice/certs", func(w http.ResponseWriter, _ *http.Request) {
		a.respond(w, a.signer.certs())
	})
	mux.HandleFunc("POST /api/v2/edgedevice/id/{uuid}/config", a.sealed(a.handleConfig))
	mux.HandleFunc("POST /api/v2/edgedevice/id/{uuid}/info", a.sealed(a.handleInfo))
	// Metrics and the like are dropped. EVE would send them again if they were refused.
	mux.HandleFunc("POST /api/v2/edgedevice/id/{uuid}/{other}", func(http.ResponseWriter, *http.Request) {})
	return mux
}

// sealed hands over the payload of a request, one request at a time.
func (a *adapter) sealed(handle func(http.ResponseWriter, *http.Request, message)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, deviceapi.MaxBody))
		if err != nil || message(body).get(1) == nil {
			http.Error(w, "the body must be an AuthContainer of up to 1 MiB", http.StatusBadRequest)
			return
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		handle(w, r, unseal(body))
	}
}

// handleConfig takes a ConfigRequest's integrity token, which is new at each boot, for the boot's id.
func (a *adapter) handleConfig(w http.ResponseWriter, r *http.Request, request message) {
	d := a.fleet.Device(a.name)
	if d == nil {
		// On a 404 EVE would try to onboard again.
		http.Error(w, "the device has no config yet", http.StatusServiceUnavailable)
		return
	}
	a.report()
	poll := deviceapi.Poll{Hash: string(request.get(1)), Boot: string(request.get(2))}
	// The empty config of the enrolment is what a new device has anyway. EVE backs up its first config, and another
	// only if that comes over 30 s after the last backup, so sending this one would keep the first edit from the backup.
	if c := d.Desired(); poll.Hash == "" && c.Generation == 1 && len(c.Apps)+len(c.Volumes)+len(c.BaseOS) == 0 {
		poll.Hash = c.Hash
	}
	poll.Ack = a.last.ack(poll, time.Now())
	reply := d.Poll(poll)
	a.last = answer{poll, reply.Receipt, poll.Hash, time.Now()}
	if reply.Config == nil {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	a.last.hash = reply.Config.Hash
	a.respond(w, configResponse(r.PathValue("uuid"), *reply.Config, a.items))
}

// handleInfo accepts one that comes before the enrolment too, since EVE would wait a minute to send it again.
func (a *adapter) handleInfo(_ http.ResponseWriter, _ *http.Request, info message) {
	a.news = a.status.note(info) || a.news
	a.report()
}

func (a *adapter) report() {
	if d := a.fleet.Device(a.name); d != nil && a.news {
		d.Report(a.status.report(d.Desired().BaseOS), "", "")
		a.news = false
	}
}

func (a *adapter) respond(w http.ResponseWriter, payload message) {
	sealed, err := a.signer.seal(payload)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/x-proto-binary")
	_, _ = w.Write(sealed) // A device that has gone away needs no answer.
}
