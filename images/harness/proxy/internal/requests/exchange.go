package requests

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"strconv"
	"time"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/kube"
	"github.com/aftershock/aftershock/internal/linkapi"
)

var errClientGone = errors.New("the client went away")

// exchange is one request on its way through a layer. Only its handler's goroutine touches it.
type exchange struct {
	*session
	in       *http.Request
	request  linkapi.Request
	arrived  time.Time
	recorded bool
	err      error

	// ctx is that of the upstream request.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// outliveClient stops the client's going away from ending ctx.
	outliveClient func() bool
	// compactions are those that a list's reply is known to be newer than.
	compactions []*compaction
	// view is set for a read that is served from a frozen view.
	view *catch
}

func newExchange(s *session, r *http.Request) *exchange {
	x := &exchange{session: s, in: r, request: kube.Describe(r), arrived: time.Now()}
	x.request.ID = s.layer.lastID.Add(1)
	ctx, cancel := context.WithCancelCause(s.layer.ctx)
	x.ctx, x.cancel = ctx, cancel
	x.outliveClient = context.AfterFunc(r.Context(), func() { cancel(errClientGone) })
	return x
}

func (x *exchange) run(w http.ResponseWriter) {
	defer func() { x.cancel(nil) }()
	defer x.record()
	if x.err = x.admit(); x.err != nil {
		panic(http.ErrAbortHandler)
	}
	if caught := x.fire(linkapi.Fail, nil); caught != nil {
		x.fail(w, caught.Rule)
		return
	}
	x.compactions = x.layer.watches.compactionsOf(x.request)
	proxy := httputil.ReverseProxy{
		Rewrite:       x.rewrite,
		Transport:     x,
		FlushInterval: -1,
		ModifyResponse: func(resp *http.Response) error {
			if err := x.onReply(resp); err != nil || !x.watchesOverWebSocket() {
				return err
			}
			return x.sendOverWebSocket(w, resp)
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { x.broke(err) },
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	proxy.ServeHTTP(w, x.in.WithContext(x.ctx))
	if x.err != nil {
		panic(http.ErrAbortHandler)
	}
}

// admit learns what it can from the request's body, and waits out a hold.
func (x *exchange) admit() error {
	body, whole, err := x.readRequestBody()
	if err != nil {
		return errClientGone
	}
	if encoding := kube.EncodingOf(x.in.Header); whole && encoding != nil {
		if x.request.Verb == linkapi.Create && x.request.Name == "" {
			x.request.Name = encoding.Object(body).Name
		}
		if x.request.Verb == linkapi.Delete && encoding.DeletesDry(body) {
			x.request.DryRun = true
		}
	}
	caught := x.fire(linkapi.HoldRequest, nil)
	if caught == nil {
		return nil
	}
	// A write that was delayed on its way still lands after its sender has died or given up.
	if linkapi.Changes(x.in.Method) && whole && !x.outliveClient() {
		x.ctx, x.cancel = context.WithCancelCause(x.layer.ctx)
	}
	return caught.await(x.ctx)
}

func (x *exchange) fail(w http.ResponseWriter, rule linkapi.Rule) {
	x.request.Status = rule.Status
	w.Header().Set("Content-Type", "application/json")
	if rule.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(rule.RetryAfterSeconds))
	}
	w.WriteHeader(rule.Status)
	status := kube.Failure(rule.Status, x.request)
	status.Details.RetryAfterSeconds = rule.RetryAfterSeconds
	_, _ = w.Write(status.JSON())
}

func (x *exchange) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme, r.Out.URL.Host = "http", x.layer.upstream
	if x.layer.identity.upstream != nil {
		r.Out.URL.Scheme = "https"
	}
	// ReverseProxy tidies these away, but a link must not change what is said.
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}
	if x.request.Verb == linkapi.Watch || x.isObjectWrite() || len(x.compactions) > 0 {
		r.Out.Header.Del("Accept-Encoding") // The layer has to read the reply.
	}
	if x.watchesOverWebSocket() {
		r.Out.Header.Del("Connection")
		r.Out.Header.Del("Upgrade")
	}
}

func (x *exchange) onReply(resp *http.Response) error {
	x.request.Status = resp.StatusCode
	if resp.StatusCode == http.StatusSwitchingProtocols {
		x.record()
		return x.applyReplyRules()
	}
	if err := x.inspect(resp); err != nil {
		return err
	}
	resp.Body = &replyBody{ReadCloser: resp.Body, exchange: x, unread: resp.ContentLength}
	return x.applyReplyRules()
}

// inspect reads what the layer needs from a successful Kubernetes reply, and may replace its body.
func (x *exchange) inspect(resp *http.Response) error {
	encoding := kube.EncodingOf(resp.Header)
	readable := encoding != nil && resp.StatusCode < http.StatusMultipleChoices
	switch {
	case x.request.Verb == linkapi.Watch:
		if readable {
			x.openWatch(resp, encoding)
		}
		x.record()
	case readable && x.request.Verb == linkapi.List && len(x.compactions) > 0:
		return x.inspectList(resp, encoding)
	case readable && x.isObjectWrite():
		body, _, err := peek(&resp.Body, maxPeek)
		x.request.ResourceVersion = encoding.Object(body).ResourceVersion
		return err
	}
	return nil
}

// isObjectWrite leaves out the one subresource whose bodies are somebody else's, and may be endless.
func (x *exchange) isObjectWrite() bool {
	return x.request.Verb != "" && linkapi.Changes(x.in.Method) && x.request.Subresource != "proxy"
}

func (x *exchange) applyReplyRules() error {
	if caught := x.fire(linkapi.HoldReply, nil); caught != nil {
		if err := caught.await(x.ctx); err != nil {
			return err
		}
	}
	if caught := x.fire(linkapi.DropReply, nil); caught != nil {
		return caught.broke()
	}
	return nil
}

func (x *exchange) fire(action linkapi.Action, event *linkapi.WatchEvent) *catch {
	x.request.Duration = time.Since(x.arrived)
	return x.layer.rules.fire(x.layer.link, action, x.request, event)
}

// broke notes why the client gets no whole reply. A rule breaks one stream, and a failed upstream the whole connection.
func (x *exchange) broke(err error) {
	switch {
	case errors.Is(err, errSent):
	case errors.Is(err, errByRule):
		x.err = err
	case x.ctx.Err() != nil || x.in.Context().Err() != nil:
		x.err = errClientGone
	default:
		x.err = fmt.Errorf("upstream: %w", err)
		x.reset()
	}
}

func (x *exchange) record() {
	if x.recorded {
		return
	}
	x.recorded = true
	x.request.Duration = time.Since(x.arrived)
	if x.err != nil {
		x.request.Error = x.err.Error()
	}
	x.layer.journal.Add(linkapi.Event{Kind: linkapi.RequestSeen, Link: x.layer.link, Request: x.request})
}
