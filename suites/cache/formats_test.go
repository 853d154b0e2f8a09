package cache

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
)

// canned answers every request alike.
type canned struct {
	media string
	body  []byte
}

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", c.media)
	_, _ = w.Write(c.body)
	return w.Result(), nil
}

func encodedNode(t *testing.T) []byte {
	var encoded bytes.Buffer
	require.NoError(t, protobuf.NewSerializer(nil, nil).Encode(&corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "7"},
	}, &encoded))
	return encoded.Bytes()
}

func TestAnAnswerIsReadInTheFormatThatWasAskedFor(t *testing.T) {
	const (
		metadata = `{"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadata","metadata":{"name":"a","resourceVersion":"7"}}`
		table    = `{"apiVersion":"meta.k8s.io/v1","kind":"Table","rows":[{"object":` + metadata + `}]}`
	)
	node, asJSON := canned{runtime.ContentTypeProtobuf, encodedNode(t)}, runtime.ContentTypeJSON
	for name, c := range map[string]struct {
		format string
		answer canned
		want   string
	}{
		"protobuf":               {asProtobuf, node, "resourceVersion 7"},
		"metadata":               {asMetadata, canned{asJSON, []byte(metadata)}, "resourceVersion 7"},
		"all for metadata":       {asMetadata, node, "resourceVersion 7"},
		"a table":                {asTable, canned{asJSON, []byte(table)}, "resourceVersion 7"},
		"protobuf unasked":       {"", node, "does not decode"},
		"JSON called protobuf":   {asProtobuf, canned{node.media, []byte(metadata)}, "does not decode"},
		"metadata for an object": {"", canned{asJSON, []byte(metadata)}, "with a meta.k8s.io/v1 PartialObjectMetadata"},
	} {
		d, w := drive("")
		w.node.transport = c.answer
		r := d.fetchObject(t.Context(), Get{Resource: nodes, Name: "a", Format: c.format}.request())
		require.Contains(t, r.String(), c.want, name)
	}
}

func TestAWatchInProtobufBecomesOneInJSON(t *testing.T) {
	frame, err := (&metav1.WatchEvent{Type: "ADDED", Object: runtime.RawExtension{Raw: encodedNode(t)}}).Marshal()
	require.NoError(t, err)
	var stream, converted bytes.Buffer
	_, err = protobuf.LengthDelimitedFramer.NewFrameWriter(&stream).Write(frame)
	require.NoError(t, err)
	require.ErrorIs(t, convertEvents(io.NopCloser(&stream), &converted), io.EOF)
	require.Contains(t, converted.String(), `{"type":"ADDED","object":{"kind":"Node","apiVersion":"v1","metadata":{"name":"a"`)
}
