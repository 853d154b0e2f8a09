package kube

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// Status is a failure as the API server reports one.
type Status struct {
	Code    int    `json:"code"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message"`
	// Details are left out of a watch's error in protobuf.
	Details Details `json:"details,omitzero"`
}

// Details say what a failure is about.
type Details struct {
	Name  string `json:"name,omitempty"`
	Group string `json:"group,omitempty"`
	// Resource goes by this key in all but a few of the API server's errors.
	Resource          string `json:"kind,omitempty"`
	RetryAfterSeconds int    `json:"retryAfterSeconds,omitempty"`
}

// reasons are what clients test for, ahead of the code.
var reasons = map[int]string{
	http.StatusBadRequest:            "BadRequest",
	http.StatusUnauthorized:          "Unauthorized",
	http.StatusForbidden:             "Forbidden",
	http.StatusNotFound:              "NotFound",
	http.StatusMethodNotAllowed:      "MethodNotAllowed",
	http.StatusNotAcceptable:         "NotAcceptable",
	http.StatusConflict:              "Conflict",
	http.StatusGone:                  "Expired",
	http.StatusRequestEntityTooLarge: "RequestEntityTooLarge",
	http.StatusUnsupportedMediaType:  "UnsupportedMediaType",
	http.StatusUnprocessableEntity:   "Invalid",
	http.StatusTooManyRequests:       "TooManyRequests",
	http.StatusInternalServerError:   "InternalError",
	http.StatusServiceUnavailable:    "ServiceUnavailable",
	http.StatusGatewayTimeout:        "Timeout",
}

// Failure returns the status that the API server would give a request along with this code. It has that server's
// message where programs are known to look for the words.
func Failure(code int, request linkapi.Request) Status {
	status := Status{Code: code, Reason: reasons[code], Message: http.StatusText(code)}
	if request.Resource == "" {
		return status
	}
	status.Details = Details{Name: request.Name, Group: request.Group, Resource: request.Resource}
	object := fmt.Sprintf("%s %q", strings.TrimSuffix(request.Resource+"."+request.Group, "."), request.Name)
	switch {
	case code == http.StatusNotFound:
		status.Message = object + " not found"
	case code == http.StatusConflict && request.Verb == linkapi.Create:
		status.Reason, status.Message = "AlreadyExists", object+" already exists"
	case code == http.StatusConflict:
		status.Message = "Operation cannot be fulfilled on " + object +
			": the object has been modified; please apply your changes to the latest version and try again"
	}
	return status
}

// Expired returns the status for a version that has been compacted away.
func Expired() Status {
	return Status{Code: http.StatusGone, Reason: reasons[http.StatusGone], Message: "too old resource version"}
}

// JSON returns the Status object.
func (s Status) JSON() []byte {
	return encode(struct {
		Kind       string   `json:"kind"`
		APIVersion string   `json:"apiVersion"`
		Metadata   struct{} `json:"metadata"`
		Outcome    string   `json:"status"`
		Status
	}{Kind: "Status", APIVersion: "v1", Outcome: "Failure", Status: s})
}
