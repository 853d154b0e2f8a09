package cache

import (
	"net/http"
	"time"
)

// turnWait is how long a read waits for the one before it, which a stalled link may keep open.
const turnWait = time.Second

// takingTurns is a transport whose gets and lists go one at a time while the cache is cut off. An informer lists again
// and again then, and a cache may refuse a read that meets another: chance would decide what the suite's own reads find.
type takingTurns struct {
	next   http.RoundTripper
	turn   chan struct{}
	cutOff func() bool
}

// transport leads to the cache.
func (d *driver) transport() http.RoundTripper {
	return takingTurns{
		next:   d.node().Client(port).Transport,
		turn:   d.turn,
		cutOff: func() bool { return d.inForce(cutsOff) && !d.inForce(holdsUp) },
	}
}

func (t takingTurns) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet && !req.URL.Query().Has("watch") && t.cutOff() {
		select {
		case t.turn <- struct{}{}:
			defer func() { <-t.turn }()
		case <-time.After(turnWait):
		case <-req.Context().Done():
		}
	}
	return t.next.RoundTrip(req)
}
