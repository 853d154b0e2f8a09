// Package control serves the proxy's control port: the API of package linkapi and the tunnel.
package control

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// callTimeout is under the client's, so that the caller hears the reason.
const callTimeout = linkapi.CallTimeout - 5*time.Second

// Serve answers on listener until ctx ends, and then closes every link and tunnel.
func Serve(ctx context.Context, listener net.Listener, token string) error {
	p := newProxy()
	defer p.close()
	server := &http.Server{
		Handler:           guard(ctx, token, routes(p)),
		ReadHeaderTimeout: callTimeout,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// guard keeps the nodes, which can reach the control port too, from the API and the tunnel.
func guard(serving context.Context, token string, api http.Handler) http.Handler {
	want := []byte("Bearer " + token)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), want) != 1:
			http.Error(w, "wrong or missing token", http.StatusUnauthorized)
		case r.Method == http.MethodConnect:
			tunnel(serving, w, r)
		default:
			api.ServeHTTP(w, r)
		}
	})
}

func routes(p *proxy) http.Handler {
	mux := http.NewServeMux()
	route(mux, linkapi.PathCreateLink, p.createLink)
	route(mux, linkapi.PathConditions, p.setConditions)
	route(mux, linkapi.PathReset, p.reset)
	route(mux, linkapi.PathProbe, p.probe)
	route(mux, linkapi.PathCounters, p.counters)
	route(mux, linkapi.PathAddRule, p.addRule)
	route(mux, linkapi.PathRelease, p.release)
	route(mux, linkapi.PathRemoveRule, p.removeRule)
	route(mux, linkapi.PathEndWatches, p.endWatches)
	route(mux, linkapi.PathLastSeq, p.lastSeq)
	route(mux, linkapi.PathRenew, renew)
	mux.HandleFunc("POST "+linkapi.PathEvents, func(w http.ResponseWriter, r *http.Request) {
		if call, ok := readCall(w, r); ok {
			p.journal.Stream(r.Context(), w, call.After)
		}
	})
	return mux
}

func route[T any](mux *http.ServeMux, path string, handle func(context.Context, linkapi.Call) (T, error)) {
	mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		call, ok := readCall(w, r)
		if !ok {
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
		defer cancel()
		result, err := handle(ctx, call)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // It fails only if the caller has gone.
	})
}

func readCall(w http.ResponseWriter, r *http.Request) (linkapi.Call, bool) {
	var call linkapi.Call
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&call); err != nil {
		http.Error(w, "cannot read the call: "+err.Error(), http.StatusBadRequest)
		return call, false
	}
	return call, true
}
