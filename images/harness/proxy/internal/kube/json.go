package kube

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// jsonEncoding frames each watch event as a line.
type jsonEncoding struct{}

type jsonObject struct {
	Metadata Meta `json:"metadata"`
}

func (jsonEncoding) Object(body []byte) Meta { return decode[jsonObject](body).Metadata }

func (e jsonEncoding) ListVersion(body []byte) string { return e.Object(body).ResourceVersion }

type jsonList struct {
	Kind       string                       `json:"kind"`
	APIVersion string                       `json:"apiVersion"`
	Metadata   Meta                         `json:"metadata"`
	Items      []map[string]json.RawMessage `json:"items"`
}

// typed gives an object the kind of the list's items. Those of a built-in resource do not state theirs.
func (l jsonList) typed(object map[string]json.RawMessage) []byte {
	kind := encode(strings.TrimSuffix(l.Kind, "List"))
	if len(l.Items) > 0 && l.Items[0]["kind"] != nil {
		kind = l.Items[0]["kind"]
	}
	whole := map[string]json.RawMessage{"kind": kind, "apiVersion": encode(l.APIVersion)}
	maps.Copy(whole, object)
	return encode(whole)
}

func (jsonEncoding) Items(body []byte) (items [][]byte) {
	list := decode[jsonList](body)
	for _, item := range list.Items {
		items = append(items, list.typed(item))
	}
	return items
}

func (jsonEncoding) EndOfList(body []byte) []byte {
	list := decode[jsonList](body)
	return list.typed(map[string]json.RawMessage{"metadata": encode(map[string]any{
		"resourceVersion": list.Metadata.ResourceVersion, "annotations": map[string]string{endOfListAnnotation: "true"},
	})})
}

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
	return event.Object.Metadata.Event(event.Type)
}

func (jsonEncoding) Frame(eventType string, object []byte) []byte {
	return fmt.Appendf(nil, `{"type":%q,"object":%s}`+"\n", eventType, object)
}

func (jsonEncoding) Message(frame []byte) ([]byte, bool) { return frame, true }

func (e jsonEncoding) ErrorFrame(status Status) []byte { return e.Frame("ERROR", status.JSON()) }

// encode is for values that always encode.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

// decode leaves empty what it cannot read: a body that makes no sense to the proxy is still passed on.
func decode[T any](data []byte) T {
	var value T
	_ = json.Unmarshal(data, &value)
	return value
}
