// Package linkapi holds the wire types of the proxy's control API and a client
// for it. Upstream is the direction from a link's client to its server, and
// downstream the way back.
package linkapi

import (
	"errors"
	"fmt"
	"time"
)

// The environment variables that configure the proxy. Both are required.
const (
	EnvToken = "AFTERSHOCK_PROXY_TOKEN"
	EnvPort  = "AFTERSHOCK_PROXY_PORT"
)

// Link describes one proxied route.
type Link struct {
	Name string `json:"name"`
	// Listen is the "ip:port" that clients connect to. Port 0 picks a free one.
	Listen string `json:"listen"`
	// Upstream is the server's "host:port". It need not be up yet.
	Upstream string `json:"upstream"`
	// Requests makes the link read HTTP. Without it the link carries any bytes.
	Requests *RequestLayer `json:"requests,omitempty"`
}

// RequestLayer says how a link reads HTTP. The zero value is plain HTTP on both sides.
type RequestLayer struct {
	// Serving ends the client's TLS. Without it the client speaks plain HTTP.
	Serving *KeyPair `json:"serving,omitempty"`
	// UpstreamCA, in PEM, verifies the upstream. Without it the upstream speaks plain HTTP.
	UpstreamCA []byte `json:"upstreamCA,omitempty"`
	// ServerName is the name that the upstream must prove. The default is the host of Link.Upstream.
	ServerName string `json:"serverName,omitempty"`
	// Client is presented upstream for a client that presented this same certificate, and for no other.
	Client *KeyPair `json:"client,omitempty"`
	// Events has each change that a watch carries recorded too.
	Events bool `json:"events,omitempty"`
}

// KeyPair is a certificate chain and its private key, in PEM.
type KeyPair struct {
	Cert []byte `json:"cert"`
	Key  []byte `json:"key"`
}

// Conditions is the whole state of a link's byte faults. The zero value is a healthy link.
type Conditions struct {
	// StallUpstream keeps bytes, closes and new connections from the server until it is cleared.
	StallUpstream bool `json:"stallUpstream,omitempty"`
	// StallDownstream keeps bytes and closes from the client until it is cleared.
	StallDownstream bool `json:"stallDownstream,omitempty"`
	// Refuse resets the open connections and refuses new ones, stalled or not.
	Refuse bool `json:"refuse,omitempty"`
	// Latency is added in each direction, give or take up to Jitter, which is drawn from Seed.
	Latency time.Duration `json:"latency,omitempty"`
	Jitter  time.Duration `json:"jitter,omitempty"`
	Seed    uint64        `json:"seed,omitempty"`
	// BytesPerSecond limits each direction, over all connections together. Zero is no limit.
	BytesPerSecond int64 `json:"bytesPerSecond,omitempty"`
}

// Validate reports a value that no link can have.
func (c Conditions) Validate() error {
	if c.Latency < 0 || c.Jitter < 0 || c.BytesPerSecond < 0 {
		return errors.New("latency, jitter and bandwidth cannot be negative; use zero for none")
	}
	return nil
}

// Slow reports whether the conditions add latency.
func (c Conditions) Slow() bool { return c.Latency > 0 || c.Jitter > 0 }

// Probe is what became of a test connection through a link.
type Probe struct {
	// Refused means that the kernel refused the connection, so neither direction was tried.
	Refused    bool    `json:"refused,omitempty"`
	Upstream   Passage `json:"upstream"`
	Downstream Passage `json:"downstream"`
}

// Passage is what became of a probe's bytes in one direction. The flags come
// from what the link did to those bytes, so a slow machine cannot change them.
type Passage struct {
	// Passed is false when the bytes stopped at a shut gate and stayed there.
	Passed    bool `json:"passed"`
	Delayed   bool `json:"delayed,omitempty"`
	Throttled bool `json:"throttled,omitempty"`
	// Delay is the measured time to the first byte.
	Delay time.Duration `json:"delay,omitempty"`
	// BytesPerSecond is the measured rate, when Throttled.
	BytesPerSecond int64 `json:"bytesPerSecond,omitempty"`
}

// Confirms returns nil if the probe shows exactly the given conditions, and
// otherwise says what differs. It proves a fault, and with the zero value a heal.
func (p Probe) Confirms(c Conditions) error {
	ok := p.Refused == c.Refuse
	if ok && !p.Refused {
		ok = p.Upstream.confirms(c, c.StallUpstream) && p.Downstream.confirms(c, c.StallDownstream)
	}
	if !ok {
		return fmt.Errorf("the probe saw %q, which does not fit %+v", p, c)
	}
	return nil
}

func (p Passage) confirms(c Conditions, stalled bool) bool {
	if stalled {
		return !p.Passed
	}
	return p.Passed &&
		p.Delayed == c.Slow() && p.Delay >= c.Latency-c.Jitter &&
		p.Throttled == (c.BytesPerSecond > 0) && p.BytesPerSecond <= c.BytesPerSecond
}

// String gives the probe as a line of proof.
func (p Probe) String() string {
	if p.Refused {
		return "connection refused"
	}
	return fmt.Sprintf("upstream %s, downstream %s", p.Upstream, p.Downstream)
}

// String gives the passage in a few words.
func (p Passage) String() string {
	if !p.Passed {
		return "stalled"
	}
	text := "passed"
	if p.Delayed {
		text += fmt.Sprintf(" after %s", p.Delay.Round(time.Millisecond))
	}
	if p.Throttled {
		text += fmt.Sprintf(" at %d B/s", p.BytesPerSecond)
	}
	return text
}

// Counters totals a link's traffic, without its probes.
type Counters struct {
	// Accepted counts all connections so far, and Open those that have not ended.
	Accepted   int     `json:"accepted"`
	Open       int     `json:"open"`
	Upstream   Traffic `json:"upstream"`
	Downstream Traffic `json:"downstream"`
}

// Traffic counts the bytes of one direction.
type Traffic struct {
	Delivered int64 `json:"delivered"`
	// Waiting is what the link has read and not delivered. More may wait in the kernel.
	Waiting int64 `json:"waiting"`
}
