package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// A bus is the directory of the sockets by which EVE's agents publish to one another, one for each agent and topic.
// A packet is a few words, with keys and JSON values in base64. A subscriber sends "request TOPIC". It gets "hello",
// an "update" for each key and "complete", and from then on an "update" or a "delete" for each change.
type bus string

const maxPacket = 1 << 16

func (b bus) socket(agent, topic string) string {
	return filepath.Join(string(b), agent, topic+".sock")
}

// A publication is one topic of a stand-in.
type publication struct {
	topic string

	mu sync.Mutex
	// updates holds the last packet of each key.
	updates     map[string]string
	subscribers []net.Conn
}

// publish serves a topic until the context ends.
func (b bus) publish(ctx context.Context, agent, topic string) (*publication, error) {
	path := b.socket(agent, topic)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(path); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unixpacket", path)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	p := &publication{topic: topic, updates: map[string]string{}}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go p.greet(conn)
		}
	}()
	return p, nil
}

// greet also says "restarted", by which an agent tells that it has published all that it had from before the boot.
func (p *publication) greet(conn net.Conn) {
	_, _ = conn.Read(make([]byte, maxPacket)) // The socket has only one topic to request.
	p.mu.Lock()
	defer p.mu.Unlock()
	packets := []string{"hello " + p.topic + " false"}
	for _, update := range p.updates {
		packets = append(packets, update)
	}
	if send(conn, append(packets, "complete "+p.topic, "restarted "+p.topic+" 1")...) {
		p.subscribers = append(p.subscribers, conn)
	}
}

// send closes a connection that fails.
func send(conn net.Conn, packets ...string) (ok bool) {
	for _, packet := range packets {
		if _, err := conn.Write([]byte(packet)); err != nil {
			_ = conn.Close()
			return false
		}
	}
	return true
}

// An object is a value with the field names of EVE's Go types.
type object map[string]any

// set publishes a value, or deletes the key if that is nil.
func (p *publication) set(key string, value object) {
	p.mu.Lock()
	defer p.mu.Unlock()
	encode := base64.StdEncoding.EncodeToString
	packet := fmt.Sprintf("delete %s %s", p.topic, encode([]byte(key)))
	if delete(p.updates, key); value != nil {
		data, _ := json.Marshal(value) // The stand-ins publish only plain data.
		packet = fmt.Sprintf("update %s %s %s", p.topic, encode([]byte(key)), encode(data))
		p.updates[key] = packet
	}
	p.subscribers = slices.DeleteFunc(p.subscribers, func(conn net.Conn) bool { return !send(conn, packet) })
}

// subscribe calls handle with each value of a topic, and with nil for a deletion. It ends only with an error.
func subscribe[T any](ctx context.Context, b bus, agent, topic string, handle func(key string, value *T) error) error {
	conn, err := b.dial(ctx, agent, topic)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	send(conn, "request "+topic)
	for packet := make([]byte, maxPacket); ; {
		n, err := conn.Read(packet)
		if err != nil {
			return fmt.Errorf("%w: %w", errDied, err)
		}
		if err := deliver(string(packet[:n]), handle); err != nil {
			return fmt.Errorf("%s of %s: %w", topic, agent, err)
		}
	}
}

func deliver[T any](packet string, handle func(key string, value *T) error) error {
	var key, data []byte
	var value *T
	var err error
	switch words := strings.Fields(packet); {
	case len(words) == 4 && words[0] == "update":
		if data, err = base64.StdEncoding.DecodeString(words[3]); err != nil {
			return err
		}
		if err = json.Unmarshal(data, &value); err != nil {
			return err
		}
		fallthrough
	case len(words) == 3 && words[0] == "delete":
		if key, err = base64.StdEncoding.DecodeString(words[2]); err != nil {
			return err
		}
		return handle(string(key), value)
	}
	return nil
}

// dial waits until an agent publishes a topic.
func (b bus) dial(ctx context.Context, agent, topic string) (net.Conn, error) {
	for {
		if conn, err := net.Dial("unixpacket", b.socket(agent, topic)); err == nil {
			return conn, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
