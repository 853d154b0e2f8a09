package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/aftershock/aftershock/images/internal/consumertable"
)

func entry(name, plugin, config string) consumertable.Entry {
	return consumertable.Entry{Namespace: "shop", Name: name, Auth: map[string]json.RawMessage{plugin: []byte(config)}}
}

func ask(g *gateway, path string, header http.Header) string {
	r := httptest.NewRequest(http.MethodGet, path, nil)
	r.Header = header
	w := httptest.NewRecorder()
	g.handler().ServeHTTP(w, r)
	return fmt.Sprint(w.Code, " ", strings.TrimSpace(w.Body.String()))
}

func key(k string) http.Header { return http.Header{"X-Api-Key": {k}} }

func TestKeysAreExactAndScoped(t *testing.T) {
	g := &gateway{}
	assert.Equal(t, "503 no table yet", ask(g, "/shop/keyAuth", key("k")))
	g.load([]consumertable.Entry{
		entry("broken", "keyAuth", `{}`),
		entry("first", "keyAuth", `{"key":"k"}`),
		entry("second", "keyAuth", `{"key":"k"}`),
	})
	assert.Equal(t, "200 first", ask(g, "/shop/keyAuth", key("k")))
	assert.Equal(t, "401 unauthorized", ask(g, "/shop/keyAuth", key("K")))
	assert.Equal(t, "401 unauthorized", ask(g, "/shop/keyAuth", http.Header{}))
	assert.Equal(t, "401 unauthorized", ask(g, "/bank/keyAuth", key("k")))
	assert.Equal(t, "401 unauthorized", ask(g, "/shop/hmacAuth", http.Header{"X-Hmac-Access-Key": {"k"}}))
	assert.Equal(t, "404 no such plugin", ask(g, "/shop/oidc", key("k")))
	g.load(nil)
	assert.Equal(t, "401 unauthorized", ask(g, "/shop/keyAuth", key("k")))
}

func TestSignaturesAreChecked(t *testing.T) {
	g := &gateway{}
	g.load([]consumertable.Entry{entry("signer", "hmacAuth", `{"access_key":"a","secretKey":"s"}`)})
	signedWith := func(secret string) http.Header {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte("GET\n/shop/hmacAuth\na=1&b=2\na\ntoday\n"))
		return http.Header{"X-Hmac-Access-Key": {"a"}, "Date": {"today"}, "X-Hmac-Signature": {base64.StdEncoding.EncodeToString(mac.Sum(nil))}}
	}
	assert.Equal(t, "200 signer", ask(g, "/shop/hmacAuth?b=2&a=1", signedWith("s")))
	assert.Equal(t, "401 unauthorized", ask(g, "/shop/hmacAuth?b=2&a=1", signedWith("other")))
	assert.Equal(t, "401 unauthorized", ask(g, "/shop/hmacAuth?b=3&a=1", signedWith("s")))
}

func TestFollowerOutlivesFailuresAndLoadsOnlyReadableTables(t *testing.T) {
	table := func(name string) *corev1.Secret {
		data, err := consumertable.Encode([]consumertable.Entry{entry(name, "keyAuth", `{"key":"k"}`)})
		require.NoError(t, err)
		return &corev1.Secret{Data: map[string][]byte{consumertable.DataKey: data}}
	}
	first, second := watch.NewRaceFreeFake(), watch.NewRaceFreeFake()
	first.Add(table("one"))
	first.Modify(&corev1.Secret{})
	first.Delete(table("deleted"))
	first.Error(&metav1.Status{Code: http.StatusGone})
	second.Add(table("two"))
	second.Stop()

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	watches := []watch.Interface{nil, first, second}
	var loaded []string
	follower{
		watch: func(_ context.Context, o metav1.ListOptions) (watch.Interface, error) {
			assert.Equal(t, metav1.ListOptions{FieldSelector: "metadata.name=consumer-table"}, o)
			w := watches[0]
			if watches = watches[1:]; len(watches) == 0 {
				cancel()
			}
			if w == nil {
				return nil, errors.New("connection refused")
			}
			return w, nil
		},
		load:         func(e []consumertable.Entry) { loaded = append(loaded, e[0].Name) },
		retryPeriod:  time.Millisecond,
		watchTimeout: time.Hour,
	}.run(ctx)
	assert.Equal(t, []string{"one", "two"}, loaded)
}
