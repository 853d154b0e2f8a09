package pki

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/aftershock/aftershock/harness/step"
)

func TestKubeconfigReachesAServerAsItsUser(t *testing.T) {
	made, err := NewAuthority("test")
	require.NoError(t, err)
	ca, err := LoadAuthority(made.Cert, made.Key)
	require.NoError(t, err)
	serving, err := ca.Serving("kubernetes", "127.0.0.1")
	require.NoError(t, err)
	cert, err := serving.TLS()
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		subject := r.TLS.PeerCertificates[0].Subject
		_, _ = fmt.Fprint(w, subject.CommonName, subject.Organization)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{cert}, ClientCAs: made.Pool(), ClientAuth: tls.RequireAndVerifyClientCert}
	server.StartTLS()
	defer server.Close()

	ask := func(issuer *Authority, serverName string) (string, error) {
		user, err := issuer.Client("system:node:edge-1", "system:nodes")
		require.NoError(t, err)
		text, err := Kubeconfig{Server: server.URL, ServerName: serverName, CA: ca.Cert, Client: user}.Text()
		require.NoError(t, err)
		config, err := clientcmd.RESTConfigFromKubeConfig(text)
		require.NoError(t, err)
		client, err := rest.HTTPClientFor(config)
		require.NoError(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, config.Host, nil)
		require.NoError(t, err)
		response, err := client.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	for _, name := range []string{"", "kubernetes"} {
		who, err := ask(ca, name)
		require.NoError(t, err)
		assert.Equal(t, "system:node:edge-1[system:nodes]", who)
	}
	_, err = ask(ca, "elsewhere")
	require.ErrorContains(t, err, "not elsewhere")
	stranger, err := NewAuthority("test")
	require.NoError(t, err)
	_, err = ask(stranger, "")
	require.Error(t, err)
}

func TestLoadAuthorityRefusesWhatCannotSign(t *testing.T) {
	ca, err := NewAuthority("test")
	require.NoError(t, err)
	leaf, err := ca.Client("user")
	require.NoError(t, err)
	_, err = LoadAuthority(leaf.Cert, leaf.Key)
	require.ErrorContains(t, err, "may not sign")
	_, err = LoadAuthority(ca.Cert, leaf.Key)
	require.ErrorContains(t, err, "does not match")
}

func TestCertificatesOutlastEveryMoveOfAClock(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	// This is how kubeadm makes its authority.
	young, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "kubernetes"}, key)
	require.NoError(t, err)
	certPEM, _ := cert.EncodeCertificates(young)
	keyPEM, _ := keyutil.MarshalPrivateKeyToPEM(key)
	ca, err := LoadAuthority(certPEM, keyPEM)
	require.NoError(t, err)
	serving, err := ca.Serving("node")
	require.NoError(t, err)
	parsed, err := serving.TLS()
	require.NoError(t, err)
	for _, by := range []time.Duration{-step.MaxClockMove, step.MaxClockMove} {
		_, err = parsed.Leaf.Verify(x509.VerifyOptions{Roots: ca.Pool(), CurrentTime: time.Now().Add(by)})
		require.NoError(t, err)
	}
	original := x509.NewCertPool()
	original.AddCert(young)
	_, err = parsed.Leaf.Verify(x509.VerifyOptions{Roots: original})
	require.NoError(t, err, "the cluster goes on trusting the certificate that it has")
}

func TestAServerWithItsAuthoritysNameDoesNotLookSelfSigned(t *testing.T) {
	ca, err := NewAuthority("kubernetes")
	require.NoError(t, err)
	serving, err := ca.Serving("kubernetes")
	require.NoError(t, err)
	pair, err := serving.TLS()
	require.NoError(t, err)
	assert.NotEqual(t, pair.Leaf.RawIssuer, pair.Leaf.RawSubject)
	assert.NotEmpty(t, pair.Leaf.AuthorityKeyId)
}
