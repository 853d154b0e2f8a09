package requests

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// identity is the TLS of a layer's two sides. A side whose config is nil speaks plain HTTP.
type identity struct {
	serving  *tls.Config
	upstream *tls.Config
	node     *tls.Certificate
}

func newIdentity(spec linkapi.RequestLayer) (identity, error) {
	var id identity
	if spec.Serving != nil {
		pair, err := tls.X509KeyPair(spec.Serving.Cert, spec.Serving.Key)
		if err != nil {
			return id, fmt.Errorf("the serving certificate: %w", err)
		}
		id.serving = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	}
	if len(spec.UpstreamCA) > 0 {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(spec.UpstreamCA) {
			return id, errors.New("the upstream CA holds no certificate in PEM")
		}
		id.upstream = &tls.Config{RootCAs: roots, ServerName: spec.ServerName, MinVersion: tls.VersionTLS12}
	} else if spec.ServerName != "" {
		return id, errors.New("a server name needs an upstream CA to verify it")
	}
	if spec.Client != nil {
		if id.serving == nil || id.upstream == nil {
			return id, errors.New("a client certificate needs TLS on both sides; give a serving certificate and an upstream CA")
		}
		pair, err := tls.X509KeyPair(spec.Client.Cert, spec.Client.Key)
		if err != nil {
			return id, fmt.Errorf("the client certificate: %w", err)
		}
		// The handshake proves that the client has the key. Whether the certificate is valid is for the upstream to say.
		id.node, id.serving.ClientAuth = &pair, tls.RequestClientCert
	}
	return id, nil
}

// upstreamFor returns the config with which to speak for a client. It carries
// the node's certificate only if the client presented that very certificate.
func (id identity) upstreamFor(client *tls.ConnectionState) *tls.Config {
	config := id.upstream.Clone()
	if id.node != nil && len(client.PeerCertificates) > 0 && bytes.Equal(client.PeerCertificates[0].Raw, id.node.Certificate[0]) {
		config.Certificates = []tls.Certificate{*id.node}
	}
	return config
}
