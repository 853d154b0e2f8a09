package fleet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
)

// DeviceAPI serves the devices that speak deviceapi.
func (f *Fleet) DeviceAPI() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/devices/{device}/poll", f.known(handlePoll))
	mux.HandleFunc("POST /v1/devices/{device}/report", f.known(handleReport))
	return mux
}

// OperatorAPI serves the configs and the journals.
func (f *Fleet) OperatorAPI() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("PUT /v1/devices/{device}/config", f.handleEdit)
	mux.HandleFunc("GET /v1/devices/{device}/config", f.known(func(w http.ResponseWriter, _ *http.Request, d *Device) {
		respond(w, d.Desired())
	}))
	mux.HandleFunc("GET /v1/devices/{device}/journal", f.known(handleJournal))
	return mux
}

// known answers 404 for a device with no config. An empty config would order it to delete everything.
func (f *Fleet) known(handle func(http.ResponseWriter, *http.Request, *Device)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		d := f.Device(r.PathValue("device"))
		if d == nil {
			http.Error(w, "no such device: put its config first", http.StatusNotFound)
			return
		}
		handle(w, r, d)
	}
}

func handlePoll(w http.ResponseWriter, r *http.Request, d *Device) {
	if poll, _, ok := read[deviceapi.Poll](w, r); ok {
		respond(w, d.Poll(poll))
	}
}

func handleReport(w http.ResponseWriter, r *http.Request, d *Device) {
	if report, body, ok := read[deviceapi.Report](w, r); ok {
		d.Report(report, deviceapi.Digest(body), r.URL.Query().Get("ack"))
	}
}

func handleJournal(w http.ResponseWriter, r *http.Request, d *Device) {
	after, err := strconv.ParseInt(cmp.Or(r.FormValue("after"), "0"), 10, 64)
	if err != nil || after < 0 {
		http.Error(w, "after must be the seq of a record, or 0", http.StatusBadRequest)
		return
	}
	respond(w, d.page(r.FormValue("epoch"), after))
}

// handleEdit takes a whole config whose generation is the one that the edit was made from.
func (f *Fleet) handleEdit(w http.ResponseWriter, r *http.Request) {
	edited, _, ok := read[deviceapi.Config](w, r)
	if !ok {
		return
	}
	name := r.PathValue("device")
	if err := errors.Join(deviceapi.CheckName("device", name), edited.Validate()); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	config, err := f.edit(name, edited.Generation, edited.Spec)
	switch {
	case errors.Is(err, errConflict):
		http.Error(w, err.Error(), http.StatusConflict)
	case err != nil:
		slog.Error("config not saved", "device", name, "err", err)
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		slog.Info("config edited", "device", name, "generation", config.Generation)
		respond(w, config)
	}
}

// read refuses unknown fields: absence means deletion, so a misspelt "apps" must not pass.
func read[M any](w http.ResponseWriter, r *http.Request) (message M, body []byte, ok bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, deviceapi.MaxBody))
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&message)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	return message, body, err == nil
}

func respond[M any](w http.ResponseWriter, message M) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(message) // A client that has gone away needs no answer.
}
