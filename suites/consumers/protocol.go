package consumers

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A protocol is what the target's settings say a claim is: its keys, the object that makes it, the verdict on that
// object, and how the gateway is asked who holds a key.
type protocol struct {
	resource schema.GroupVersionResource
	kind     string
	// finalizers is set for a controller that releases the keys of a terminating object.
	finalizers bool
	// refusal is the status by which the gateway says that nobody holds a key.
	refusal int
	// unissued is a key that no consumer is given.
	unissued credential

	keys    expression[[]claimedKey]
	object  expression[map[string]any]
	verdict expression[string]
	request expression[probe]
	holder  expression[string]
}

// A claimedKey is a credential, as the setting keys spells it.
type claimedKey struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Word      string `json:"word"`
}

// A probe is a GET that presents a key to the gateway.
type probe struct {
	Path    string            `json:"path"`
	Headers map[string]string `json:"headers"`
}

func readProtocol(setting func(string) string) (*protocol, error) {
	p := &protocol{}
	var err error
	if p.refusal, err = strconv.Atoi(setting("refusal")); err != nil || p.refusal < 300 || p.refusal > 599 {
		return nil, blame("refusal", "is %q; give an HTTP status from 300 to 599", setting("refusal"))
	}
	if len(validation.IsDNS1035Label(setting("resource"))) > 0 {
		return nil, blame("resource", "is %q; give the plural alone, such as routes", setting("resource"))
	}
	p.resource.Resource, p.finalizers = setting("resource"), setting("finalizers") == "true"
	if err := cmp.Or(
		p.keys.compile(setting, "keys", "a list of maps with kind, word and perhaps namespace", "claim"),
		p.object.compile(setting, "object", "a manifest", "claim", "keys"),
		p.verdict.compile(setting, "verdict", "text", "self"),
		p.request.compile(setting, "request", "a map with path and headers", "key", "date"),
		p.holder.compile(setting, "holder", "text", "headers", "body"),
	); err != nil {
		return nil, err
	}
	return p, p.rehearse()
}

// rehearse tries the expressions on each sort of claim, so that most mistakes show before any run. The plainest claim
// gives the kind of object and the unissued key.
func (p *protocol) rehearse() error {
	for i, s := range []PutConsumer{
		{Name: "sample", Key: unissuedWord},
		{Name: "sample", AccessKey: "Word_1"},
		{Name: "sample", Key: "word", AccessKey: "word", SnakeCase: true, Rate: 1, Invalid: true},
	} {
		e, object, err := p.render(s)
		if err != nil {
			return err
		}
		if i == 0 {
			p.unissued, p.kind = e.Credentials[0], object.GetKind()
			p.resource = object.GroupVersionKind().GroupVersion().WithResource(p.resource.Resource)
		}
		object.SetGeneration(1)
		if _, err := p.verdict.evaluate(map[string]any{"self": object.Object}); err != nil {
			return err
		}
		for _, c := range e.Credentials {
			if _, err := p.present(context.Background(), c); err != nil {
				return err
			}
		}
	}
	return nil
}

// render returns the edit that a step makes, and its manifest.
func (p *protocol) render(s PutConsumer) (edit, *unstructured.Unstructured, error) {
	e := edit{Consumer: refTo(s.Namespace, s.Name), Invalid: s.Invalid}
	claim := map[string]any{
		"name": s.Name, "namespace": e.Consumer.Namespace, "key": s.Key, "accessKey": s.AccessKey,
		"snakeCase": s.SnakeCase, "rate": s.Rate, "invalid": s.Invalid,
	}
	listed, err := p.keys.evaluate(map[string]any{"claim": claim})
	if err != nil {
		return e, nil, err
	}
	keys := map[string]any{}
	for _, k := range listed {
		if k.Kind == "" || keys[k.Kind] != nil || !slices.Contains([]string{"", e.Consumer.Namespace}, k.Namespace) {
			return e, nil, blame("keys", "must give each key a kind of its own, and either claim.namespace or no namespace")
		}
		if c := (credential{k.Namespace, k.Kind, k.Word}); c.Word != "" {
			e.Credentials, keys[k.Kind] = append(e.Credentials, c), c.variable()
		}
	}
	if len(keys) == 0 {
		return e, nil, blame("keys", "gives some claims no key; use claim.accessKey where claim.key is empty")
	}
	object := &unstructured.Unstructured{}
	if object.Object, err = p.object.evaluate(map[string]any{"claim": claim, "keys": keys}); err != nil {
		return e, nil, err
	}
	if kind := object.GroupVersionKind(); kind.Version == "" || kind.Kind == "" {
		return e, nil, blame("object", "must give a manifest with apiVersion and kind")
	}
	for _, field := range []string{"labels", "annotations"} {
		if _, _, err := unstructured.NestedStringMap(object.Object, "metadata", field); err != nil {
			return e, nil, blame("object", "must give %s as a map of text", field)
		}
	}
	object.SetNamespace(e.Consumer.Namespace)
	object.SetName(s.Name)
	return e, object, nil
}

// present returns the request that asks the gateway about a key.
func (p *protocol) present(ctx context.Context, c credential) (*http.Request, error) {
	date := time.Now().UTC().Format(http.TimeFormat)
	probe, err := p.request.evaluate(map[string]any{"key": c.variable(), "date": date})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://gateway"+probe.Path, nil)
	if err != nil || !strings.HasPrefix(probe.Path, "/") {
		return nil, blame("request", "gives the path %q; give that of a URL, starting with /", probe.Path)
	}
	for name, value := range probe.Headers {
		if len(validation.IsHTTPHeaderName(name)) > 0 || strings.ContainsFunc(value, unicode.IsControl) {
			return nil, blame("request", "gives the header %q; use letters, digits and hyphens, and one line as its value", name)
		}
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request, nil
}

// interpret returns the answer that a reply is.
func (p *protocol) interpret(c credential, reply *http.Response, body []byte) (a answer, err error) {
	a = answer{Credential: c, Status: reply.StatusCode}
	switch {
	case a.Status == http.StatusOK:
		headers := map[string]string{}
		for name := range reply.Header {
			headers[strings.ToLower(name)] = reply.Header.Get(name)
		}
		a.Name, err = p.holder.evaluate(map[string]any{"headers": headers, "body": strings.ToValidUTF8(string(body), "?")})
		a.Name = a.Name[:min(len(a.Name), maxNameBytes)]
	case a.Status == p.refusal && a.Status != http.StatusUnauthorized:
		a.Status, a.Sent = http.StatusUnauthorized, a.Status
	}
	return a, err
}
