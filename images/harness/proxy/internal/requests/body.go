package requests

import (
	"bytes"
	"errors"
	"io"
	"net/http"
)

// maxPeek is well above the 3 MiB that the API server accepts in a request.
const maxPeek = 8 << 20

// readRequestBody reads a body ahead, unless it is large or may be a stream that waits for the reply.
func (x *exchange) readRequestBody() (body []byte, whole bool, err error) {
	switch length := x.in.ContentLength; {
	case length == 0:
		return nil, true, nil
	case length > maxPeek, length < 0 && !x.isObjectWrite():
		return nil, false, nil
	}
	body, whole, err = peek(&x.in.Body, maxPeek)
	if whole {
		// The original cannot be read, even for its end, once the client has gone.
		x.in.Body = io.NopCloser(bytes.NewReader(body))
	}
	return body, whole, err
}

// peek reads up to limit bytes of a body and puts them back.
func peek(body *io.ReadCloser, limit int64) (start []byte, whole bool, err error) {
	start, err = io.ReadAll(io.LimitReader(*body, limit))
	*body = prepend(start, *body)
	return start, err == nil && int64(len(start)) < limit, err
}

func prepend(start []byte, body io.ReadCloser) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), body), body}
}

// replaceBody gives a reply a body of the layer's own making.
func replaceBody(resp *http.Response, body io.ReadCloser) {
	resp.Body, resp.ContentLength = body, -1
	resp.Header.Del("Content-Length")
}

// replyBody tells its exchange why a reply was cut short, which ReverseProxy would only log.
type replyBody struct {
	io.ReadCloser
	exchange *exchange
	// unread counts down from the Content-Length, or from -1 if there is none.
	unread int64
	ended  bool
}

func (b *replyBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.unread -= int64(n)
	b.ended = err != nil
	// A client that has every byte may leave before the upstream has said that it is done.
	if b.ended && !errors.Is(err, io.EOF) && b.unread != 0 {
		b.exchange.broke(err)
	}
	return n, err
}

func (b *replyBody) Close() error {
	if !b.ended && b.exchange.err == nil {
		b.exchange.err = errClientGone
	}
	return b.ReadCloser.Close()
}
