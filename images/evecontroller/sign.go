package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"slices"
)

// Values of HashAlgorithm and ZCertType.
const (
	sha256Whole  = 2
	signingCert  = 1
	exchangeCert = 3
)

// A signer wraps replies in the AuthContainer that EVE checks against its root certificate.
type signer struct {
	key *ecdsa.PrivateKey
	// cert is PEM, and EVE knows it by the hash of that text.
	cert []byte
	hash [sha256.Size]byte
}

func newSigner(keyPair []byte) (signer, error) {
	pair, err := tls.X509KeyPair(keyPair, keyPair)
	if err != nil {
		return signer{}, err
	}
	key, ok := pair.PrivateKey.(*ecdsa.PrivateKey)
	if !ok || key.Curve != elliptic.P256() {
		return signer{}, errors.New("the key must be ECDSA on P-256")
	}
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})
	return signer{key, cert, sha256.Sum256(cert)}, nil
}

// certs is a ZControllerCert. EVE insists on a certificate for key exchange, though nothing is encrypted.
func (s signer) certs() message {
	as := func(use uint64) message {
		return nested(1, number(1, sha256Whole), text(2, s.hash[:]), number(3, use), text(4, s.cert))
	}
	return slices.Concat(as(signingCert), as(exchangeCert))
}

// seal returns an AuthContainer. Its signature is the two numbers side by side, not ASN.1.
func (s signer) seal(payload message) (message, error) {
	digest := sha256.Sum256(payload)
	r, t, err := ecdsa.Sign(rand.Reader, s.key, digest[:])
	if err != nil {
		return nil, err
	}
	signature := slices.Concat(r.FillBytes(make([]byte, 32)), t.FillBytes(make([]byte, 32)))
	return slices.Concat(nested(1, text(1, payload)), number(2, sha256Whole), text(3, s.hash[:]), text(4, signature)), nil
}

// unseal returns the payload of an AuthContainer, whoever signed it.
func unseal(container message) message { return container.get(1).get(1) }
