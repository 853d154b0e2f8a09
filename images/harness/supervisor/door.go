//go:build linux

package main

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// door checks the token of each call, boots the node when asked, and from then on passes calls to it.
type door struct {
	config   nodeapi.Config
	machine  *machine
	listener net.Listener
	// restart is signalled once a call for that has been answered.
	restart chan struct{}

	mu      sync.Mutex
	tried   bool
	node    *node
	handler http.Handler
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	handler := d.handler
	d.mu.Unlock()
	switch route := nodeapi.Route(r.URL.Path); {
	case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+d.config.Token)) != 1:
		http.Error(w, "the supervisor's token is wrong", http.StatusUnauthorized)
	case route == nodeapi.RoutePing:
		query(func() none { return none{} })(w, r)
	case route == nodeapi.RouteBoot:
		immediate(d.boot)(w, r)
	case route == nodeapi.RouteRestart:
		d.answerRestart(w)
	case route == nodeapi.RouteRenew:
		immediate(d.renew)(w, r)
	case handler == nil:
		refuse(w, errors.New("the node has not booted"))
	default:
		handler.ServeHTTP(w, r)
	}
}

// answerRestart first stops accepting, so that the caller's next connection is to the next supervisor.
func (d *door) answerRestart(w http.ResponseWriter) {
	if err := d.listener.Close(); err != nil {
		refuse(w, err)
		return
	}
	const reply = "{}"
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	// These fail only when the caller has left.
	_, _ = io.WriteString(w, reply)
	_ = http.NewResponseController(w).Flush()
	d.restart <- struct{}{}
}

func (d *door) renew(none) (none, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tried {
		return none{}, errors.New("the node has booted: restart it first")
	}
	return none{}, d.machine.Files.Restore("/")
}

func (d *door) booted() *node {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.node
}

func (d *door) boot(files []nodeapi.Placed) (nodeapi.Info, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	// Even a failed boot may have left a disk mounted, which this process must not touch.
	if d.tried {
		return nodeapi.Info{}, errors.New("a node boots once: restart it")
	}
	d.tried = true
	for _, f := range files {
		if err := place(f); err != nil {
			return nodeapi.Info{}, fmt.Errorf("placing %s: %w", f.Path, err)
		}
	}
	n, err := boot(d.config, d.machine)
	if err != nil {
		return nodeapi.Info{}, err
	}
	d.node, d.handler = n, newHandler(n)
	return n.info(), nil
}

func place(f nodeapi.Placed) error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return err
	}
	// What the image has there gives way, with its owner and mode. A file that the engine mounts cannot, and is overwritten.
	_ = os.Remove(f.Path)
	return errors.Join(os.WriteFile(f.Path, f.Data, 0o644), os.Chmod(f.Path, 0o644))
}
