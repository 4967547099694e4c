// Package certs issues the webhook's serving certificate, and decides when to rotate it. It takes the time as an
// argument and does no I/O. A certificate's CA is in the caBundle before the certificate is served, and stays there
// until every replica has had time to stop serving it.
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

// PEM is a certificate, its key and its CA's certificate, as a Secret holds them.
type PEM struct{ Certificate, Key, CA []byte }

// Pair is a parsed serving certificate with its CA.
type Pair struct {
	TLS tls.Certificate
	CA  *x509.Certificate
}

// Issue makes a certificate for DNS names and IP addresses. Each gets a new CA whose key is discarded, so the CA
// needs no separate rotation, and no stored key can sign for another name.
func Issue(names []string, now time.Time) (PEM, error) {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, keyErr); err != nil {
		return PEM{}, err
	}
	ca := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "podtide-ca-" + rand.Text()},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(lifetime),
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "podtide-webhook"},
		NotBefore:   ca.NotBefore,
		NotAfter:    ca.NotAfter,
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
	caDER, caErr := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	leafDER, leafErr := x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(caErr, leafErr, keyErr); err != nil {
		return PEM{}, err
	}
	return PEM{
		Certificate: encode(leafDER),
		Key:         pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
		CA:          encode(caDER),
	}, nil
}

// Parse fails if a part is missing or damaged.
func (p PEM) Parse() (*Pair, error) {
	keyPair, err := tls.X509KeyPair(p.Certificate, p.Key)
	if err != nil {
		return nil, err
	}
	cas := Decode(p.CA)
	if len(cas) == 0 {
		return nil, errors.New("there is no CA certificate")
	}
	return &Pair{TLS: keyPair, CA: cas[0]}, nil
}

// IsValidFor reports whether a client that trusts the pair's CA would accept it for every name.
func (p *Pair) IsValidFor(names []string, now time.Time) bool {
	roots := x509.NewCertPool()
	roots.AddCert(p.CA)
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

// Decode parses a PEM bundle. It skips anything that is not a certificate, such as an installer's placeholder.
func Decode(bundle []byte) []*x509.Certificate {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}
