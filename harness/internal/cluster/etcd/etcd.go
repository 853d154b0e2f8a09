// Package etcd makes the few calls to a cluster's etcd that its faults and its reset need.
package etcd

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/aftershock/aftershock/harness/internal/pki"
)

// markerKey lies outside the API server's part of etcd.
var markerKey = []byte("/aftershock/compaction")

// Client speaks to etcd's JSON gateway, because an image need not have etcdctl.
type Client struct {
	url  string
	http *http.Client
}

type arguments struct {
	Key      []byte `json:"key,omitempty"`
	RangeEnd []byte `json:"range_end,omitempty"`
	KeysOnly bool   `json:"keys_only,omitempty"`
	Revision int64  `json:"revision,omitempty"`
}

type reply struct {
	Header struct {
		Revision int64 `json:"revision,string"`
	} `json:"header"`
	Found []struct {
		Key     []byte `json:"key"`
		Written string `json:"mod_revision"`
	} `json:"kvs"`
}

// Keys are the API server's, less their common prefix, by the revision at which each was last written.
type Keys map[string]string

// NewClient returns a client of the etcd at address (host:port), which has a certificate for localhost from ca and trusts
// the clients that ca signs.
func NewClient(address string, ca *pki.Authority) (*Client, error) {
	pair, err := ca.Client("aftershock")
	if err != nil {
		return nil, err
	}
	cert, err := pair.TLS()
	if err != nil {
		return nil, err
	}
	// A kept connection would be a dead one after a restore.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
		ServerName: "localhost", RootCAs: ca.Pool(), Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12,
	}}
	return &Client{url: "https://" + address + "/v3/kv/", http: &http.Client{Transport: transport}}, nil
}

// Revision returns etcd's present revision.
func (c *Client) Revision(ctx context.Context) (int64, error) {
	r, err := c.call(ctx, "range", arguments{Key: markerKey})
	return r.Header.Revision, err
}

// Keys returns all that there are.
func (c *Client) Keys(ctx context.Context) (Keys, error) {
	const prefix, afterPrefix = "/registry/", "/registry0"
	r, err := c.call(ctx, "range", arguments{Key: []byte(prefix), RangeEnd: []byte(afterPrefix), KeysOnly: true})
	keys := Keys{}
	for _, found := range r.Found {
		keys[found.Written] = string(found.Key[len(prefix):])
	}
	return keys, err
}

// DiscardHistory makes a new revision and compacts all before it away.
func (c *Client) DiscardHistory(ctx context.Context) error {
	r, err := c.call(ctx, "put", arguments{Key: markerKey})
	if err == nil {
		_, err = c.call(ctx, "compaction", arguments{Revision: r.Header.Revision})
	}
	return err
}

func (c *Client) call(ctx context.Context, method string, args arguments) (r reply, err error) {
	body, err := json.Marshal(args)
	if err != nil {
		return r, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+method, bytes.NewReader(body))
	if err != nil {
		return r, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return r, err
	}
	if response.StatusCode != http.StatusOK {
		return r, fmt.Errorf("etcd answered a %s with %s: %s", method, response.Status, body)
	}
	err = json.Unmarshal(body, &r)
	return r, err
}
