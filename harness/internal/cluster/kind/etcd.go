package kind

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/aftershock/aftershock/harness/internal/engine"
)

// markerKey lies outside the API server's part of etcd.
var markerKey = []byte("/aftershock/compaction")

// etcdClient speaks to etcd's JSON gateway, because a node need not have etcdctl.
type etcdClient struct {
	url  string
	http *http.Client
}

type etcdRequest struct {
	Key      []byte `json:"key,omitempty"`
	Revision int64  `json:"revision,omitempty"`
}

func dialEtcd(ctx context.Context, node *engine.Container) (*etcdClient, error) {
	published, err := node.Published(ctx, etcdPort)
	if err != nil {
		return nil, err
	}
	ca, err := authority(ctx, node, "/etc/kubernetes/pki/etcd")
	if err != nil {
		return nil, err
	}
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
	return &etcdClient{url: "https://" + published + "/v3/kv/", http: &http.Client{Transport: transport}}, nil
}

func (c *etcdClient) revision(ctx context.Context) (int64, error) {
	return c.call(ctx, "range", etcdRequest{Key: markerKey})
}

func (c *etcdClient) discardHistory(ctx context.Context) error {
	revision, err := c.call(ctx, "put", etcdRequest{Key: markerKey})
	if err == nil {
		_, err = c.call(ctx, "compaction", etcdRequest{Revision: revision})
	}
	return err
}

// call returns the revision in the reply's header.
func (c *etcdClient) call(ctx context.Context, method string, arguments etcdRequest) (int64, error) {
	body, err := json.Marshal(arguments)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+method, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return 0, err
	}
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("etcd answered a %s with %s: %s", method, response.Status, body)
	}
	var reply struct {
		Header struct {
			Revision int64 `json:"revision,string"`
		} `json:"header"`
	}
	err = json.Unmarshal(body, &reply)
	return reply.Header.Revision, err
}
