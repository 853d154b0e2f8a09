package main

import (
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/aftershock/aftershock/images/internal/consumerauth"
	"github.com/aftershock/aftershock/images/internal/consumertable"
)

type identity struct {
	name       string
	credential consumerauth.Credential
}

// A gateway answers from one whole table at a time, so a key that is in both
// the old table and the new never fails during an update.
type gateway struct {
	identities atomic.Pointer[map[consumerauth.Index]identity]
}

// load replaces the table. Keeping indexes unique is the controller's job: of
// two entries with one index, the first is served and the other only logged.
func (g *gateway) load(entries []consumertable.Entry) {
	identities := map[consumerauth.Index]identity{}
	for _, e := range entries {
		for plugin, config := range e.Auth {
			log := slog.With("namespace", e.Namespace, "consumer", e.Name, "plugin", plugin)
			credential, err := consumerauth.Parse(plugin, config)
			if err != nil {
				log.Error("credential ignored", "err", err)
				continue
			}
			index := consumerauth.Index{Namespace: e.Namespace, Plugin: plugin, Value: credential.Index()}
			if first, taken := identities[index]; taken {
				log.Error("duplicate credential ignored", "served", first.name)
				continue
			}
			identities[index] = identity{e.Name, credential}
		}
	}
	g.identities.Store(&identities)
}

func (g *gateway) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/{namespace}/{plugin}", g.authenticate)
	return mux
}

func (g *gateway) authenticate(w http.ResponseWriter, r *http.Request) {
	plugin, ok := consumerauth.Lookup(r.PathValue("plugin"))
	if !ok {
		http.Error(w, "no such plugin", http.StatusNotFound)
		return
	}
	identities := g.identities.Load()
	if identities == nil {
		// Not 401: the key may well be good.
		http.Error(w, "no table yet", http.StatusServiceUnavailable)
		return
	}
	who, ok := (*identities)[consumerauth.Index{
		Namespace: r.PathValue("namespace"),
		Plugin:    r.PathValue("plugin"),
		Value:     plugin.Presented(r),
	}]
	if !ok || !who.credential.Verify(r) {
		http.Error(w, "unauthorized", http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, who.name+"\n")
}
