package kube

import (
	"encoding/json"
	"net/http"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// Status is a failure as the API server reports one.
type Status struct {
	Code    int    `json:"code"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message"`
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

// Failure returns the status that the API server would give a verb along with this code.
func Failure(code int, verb linkapi.Verb) Status {
	status := Status{Code: code, Reason: reasons[code], Message: http.StatusText(code)}
	if code == http.StatusConflict && verb == linkapi.Create {
		status.Reason = "AlreadyExists"
	}
	return status
}

// Expired returns the status for a version that has been compacted away.
func Expired() Status {
	return Status{Code: http.StatusGone, Reason: reasons[http.StatusGone], Message: "too old resource version"}
}

// JSON returns the Status object.
func (s Status) JSON() []byte {
	body, _ := json.Marshal(struct { // Strings and a number always encode.
		Kind       string   `json:"kind"`
		APIVersion string   `json:"apiVersion"`
		Metadata   struct{} `json:"metadata"`
		Outcome    string   `json:"status"`
		Status
	}{Kind: "Status", APIVersion: "v1", Outcome: "Failure", Status: s})
	return body
}
