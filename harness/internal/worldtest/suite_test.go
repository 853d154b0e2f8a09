package worldtest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

const reference = `version: 1
name: reference
suite: notes
roles:
  front:
    image: IMAGE
    env: {PEER: "${link.front-back}", REASON: "${boot.reason}"}
    ports: {http: 8080}
    ready: {port: http, path: /user}
    files: [{path: /etc/notes/key.pem, content: "${serving.key}"}]
    reboot-status: 75
  back:
    image: IMAGE
    env: {ADDRESS: "${node.address}:8080", REASON: "${boot.reason}"}
    ports: {http: 8080}
    ready: {port: http}
    disks: [/data]
`

// notesSuite is two nodes, of which the front can call the back.
func notesSuite() *harness.Suite {
	return &harness.Suite{
		Name:      "notes",
		Roles:     []harness.Role{{Name: "front", Ports: []string{"http"}}, {Name: "back", Ports: []string{"http"}}},
		Links:     []harness.Link{{Name: "front-back", From: "front", To: "back", Port: "http"}},
		Reference: []byte(strings.ReplaceAll(reference, "IMAGE", notesImage())),
		Steps: []harness.StepKind{
			harness.Define("Calls a node.", (*driver).call),
			harness.Define("Calls a node in the background.", (*driver).send),
			harness.Define("Waits for the answers to those calls.", (*driver).join),
			harness.Define("Calls a node until it gives an answer.", (*driver).poll),
			harness.Define("Has the front dial the back's own address.", (*driver).bypass),
		},
		Invariants: []harness.Invariant{{Name: "answers-are-right", Check: answersAreRight}},
		Generate:   generate,
		Open:       func(_ context.Context, w harness.World) (harness.Driver, error) { return &driver{world: w}, nil },
	}
}

type call struct {
	Node string `yaml:"node" refers:"node"`
	Path string `yaml:"path"`
	// Want is a part of the answer.
	Want string `yaml:"want,omitempty"`
}

type (
	send   call
	poll   call
	join   struct{}
	bypass struct{}
)

func (call) Verb() string   { return "call" }
func (send) Verb() string   { return "send" }
func (poll) Verb() string   { return "poll" }
func (join) Verb() string   { return "join" }
func (bypass) Verb() string { return "bypass" }

type answer struct{ Path, Want, Got string }

func (answer) Kind() string     { return "notes.answer" }
func (a answer) String() string { return a.Path + " gave " + a.Got }

func answersAreRight(h *history.History) (j harness.Judgement) {
	for _, a := range history.All[answer](h) {
		j.Evidence++
		if !strings.Contains(a.Value.Got, a.Value.Want) {
			j.Violatef([]history.Event{a.Event}, "wanted %s", a.Value.Want)
		}
	}
	return j
}

type driver struct {
	world harness.World
	sent  []chan struct{}
}

func (*driver) Begin(context.Context) error { return nil }

func (d *driver) Audit(ctx context.Context) error {
	// Whatever happened to it, the note that the image came with is never empty.
	if got := d.get(ctx, "back", "/read?name=shipped"); got == "[]" {
		d.world.Record("back", answer{Path: "/read?name=shipped", Want: "some text", Got: got})
	}
	return d.call(ctx, call{Node: "front", Path: "/peer?to=/user", Want: "200 1234"})
}

func (d *driver) get(ctx context.Context, node, path string) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://node"+path, nil)
	if err != nil {
		return err.Error()
	}
	reply, err := d.world.Nodes(node)[0].Client("http").Do(request)
	if err != nil {
		return "no answer"
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return "no answer"
	}
	return string(body)
}

func (d *driver) call(ctx context.Context, c call) error {
	got := d.get(ctx, c.Node, c.Path)
	if ctx.Err() == nil {
		d.world.Record(c.Node, answer{Path: c.Path, Want: c.Want, Got: got})
	}
	return ctx.Err()
}

func (d *driver) send(_ context.Context, s send) error {
	answered := make(chan struct{})
	d.sent = append(d.sent, answered)
	d.world.Go(func(ctx context.Context) error {
		defer close(answered)
		return d.call(ctx, call(s))
	})
	return nil
}

func (d *driver) join(ctx context.Context, _ join) error {
	for _, answered := range d.sent {
		select {
		case <-answered:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (d *driver) poll(ctx context.Context, p poll) error {
	return d.world.Await(ctx, p.Want, 30*time.Second, func(ctx context.Context) (string, bool) {
		got := d.get(ctx, p.Node, p.Path)
		return got, strings.Contains(got, p.Want)
	})
}

func (d *driver) bypass(ctx context.Context, _ bypass) error {
	address := d.get(ctx, "back", "/env?name=ADDRESS")
	// The back can reach that address, so the front's failure is not a wrong one.
	if err := d.call(ctx, call{Node: "back", Path: "/dial?address=" + address, Want: "connected"}); err != nil {
		return err
	}
	return d.call(ctx, call{Node: "front", Path: fmt.Sprintf("/dial?wait=1s&address=%s", address), Want: "unreachable"})
}
