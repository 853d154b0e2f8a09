package requests

import (
	"bufio"
	"errors"
	"io"
	"net/http"

	"github.com/gorilla/websocket"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/kube"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// errSent tells ReverseProxy that the reply has reached the client by other means.
var errSent = errors.New("sent over a WebSocket")

// watchesOverWebSocket reports whether the link is to end the client's WebSocket. It then makes a plain watch
// upstream, so that every rule works as on any other. A subprotocol may hold a browser's token, which would be lost.
func (x *exchange) watchesOverWebSocket() bool {
	return x.request.Verb == linkapi.Watch && websocket.IsWebSocketUpgrade(x.in) && len(websocket.Subprotocols(x.in)) == 0
}

// sendOverWebSocket sends each event of a watch as one message. A refusal is left to go as a plain reply.
func (x *exchange) sendOverWebSocket(w http.ResponseWriter, resp *http.Response) error {
	encoding := kube.EncodingOf(resp.Header)
	if encoding == nil || resp.StatusCode != http.StatusOK {
		return nil
	}
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, x.in, nil)
	if err != nil {
		return errSent // The upgrader has answered.
	}
	defer conn.Close()
	go func() {
		// Reading answers pings and a close.
		for {
			if _, _, err := conn.NextReader(); err != nil {
				x.cancel(errClientGone)
				return
			}
		}
	}()
	for frames := bufio.NewReader(resp.Body); err == nil; {
		var frame []byte
		if frame, err = encoding.ReadFrame(frames); err == nil {
			kind := websocket.BinaryMessage
			message, isText := encoding.Message(frame)
			if isText {
				kind = websocket.TextMessage
			}
			err = conn.WriteMessage(kind, message)
		}
	}
	if errors.Is(err, io.EOF) {
		_ = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""))
	}
	return errSent
}
