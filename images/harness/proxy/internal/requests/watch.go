package requests

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/kube"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// errExpired is the cause with which a watch's context ends when the client is to get 410 Gone.
var errExpired = errors.New("the watch has expired")

// watch is the body of a watch's reply, passed on event by event.
type watch struct {
	exchange *exchange
	request  linkapi.Request
	encoding kube.Encoding
	upstream io.Closer
	frames   *bufio.Reader
	pending  []byte
	gone     bool

	// ctx is apart from the exchange's, so that an expired watch still gets its last event out.
	ctx context.Context
	end context.CancelCauseFunc
}

func (x *exchange) openWatch(resp *http.Response, encoding kube.Encoding) {
	w := &watch{exchange: x, request: x.request, encoding: encoding, upstream: resp.Body, frames: bufio.NewReader(resp.Body)}
	w.ctx, w.end = context.WithCancelCause(x.ctx)
	context.AfterFunc(w.ctx, func() { _ = w.upstream.Close() })
	query := x.in.URL.Query()
	past := kube.PastVersion(x.request, query)
	var expired bool
	if x.compactions, expired = x.layer.watches.add(w, past); expired {
		x.request.Status = http.StatusGone
		w.end(errExpired)
	}
	if past == "" && !x.request.StreamedList {
		// It starts with every object, but nothing in it says which version that state has.
		x.layer.watches.relisted(x.compactions, x.request, "")
	}
	replaceBody(resp, w)
}

func (w *watch) Read(p []byte) (int, error) {
	for len(w.pending) == 0 {
		if w.gone {
			return 0, io.EOF
		}
		frame, err := w.next()
		if err != nil {
			w.exchange.layer.watches.remove(w)
		}
		if errors.Is(context.Cause(w.ctx), errExpired) {
			frame, err, w.gone = w.encoding.ErrorFrame(kube.Expired()), nil, true
		}
		if err != nil {
			return 0, err
		}
		w.pending = frame
	}
	n := copy(p, w.pending)
	w.pending = w.pending[n:]
	return n, nil
}

// next returns the next frame once the rules let it pass, or none if they drop it.
func (w *watch) next() ([]byte, error) {
	if w.ctx.Err() != nil {
		return nil, context.Cause(w.ctx)
	}
	frame, err := w.encoding.ReadFrame(w.frames)
	if err != nil {
		return nil, err
	}
	x, event := w.exchange, w.encoding.Event(frame)
	if pass, err := w.awaitThaw(event); err != nil || !pass {
		return nil, err
	}
	x.layer.rules.freezeAt(x.layer.link, w.request, event)
	if w.request.StreamedList && event.Type == "BOOKMARK" {
		// The first bookmark ends the list. Later ones are newer, and change nothing.
		x.layer.watches.relisted(x.compactions, w.request, event.ResourceVersion)
	}
	if x.layer.tracing && (linkapi.Match{}).Selects(w.request, &event) {
		x.layer.journal.Add(linkapi.Event{Kind: linkapi.EventSeen, Link: x.layer.link, Request: w.request, Object: &event})
	}
	if caught := x.fire(linkapi.HoldEvent, &event); caught != nil {
		if err := caught.await(w.ctx); err != nil {
			return nil, err
		}
	}
	if x.fire(linkapi.DropEvent, &event) != nil {
		return nil, nil
	}
	return frame, nil
}

func (w *watch) Close() error {
	w.exchange.layer.watches.remove(w)
	w.end(nil)
	return nil
}
