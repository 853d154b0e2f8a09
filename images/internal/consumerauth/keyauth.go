package consumerauth

import (
	"errors"
	"net/http"

	"k8s.io/apimachinery/pkg/util/json"
)

type keyAuth struct{}

func (keyAuth) Parse(config []byte) (Credential, error) {
	var c struct {
		Key string `json:"key"`
	}
	if json.Unmarshal(config, &c) != nil {
		return nil, errShape
	}
	if c.Key == "" {
		return nil, errors.New("key is required")
	}
	return apiKey(c.Key), nil
}

func (keyAuth) Presented(r *http.Request) string { return r.Header.Get("X-Api-Key") }

type apiKey string

func (k apiKey) Index() string { return string(k) }

// Verify has nothing left to check: knowing the index is the proof.
func (apiKey) Verify(*http.Request) bool { return true }
