// Package pki issues the certificates of a world and writes kubeconfig files. Everything is PEM.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"
)

// validity is how long before and after its issue a certificate is good. It covers every move of a node's clock.
const validity = 365 * 24 * time.Hour

// Pair is a certificate and its private key.
type Pair struct{ Cert, Key []byte }

// TLS returns the pair in the form that crypto/tls takes.
func (p Pair) TLS() (tls.Certificate, error) { return tls.X509KeyPair(p.Cert, p.Key) }

// Authority is a certificate authority. It is safe for concurrent use.
type Authority struct {
	Pair

	cert *x509.Certificate
	key  crypto.PrivateKey
}

// NewAuthority returns a new self-signed authority.
func NewAuthority(name string) (*Authority, error) {
	pair, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}, nil)
	if err != nil {
		return nil, err
	}
	return LoadAuthority(pair.Cert, pair.Key)
}

// LoadAuthority returns the authority with this certificate and key, such as the one that kubeadm made.
func LoadAuthority(cert, key []byte) (*Authority, error) {
	pair := Pair{Cert: cert, Key: key}
	parsed, err := pair.TLS()
	if err != nil {
		return nil, fmt.Errorf("load a certificate authority: %w", err)
	}
	if !parsed.Leaf.IsCA {
		return nil, errors.New("load a certificate authority: the certificate may not sign others")
	}
	// The authority signs its certificate afresh, since kubeadm's would be from the future to a clock that is set back.
	leaf, now := parsed.Leaf, time.Now()
	leaf.NotBefore, leaf.NotAfter = now.Add(-validity), now.Add(validity)
	der, err := x509.CreateCertificate(rand.Reader, leaf, leaf, leaf.PublicKey, parsed.PrivateKey)
	if err == nil {
		leaf, err = x509.ParseCertificate(der)
	}
	if err != nil {
		return nil, fmt.Errorf("load a certificate authority: %w", err)
	}
	pair.Cert = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return &Authority{Pair: pair, cert: leaf, key: parsed.PrivateKey}, nil
}

// Pool returns a pool that trusts this authority alone.
func (a *Authority) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.cert)
	return pool
}

// Client issues a client certificate, which Kubernetes reads as this user in these groups.
func (a *Authority) Client(user string, groups ...string) (Pair, error) {
	return issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, a)
}

// Serving issues a certificate for a server with these DNS names and IP addresses.
// It is also good as a client's, which etcd needs in order to call itself.
func (a *Authority) Serving(host string, more ...string) (Pair, error) {
	template := &x509.Certificate{
		// OpenSSL takes a certificate with its issuer's subject for self-signed, and a cluster's CA is "kubernetes" too.
		Subject:     pkix.Name{CommonName: host, OrganizationalUnit: []string{"serving"}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, name := range append([]string{host}, more...) {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return issue(template, a)
}

// issue signs template with a new key of its own if there is no issuer.
func issue(template *x509.Certificate, issuer *Authority) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if issuer == nil {
		issuer = &Authority{cert: template, key: key}
	}
	now := time.Now()
	template.NotBefore, template.NotAfter = now.Add(-validity), now.Add(validity)
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.cert, key.Public(), issuer.key)
	if err != nil {
		return Pair{}, fmt.Errorf("issue a certificate for %q: %w", template.Subject.CommonName, err)
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return Pair{}, err
	}
	return Pair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}),
	}, nil
}
