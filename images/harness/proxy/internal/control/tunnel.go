package control

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

// tunnelDialTimeout is long enough for a starved machine. A node that is down refuses at once, since its anchor keeps its address.
const tunnelDialTimeout = 10 * time.Second

// tunnel serves CONNECT: a route to a node that no fault touches. It lasts until serving ends, at most.
func tunnel(serving context.Context, w http.ResponseWriter, r *http.Request) {
	if _, err := netip.ParseAddrPort(r.Host); err != nil {
		http.Error(w, fmt.Sprintf("%q is not an ip:port address", r.Host), http.StatusBadRequest)
		return
	}
	node, err := (&net.Dialer{Timeout: tunnelDialTimeout}).DialContext(r.Context(), "tcp", r.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer node.Close()
	caller, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer caller.Close()
	if _, err := io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}

	// The request's own context could end at the caller's half-close.
	ctx, cancel := context.WithCancel(serving)
	defer cancel()
	context.AfterFunc(ctx, func() {
		_ = caller.Close()
		_ = node.Close()
	})
	pass := func(to net.Conn, from io.Reader) {
		if _, err := io.Copy(to, from); err != nil {
			cancel()
			return
		}
		_ = to.(*net.TCPConn).CloseWrite()
	}
	var both sync.WaitGroup
	both.Go(func() { pass(node, buffered.Reader) })
	both.Go(func() { pass(caller, node) })
	both.Wait()
}
