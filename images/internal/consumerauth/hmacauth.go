package consumerauth

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/util/json"
)

// hmacAuth takes its header names and the lines that it signs from HTNN's
// plugin of the same name (mosn/htnn, plugins/plugins/hmacauth).
type hmacAuth struct{}

func (hmacAuth) Parse(config []byte) (Credential, error) {
	var c struct {
		AccessKey      string `json:"accessKey"`
		AccessKeySnake string `json:"access_key"`
		SecretKey      string `json:"secretKey"`
		SecretKeySnake string `json:"secret_key"`
	}
	if json.Unmarshal(config, &c) != nil {
		return nil, errShape
	}
	pair := hmacPair{
		access: cmp.Or(c.AccessKey, c.AccessKeySnake),
		secret: cmp.Or(c.SecretKey, c.SecretKeySnake),
	}
	switch {
	case c.AccessKey != "" && c.AccessKeySnake != "", c.SecretKey != "" && c.SecretKeySnake != "":
		return nil, errors.New("a field is given in both of its spellings")
	case pair.access == "":
		return nil, errors.New("accessKey is required")
	case pair.secret == "":
		return nil, errors.New("secretKey is required")
	}
	return pair, nil
}

func (hmacAuth) Presented(r *http.Request) string { return r.Header.Get("X-Hmac-Access-Key") }

type hmacPair struct{ access, secret string }

func (p hmacPair) Index() string { return p.access }

func (p hmacPair) Verify(r *http.Request) bool {
	signature, err := base64.StdEncoding.DecodeString(r.Header.Get("X-Hmac-Signature"))
	if err != nil {
		return false
	}
	mac := hmac.New(sha256.New, []byte(p.secret))
	mac.Write(fmt.Appendf(nil, "%s\n%s\n%s\n%s\n%s\n", r.Method, r.URL.Path, r.URL.Query().Encode(), p.access, r.Header.Get("Date")))
	return hmac.Equal(signature, mac.Sum(nil))
}
