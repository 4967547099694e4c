// Package certs makes the webhook's serving certificate, and decides when to serve and trust which.
// It is given the time and does no I/O. Its invariant: a certificate is trusted before it is served,
// and stays trusted until every replica has had time to stop serving it.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

const (
	lifetime = 365 * 24 * time.Hour
	// clockSkew backdates a certificate for API servers whose clocks are behind.
	clockSkew = time.Hour
)

// PEM is a certificate, its key and its authority's certificate, as a Secret holds them.
type PEM struct{ Certificate, Key, Authority []byte }

// Pair is a parsed serving certificate with its authority.
type Pair struct {
	TLS       tls.Certificate
	Authority *x509.Certificate
}

// Issue makes a certificate for DNS names and IP addresses. Each has an authority of its own, whose key is
// thrown away, so there is one kind of rotation and nothing stored can sign for another name.
func Issue(names []string, now time.Time) (PEM, error) {
	authorityKey, authorityErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(authorityErr, keyErr); err != nil {
		return PEM{}, err
	}
	authority := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "podtide-ca-" + rand.Text()},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(lifetime),
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "podtide-webhook"},
		NotBefore:   authority.NotBefore,
		NotAfter:    authority.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range names {
		if address := net.ParseIP(name); address != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, address)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, name)
		}
	}
	authorityDER, authorityErr := x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	leafDER, leafErr := x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), authorityKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(authorityErr, leafErr, keyErr); err != nil {
		return PEM{}, err
	}
	return PEM{
		Certificate: encode(leafDER),
		Key:         pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
		Authority:   encode(authorityDER),
	}, nil
}

// Parse fails if a part is missing or damaged.
func (p PEM) Parse() (*Pair, error) {
	keyPair, err := tls.X509KeyPair(p.Certificate, p.Key)
	if err != nil {
		return nil, err
	}
	authorities := Decode(p.Authority)
	if len(authorities) == 0 {
		return nil, errors.New("there is no CA certificate")
	}
	return &Pair{TLS: keyPair, Authority: authorities[0]}, nil
}

// Serves reports whether a client that trusts the pair's authority would accept it for every name.
func (p *Pair) Serves(names []string, now time.Time) bool {
	roots := x509.NewCertPool()
	roots.AddCert(p.Authority)
	for _, name := range names {
		if _, err := p.TLS.Leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: roots, CurrentTime: now}); err != nil {
			return false
		}
	}
	return true
}

// RenewAt is two thirds of the way through the certificate's life.
func (p *Pair) RenewAt() time.Time {
	leaf := p.TLS.Leaf
	return leaf.NotAfter.Add(-leaf.NotAfter.Sub(leaf.NotBefore) / 3)
}

func encode(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// Decode passes over anything that is not a certificate, such as an installer's placeholder.
func Decode(bundle []byte) []*x509.Certificate {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}
