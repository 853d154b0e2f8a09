package kube

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// jsonEncoding frames each watch event as a line.
type jsonEncoding struct{}

type jsonObject struct {
	Metadata Meta `json:"metadata"`
}

func (jsonEncoding) Object(body []byte) Meta { return decode[jsonObject](body).Metadata }

func (e jsonEncoding) ListVersion(body []byte) string { return e.Object(body).ResourceVersion }

func (jsonEncoding) DeletesDry(body []byte) bool {
	return len(decode[struct {
		DryRun []string `json:"dryRun"`
	}](body).DryRun) > 0
}

func (jsonEncoding) ReadFrame(stream *bufio.Reader) ([]byte, error) {
	frame, err := stream.ReadBytes('\n')
	if len(frame) > 0 && errors.Is(err, io.EOF) {
		return frame, nil
	}
	return frame, err
}

func (jsonEncoding) Event(frame []byte) linkapi.WatchEvent {
	event := decode[struct {
		Type   string     `json:"type"`
		Object jsonObject `json:"object"`
	}](frame)
	return watchEvent(event.Type, event.Object.Metadata)
}

func (jsonEncoding) ErrorFrame(status Status) []byte {
	return []byte(`{"type":"ERROR","object":` + string(status.JSON()) + "}\n")
}

// decode leaves empty what it cannot read: a body that makes no sense to the proxy is still passed on.
func decode[T any](data []byte) T {
	var value T
	_ = json.Unmarshal(data, &value)
	return value
}
