// Package etcd_test is a suite written from outside the harness: a three-member
// etcd, judged for linearizability under partitions and power cuts.
package etcd_test

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/draw"
	"github.com/aftershock/aftershock/harness/history"
)

//go:embed target.yaml
var target []byte

var suite = &harness.Suite{
	Name:       "etcd",
	Doc:        "A replicated register, with a client at each member.",
	Roles:      []harness.Role{{Name: "member", Ports: []string{"client", "peer"}, Replicated: true}},
	Links:      []harness.Link{{Name: "peers", From: "member", To: "member", Port: "peer"}},
	Steps:      []harness.StepKind{harness.Define("Waits until further writes are acknowledged.", (*driver).awaitWrites)},
	Invariants: []harness.Invariant{{Name: "linearizable", Doc: "The calls fit one order.", Check: linearizable}},
	Reference:  target,
	Open:       func(_ context.Context, w harness.World) (harness.Driver, error) { return &driver{world: w}, nil },
	Workload:   workload,
}

type awaitWrites struct {
	Count int `yaml:"count" doc:"How many."`
}

func (awaitWrites) Verb() string { return "await-writes" }

func workload(s *draw.Script) {
	s.Play(draw.Plot{Work: func() { s.Add(awaitWrites{Count: 10}) }})
}

// A call is a read or a write of the one key. A write is also recorded as it begins, since a history can stop anywhere.
type call struct {
	Began   time.Duration
	Write   bool
	Value   string
	Unknown bool // A write with no answer may take effect at any later time.
}

func (call) Kind() string { return "etcd.call" }

func (c call) String() string {
	verb := "read"
	if c.Write {
		verb = "wrote"
	}
	if c.Unknown {
		verb = "is writing"
	}
	return fmt.Sprintf("%s %q", verb, c.Value)
}

type driver struct {
	world  harness.World
	writes atomic.Int64
}

func (d *driver) Begin(context.Context) error {
	for _, member := range d.world.Nodes("member") {
		d.world.Go(func(ctx context.Context) error {
			for n := 0; ctx.Err() == nil; n++ {
				d.readThenWrite(ctx, member, fmt.Sprint(member.Name(), "/", n))
				time.Sleep(20 * time.Millisecond) // The pace of the workload.
			}
			return nil
		})
	}
	return nil
}

func (d *driver) Audit(ctx context.Context) error { return d.awaitWrites(ctx, awaitWrites{Count: 10}) }

func (d *driver) awaitWrites(ctx context.Context, s awaitWrites) error {
	before := d.writes.Load()
	return d.world.Await(ctx, fmt.Sprint(s.Count, " writes"), time.Minute, func(context.Context) (string, bool) {
		done := int(d.writes.Load() - before)
		return fmt.Sprint(done), done >= s.Count
	})
}

// readThenWrite reads first, so that a lost value is seen before it is overwritten.
func (d *driver) readThenWrite(ctx context.Context, member harness.Node, value string) {
	began := d.world.Now()
	read, err := post(ctx, member, "range", "")
	if err != nil {
		return
	}
	d.world.Record(member.Name(), call{Began: began, Value: read})

	began = d.world.Now()
	d.world.Record(member.Name(), call{Began: began, Write: true, Value: value, Unknown: true})
	if _, err = post(ctx, member, "put", value); err == nil {
		d.world.Record(member.Name(), call{Began: began, Write: true, Value: value})
		d.writes.Add(1)
	}
}

// post calls etcd's JSON gateway, and returns the value in the reply.
func post(ctx context.Context, member harness.Node, method, value string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	body, _ := json.Marshal(map[string][]byte{"key": []byte("k"), "value": []byte(value)})
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://etcd/v3/kv/"+method, bytes.NewReader(body))
	reply, err := member.Client("client").Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", method, reply.Status)
	}
	var answer struct{ Kvs []struct{ Value []byte } }
	if err := json.NewDecoder(reply.Body).Decode(&answer); err != nil || len(answer.Kvs) == 0 {
		return "", err
	}
	return string(answer.Kvs[0].Value), nil
}

var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		c := input.(call)
		return c.Write || c.Value == state, c.Value
	},
}

func linearizable(h *history.History) (j harness.Judgement) {
	calls, seen, answered := history.All[call](h), map[string]bool{}, map[string]bool{}
	for _, c := range calls {
		seen[c.Value.Value] = seen[c.Value.Value] || !c.Value.Write
		answered[c.Value.Value] = answered[c.Value.Value] || c.Value.Write && !c.Value.Unknown
	}
	var operations []porcupine.Operation
	var events []history.Event
	for _, c := range calls {
		returned := c.At
		if c.Value.Unknown {
			// Values are unique, so one that nobody read may as well not have been written.
			if returned = history.Never; !seen[c.Value.Value] || answered[c.Value.Value] {
				continue
			}
		}
		operations = append(operations, porcupine.Operation{Input: c.Value, Call: int64(c.Value.Began), Return: int64(returned)})
		events = append(events, c.Event)
	}
	j.Evidence = len(operations)
	if result, info := porcupine.CheckOperationsVerbose(register, operations, 0); result == porcupine.Illegal {
		fitted := 0
		for _, order := range info.PartialLinearizations()[0] {
			fitted = max(fitted, len(order))
		}
		j.Violatef(events[max(0, fitted-3):min(len(events), fitted+3)], "no order fits more than %d of the %d calls", fitted, len(events))
	}
	return j
}
