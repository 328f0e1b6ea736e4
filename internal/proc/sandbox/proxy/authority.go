package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/proc/sandbox/host"
)

// Authority is a certificate authority that only confined commands trust. Its key
// is made on first use, and never leaves memory. The zero value is ready to use.
type Authority struct {
	mu sync.Mutex
	// issued holds the certificate of each host, and the authority's own under "".
	issued map[string]*tls.Certificate
}

// Root returns the certificate that commands must trust.
func (a *Authority) Root() (*x509.Certificate, error) {
	root, err := a.certificate("")
	if err != nil {
		return nil, err
	}
	return root.Leaf, nil
}

func (a *Authority) certificate(name string) (*tls.Certificate, error) {
	if a == nil {
		return nil, errors.New("the proxy has no certificate authority")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.issued == nil {
		root, err := issue(&x509.Certificate{
			Subject: pkix.Name{CommonName: "Symphony's sandbox " + rand.Text()}, KeyUsage: x509.KeyUsageCertSign, IsCA: true, MaxPathLenZero: true,
		}, nil)
		if err != nil {
			return nil, err
		}
		a.issued = map[string]*tls.Certificate{"": root}
	}
	if a.issued[name] == nil {
		leaf, err := issue(serverTemplate(name), a.issued[""])
		if err != nil {
			return nil, err
		}
		a.issued[name] = leaf
	}
	return a.issued[name], nil
}

func serverTemplate(name string) *x509.Certificate {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Symphony's proxy"}, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(name); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{name}
	}
	if name == host.Localhost {
		template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}
	}
	return template
}

// issue makes a key and its certificate. Without a signer, the certificate signs itself.
func issue(template *x509.Certificate, signer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0), true
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
