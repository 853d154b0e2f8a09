package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// maxPeek is more than the options of any deletion, or a request for a token, take.
const maxPeek = 1 << 16

// peek returns the start of a request's body, and leaves that to be read again.
func peek(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxPeek))
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
	return body, err
}

// deletesForReal reports whether a DELETE is known to be no dry run.
func deletesForReal(r *http.Request) bool {
	body, err := peek(r)
	var options metav1.DeleteOptions
	switch encoded, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00")); {
	case err != nil:
	case len(body) == 0:
		return !r.URL.Query().Has("dryRun")
	case isProtobuf:
		var envelope runtime.Unknown
		if err = envelope.Unmarshal(encoded); err == nil {
			err = options.Unmarshal(envelope.Raw)
		}
	default:
		err = json.Unmarshal(body, &options)
	}
	return err == nil && len(options.DryRun) == 0
}

// showsAbsent reports whether the API server's reply to a get or a deletion says that the object is not there.
func showsAbsent(req request, status int, body []byte) bool {
	var reply struct {
		Metadata metav1.ObjectMeta
		Details  metav1.StatusDetails
	}
	if json.Unmarshal(body, &reply) != nil {
		return false
	}
	if status == http.StatusNotFound { // With a version, the answer may be an old one.
		return req.subresource == "" && reply.Details.Name == req.name && req.query.Get("resourceVersion") == ""
	}
	grace := reply.Metadata.DeletionGracePeriodSeconds
	return req.verb == verbDelete && len(reply.Metadata.Finalizers) == 0 && (grace == nil || *grace == 0)
}
