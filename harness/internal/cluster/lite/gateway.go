package lite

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

// marker is a key outside the API server's prefix.
var marker = []byte("/aftershock/compaction")

// gateway speaks the JSON form of etcd's API, which saves a gRPC client for three calls.
type gateway struct {
	url    string
	client *http.Client
}

type etcdRequest struct {
	Key      []byte `json:"key,omitempty"`
	Revision int64  `json:"revision,omitempty,string"`
}

func newGateway(address string, ca *pki.Authority, identity pki.Pair) (*gateway, error) {
	cert, err := identity.TLS()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{ServerName: "localhost", RootCAs: ca.Pool(), Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}
	// A connection that was kept would be dead after a restore.
	return &gateway{url: "https://" + address + "/v3/kv/", client: &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}}, nil
}

func (g *gateway) revision(ctx context.Context) (int64, error) {
	return g.call(ctx, "range", etcdRequest{Key: marker})
}

// compact makes a new revision and discards all before it.
func (g *gateway) compact(ctx context.Context) error {
	revision, err := g.call(ctx, "put", etcdRequest{Key: marker})
	if err == nil {
		_, err = g.call(ctx, "compaction", etcdRequest{Revision: revision})
	}
	return err
}

// call returns the revision in the header of etcd's reply.
func (g *gateway) call(ctx context.Context, method string, arguments etcdRequest) (int64, error) {
	body, err := json.Marshal(arguments)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.url+method, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	response, err := g.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return 0, err
	}
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("etcd answered %s with %s: %s", method, response.Status, body)
	}
	var reply struct {
		Header struct {
			Revision int64 `json:"revision,string"`
		} `json:"header"`
	}
	err = json.Unmarshal(body, &reply)
	return reply.Header.Revision, err
}
