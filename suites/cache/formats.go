package cache

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// maxFrame is more than any object that the API server takes.
const maxFrame = 4 << 20

var protobufCodec = func() runtime.Decoder {
	scheme := runtime.NewScheme()
	types := runtime.NewSchemeBuilder(
		corev1.AddToScheme, coordinationv1.AddToScheme, rbacv1.AddToScheme, metav1.AddMetaToScheme,
	)
	utilruntime.Must(types.AddToScheme(scheme))
	return protobuf.NewSerializer(scheme, scheme)
}()

// negotiating is a transport that asks as a request's client would, and turns protobuf that it asked for into JSON.
type negotiating struct {
	request
	next http.RoundTripper
}

func (d *driver) clientFor(q request) *http.Client {
	return &http.Client{Transport: negotiating{q, d.transport()}}
}

// accept returns the Accept header of client-go's typed client, of its metadata client, or of kubectl.
func (n negotiating) accept(list bool) string {
	const meta = ";g=meta.k8s.io;v=v1,"
	kind := "PartialObjectMetadata"
	if list {
		kind += "List"
	}
	switch {
	case n.protobuf:
		return runtime.ContentTypeProtobuf + ",application/json"
	case n.Form == asMetadata:
		as := ";as=" + kind + meta
		return runtime.ContentTypeProtobuf + as + "application/json" + as + "application/json"
	case n.Form == asTable:
		return "application/json;as=Table" + meta + "application/json"
	}
	return "application/json"
}

func (n negotiating) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	watch := req.URL.Query().Has("watch")
	accept := n.accept(!watch && req.URL.Path == pathOf(n.Resource, n.namespace()))
	req.Header.Set("Accept", accept)
	req.Header.Set("User-Agent", n.agent)
	resp, err := n.next.RoundTrip(req)
	if err != nil || !strings.HasPrefix(accept, runtime.ContentTypeProtobuf) ||
		!strings.HasPrefix(resp.Header.Get("Content-Type"), runtime.ContentTypeProtobuf) {
		return resp, err
	}
	convert := convertObject
	if watch && resp.StatusCode == http.StatusOK {
		convert = convertEvents
	}
	from := resp.Body
	converted, to := io.Pipe()
	go func() { _ = to.CloseWithError(convert(from, to)) }()
	resp.Header.Set("Content-Type", "application/json")
	resp.Body, resp.ContentLength = convertedBody{converted, from}, -1
	return resp, nil
}

type convertedBody struct {
	*io.PipeReader
	source io.Closer
}

func (b convertedBody) Close() error {
	_ = b.PipeReader.Close() // It cannot fail.
	return b.source.Close()
}

func convertObject(from io.ReadCloser, to io.Writer) error {
	data, err := io.ReadAll(from)
	if err == nil {
		_, err = to.Write(toJSON(data))
	}
	return err
}

func convertEvents(from io.ReadCloser, to io.Writer) error {
	frames := protobuf.LengthDelimitedFramer.NewFrameReader(from)
	for frame := make([]byte, maxFrame); ; {
		size, err := frames.Read(frame)
		if err != nil {
			return err
		}
		var e metav1.WatchEvent
		if err := e.Unmarshal(bytes.Clone(frame[:size])); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(to, `{"type":%q,"object":%s}`, e.Type, toJSON(e.Object.Raw)); err != nil {
			return err
		}
	}
}

// toJSON gives for bad protobuf what is bad JSON, so that both are found unreadable in the same place.
func toJSON(data []byte) []byte {
	decoded, kind, err := protobufCodec.Decode(data, nil, nil)
	if err == nil {
		decoded.GetObjectKind().SetGroupVersionKind(*kind)
		data, err = json.Marshal(decoded)
	}
	if err != nil {
		return []byte("bad protobuf")
	}
	return data
}
