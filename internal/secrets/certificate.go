package secrets

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"
)

// A certificate shares one PEM file with its key, so that neither can be replaced alone.

const (
	authorityLife = 10 * 365 * 24 * time.Hour
	serverLife    = 820 * 24 * time.Hour // Apple's systems refuse over 825 days
	clockSkew     = time.Hour
)

var hostName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

func checkHost(host string) error {
	if net.ParseIP(host) == nil && !hostName.MatchString(host) {
		return fmt.Errorf("%q is neither a host's name nor an address; leave out any scheme and port", host)
	}
	return nil
}

func newAuthority() (string, error) {
	return issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Rondo authority"}, NotAfter: time.Now().Add(authorityLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

func newServer(authority string, hosts []string) (string, error) {
	signer, err := parse(authority)
	if err != nil {
		return "", fmt.Errorf("the authority: %w", err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Rondo broker"}, NotAfter: time.Now().Add(serverLife), KeyUsage: x509.KeyUsageDigitalSignature,
		// On a route, one node is the other's client.
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return issue(template, &signer)
}

// issue makes a key and its certificate, which signs itself if signer is nil.
func issue(template *x509.Certificate, signer *tls.Certificate) (string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-clockSkew)
	certificate, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return "", err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return encode("CERTIFICATE", certificate) + "\n" + encode("PRIVATE KEY", private), err
}

func encode(kind string, der []byte) string {
	return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
}

func parse(pair string) (tls.Certificate, error) { return tls.X509KeyPair([]byte(pair), []byte(pair)) }

// certificateOf leaves out the key.
func certificateOf(pair string) (string, error) {
	parsed, err := parse(pair)
	if err != nil {
		return "", err
	}
	return encode("CERTIFICATE", parsed.Leaf.Raw), nil
}

// verify checks a server's certificate as a client of each host would.
func verify(server, ca string, hosts []string) (expires time.Time, _ error) {
	parsed, err := parse(server)
	if err != nil {
		return expires, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca))
	for _, host := range hosts {
		if _, err := parsed.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host}); err != nil {
			return expires, err
		}
	}
	return parsed.Leaf.NotAfter, nil
}
