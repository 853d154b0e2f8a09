package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	restwatch "k8s.io/client-go/rest/watch"
)

// apiServer creates, gets, lists and watches config maps with the serializers of the
// real one. The nth map has version n, and no version is ever compacted.
type apiServer struct {
	format runtime.SerializerInfo

	mu      sync.Mutex
	objects []corev1.ConfigMap
	grown   chan struct{}
}

func newAPIServer(mediaType string) *apiServer {
	format, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	return &apiServer{format: format, grown: make(chan struct{})}
}

func (s *apiServer) add(name string) *corev1.ConfigMap {
	s.mu.Lock()
	defer s.mu.Unlock()
	object := corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, ResourceVersion: fmt.Sprint(len(s.objects) + 1)}}
	object.Data = map[string]string{"filler": strings.Repeat("line\n", 20_000)} // Larger than any buffer on the way.
	s.objects = append(s.objects, object)
	close(s.grown)
	s.grown = make(chan struct{})
	return &object
}

func (s *apiServer) snapshot() ([]corev1.ConfigMap, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]corev1.ConfigMap(nil), s.objects...), s.grown
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	encoder := scheme.Codecs.EncoderForVersion(s.format.Serializer, corev1.SchemeGroupVersion)
	w.Header().Set("Content-Type", s.format.MediaType)
	var out io.Writer = w
	flush := func() { _ = http.NewResponseController(w).Flush() }
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		out, flush = zipped, func() { _, _ = zipped.Flush(), http.NewResponseController(w).Flush() }
	}

	switch {
	case r.Method == http.MethodDelete:
		_ = encoder.Encode(&metav1.Status{Status: metav1.StatusSuccess}, out)
	case r.Method == http.MethodPost:
		var object corev1.ConfigMap
		body, _ := io.ReadAll(r.Body)
		if err := runtime.DecodeInto(s.format.Serializer, body, &object); err != nil {
			panic(err)
		}
		_ = encoder.Encode(s.add(object.Name), out)
	case r.URL.Query().Has("watch"):
		w.Header().Set("Content-Type", s.format.MediaType+";stream=watch")
		frames := streaming.NewEncoder(s.format.StreamSerializer.NewFrameWriter(out), s.format.StreamSerializer.Serializer)
		s.watch(r, restwatch.NewEncoder(frames, encoder), flush)
	case path.Base(r.URL.Path) != "configmaps":
		_ = encoder.Encode(&s.list(url.Values{"fieldSelector": {"metadata.name=" + path.Base(r.URL.Path)}}).Items[0], out)
	default:
		_ = encoder.Encode(s.list(r.URL.Query()), out)
	}
}

func (s *apiServer) list(query url.Values) *corev1.ConfigMapList {
	objects, _ := s.snapshot()
	if query.Get("resourceVersionMatch") == "Exact" {
		version, _ := strconv.Atoi(query.Get("resourceVersion"))
		objects = objects[:version]
	}
	list := &corev1.ConfigMapList{ListMeta: metav1.ListMeta{ResourceVersion: fmt.Sprint(len(objects))}}
	name, one := strings.CutPrefix(query.Get("fieldSelector"), "metadata.name=")
	list.Items = slices.DeleteFunc(objects, func(o corev1.ConfigMap) bool { return one && o.Name != name })
	return list
}

func (s *apiServer) watch(r *http.Request, events *restwatch.Encoder, flush func()) {
	sent, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	listing := r.URL.Query().Has("sendInitialEvents")
	if listing {
		sent = 0
	}
	for {
		objects, grown := s.snapshot()
		for ; sent < len(objects); sent++ {
			_ = events.Encode(&watch.Event{Type: watch.Added, Object: &objects[sent]})
		}
		if listing {
			listing = false
			_ = events.Encode(&watch.Event{Type: watch.Bookmark, Object: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
				ResourceVersion: fmt.Sprint(sent), Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"},
			}}})
		}
		flush()
		select {
		case <-grown:
		case <-r.Context().Done():
			return
		}
	}
}
