package harness_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// web is a whole suite: a server, a step that asks it for a page, and an invariant on its answers.
var web = &harness.Suite{
	Name:       "web",
	Doc:        "A web server.",
	Roles:      []harness.Role{{Name: "server", Ports: []string{"http"}}},
	Steps:      []harness.StepKind{harness.Define("Asks for a page.", driver.get)},
	Invariants: []harness.Invariant{{Name: "pages-are-found", Doc: "Every page is found.", Check: pagesAreFound}},
	Open:       func(_ context.Context, w harness.World) (harness.Driver, error) { return driver{w}, nil },
	Reference: []byte(`{version: 1, name: nginx, suite: web,
  roles: {server: {image: nginx, ports: {http: 80}, ready: {port: http}}}}`),
}

type get struct {
	Path string `yaml:"path" doc:"The page."`
}

func (get) Verb() string { return "get" }

type status int

func (status) Kind() string     { return "web.status" }
func (s status) String() string { return http.StatusText(int(s)) }

type driver struct{ harness.World }

func (driver) Begin(context.Context) error       { return nil }
func (d driver) Audit(ctx context.Context) error { return d.get(ctx, get{Path: "/"}) }

func (d driver) get(ctx context.Context, s get) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://server"+s.Path, nil)
	if err != nil {
		return err
	}
	reply, err := d.Nodes("server")[0].Client("http").Do(request)
	if err != nil {
		return err
	}
	d.Record("server", status(reply.StatusCode))
	return reply.Body.Close()
}

func pagesAreFound(h *history.History) (j harness.Judgement) {
	for _, e := range history.All[status](h) {
		if j.Evidence++; e.Value != http.StatusOK {
			j.Violatef([]history.Event{e.Event}, "the answer was %s", e.Value)
		}
	}
	return j
}

// A suite of your own gets the whole command line.
func ExampleMain() {
	os.Args = []string{"webshock", "validate", "testdata/power-cut.yaml"}
	fmt.Println("exit code", harness.Main(web))
	// Output:
	// ok  web/power-cut  (3 steps)
	// exit code 0
}

func ExampleRun() {
	var t *testing.T // That of your test.

	result := harness.Run(t, web, harness.Scenario{Steps: []harness.Step{
		get{Path: "/"},
		step.PowerCut{Node: "server"},
		step.AwaitReady{Node: "server"},
		get{Path: "/"},
	}})
	t.Log(len(history.All[status](result.History)), "answers")
}

// Code that is written for testcontainers-go reaches a node through its Container.
func ExampleFunc() {
	var t *testing.T // That of your test.

	harness.Run(t, web, harness.Scenario{Steps: []harness.Step{
		harness.Func(func(ctx context.Context, w harness.World) error {
			url, err := w.Nodes("server")[0].Container().Endpoint(ctx, "http")
			t.Log("the server is at", url)
			return err
		}),
	}})
}

// An excuse asks what a fault does, and so covers every fault that does it.
func ExampleHas() {
	for _, fault := range []harness.Step{step.Crash{}, step.PowerCut{}, step.Partition{}} {
		span := history.Span{Verb: fault.Verb()}
		fmt.Println(span.Verb, harness.Has(span, step.Restarts), harness.Has(span, step.LosesUnsynced))
	}
	// Output:
	// crash true false
	// power-cut true true
	// partition false false
}
