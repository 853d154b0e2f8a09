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

// Encoding is one of the API's wire formats. What it cannot decode comes back empty.
type Encoding interface {
	// Object returns the metadata of an encoded object.
	Object(body []byte) Meta
	// ListVersion returns the resource version of an encoded list.
	ListVersion(body []byte) string
	// DeletesDry reports whether encoded delete options ask for a dry run.
	DeletesDry(body []byte) bool
	// ReadFrame returns the next event of a watch, byte for byte as it was sent.
	ReadFrame(stream *bufio.Reader) ([]byte, error)
	// Event describes a frame.
	Event(frame []byte) linkapi.WatchEvent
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

func watchEvent(eventType string, meta Meta) linkapi.WatchEvent {
	return linkapi.WatchEvent{Type: eventType, Namespace: meta.Namespace, Name: meta.Name, ResourceVersion: meta.ResourceVersion}
}
