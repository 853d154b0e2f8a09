package kube

import (
	"bufio"
	"mime"
	"net/http"
	"strings"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// Meta is the part of an object's metadata that the proxy reads.
type Meta struct {
	Name            string `json:"name"`
	Namespace       string `json:"namespace"`
	ResourceVersion string `json:"resourceVersion"`
}

// Event describes an event about the object.
func (m Meta) Event(eventType string) linkapi.WatchEvent {
	return linkapi.WatchEvent{Type: eventType, Namespace: m.Namespace, Name: m.Name, ResourceVersion: m.ResourceVersion}
}

// endOfListAnnotation marks the bookmark that follows the objects of a streamed list.
const endOfListAnnotation = "k8s.io/initial-events-end"

// Encoding is one of the API's wire formats. What it cannot decode comes back empty.
type Encoding interface {
	// Object returns the metadata of an encoded object.
	Object(body []byte) Meta
	// ListVersion returns the resource version of an encoded list.
	ListVersion(body []byte) string
	// Items returns the items of an encoded list, each as a whole object with its kind.
	Items(list []byte) [][]byte
	// EndOfList returns the object of the bookmark that would end an encoded list, were it streamed.
	EndOfList(list []byte) []byte
	// DeletesDry reports whether encoded delete options ask for a dry run.
	DeletesDry(body []byte) bool
	// ReadFrame returns the next event of a watch, byte for byte as it was sent.
	ReadFrame(stream *bufio.Reader) ([]byte, error)
	// Event describes a frame.
	Event(frame []byte) linkapi.WatchEvent
	// Frame returns the frame of an event about an encoded object.
	Frame(eventType string, object []byte) []byte
	// Message returns a frame as it goes over a WebSocket.
	Message(frame []byte) (message []byte, isText bool)
	// ErrorFrame returns the frame of an ERROR event.
	ErrorFrame(status Status) []byte
}

// EncodingOf returns the encoding of a body with these headers, or nil if the proxy cannot read it.
func EncodingOf(header http.Header) Encoding {
	mediaType, _, err := mime.ParseMediaType(header.Get("Content-Type"))
	switch {
	case err != nil || header.Get("Content-Encoding") != "":
		return nil
	case strings.EqualFold(mediaType, "application/json"):
		return jsonEncoding{}
	case strings.EqualFold(mediaType, "application/vnd.kubernetes.protobuf"):
		return protobufEncoding{}
	}
	return nil
}
