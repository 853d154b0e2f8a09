package proxytest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// UpstreamName is the only name in the certificate of a server from CA.Serve.
const UpstreamName = "upstream.test"

// CA issues the certificates of a test.
type CA struct {
	PEM  []byte
	Pool *x509.CertPool
	t    testing.TB
	cert *x509.Certificate
	key  ed25519.PrivateKey
}

// NewCA returns a fresh authority.
func NewCA(t testing.TB) *CA {
	ca := &CA{t: t, Pool: x509.NewCertPool()}
	pair := ca.sign(&x509.Certificate{Subject: pkix.Name{CommonName: "ca"}, IsCA: true, BasicConstraintsValid: true})
	parsed := Parse(t, pair)
	ca.PEM, ca.cert, ca.key = pair.Cert, parsed.Leaf, parsed.PrivateKey.(ed25519.PrivateKey)
	ca.Pool.AddCert(ca.cert)
	return ca
}

// Issue returns a certificate for a client or server of that name, which may be an IP address.
func (ca *CA) Issue(name string) *linkapi.KeyPair {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}}
	if ip := net.ParseIP(name); ip != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
	}
	return ca.sign(template)
}

func (ca *CA) sign(template *x509.Certificate) *linkapi.KeyPair {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(ca.t, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	parent, signer := ca.cert, ca.key
	if parent == nil {
		parent, signer = template, private
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, parent, public, signer)
	require.NoError(ca.t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(ca.t, err)
	return &linkapi.KeyPair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}
}

// Serve runs handler behind TLS, with HTTP/1.1 and HTTP/2, until the test ends. Client certificates are optional.
func (ca *CA) Serve(handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{
		Certificates: []tls.Certificate{Parse(ca.t, ca.Issue(UpstreamName))},
		NextProtos:   []string{"h2", "http/1.1"},
		ClientAuth:   tls.VerifyClientCertIfGiven,
		ClientCAs:    ca.Pool,
	}
	server.StartTLS()
	ca.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

// Layer returns a request layer that serves loopback and trusts the servers of Serve.
func (ca *CA) Layer() *linkapi.RequestLayer {
	return &linkapi.RequestLayer{Serving: ca.Issue("127.0.0.1"), UpstreamCA: ca.PEM, ServerName: UpstreamName}
}

// Parse readies a pair for crypto/tls.
func Parse(t testing.TB, pair *linkapi.KeyPair) tls.Certificate {
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	require.NoError(t, err)
	return parsed
}
