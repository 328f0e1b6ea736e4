package registry

import (
	"bytes"
	"crypto/sha1"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// authorityVariables each name a file of certificates that some tools trust.
const authorityVariables = `SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO CARGO_HTTP_CAINFO PIP_CERT DENO_CERT NODE_EXTRA_CA_CERTS`

// systemBundles are where Debian, Fedora, SUSE and macOS keep theirs.
var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

var javaTrustStore = regexp.MustCompile(`-Djavax\.net\.ssl\.trustStore=(\S+)`)

// trustFiles hold the certificates that the user trusts, and the proxy's.
type trustFiles struct {
	pem, java []byte
	// node has only those that the user gave Node or npm, which parse them at every start or connection.
	node []byte
}

func (s *Settings) addAuthority(file string) {
	if file != "" {
		s.authorities = append(s.authorities, s.path(file))
	}
}

// certificates returns all that the system and the user's tools trust.
func (s *Settings) certificates() [][]byte {
	files := slices.Concat(systemBundles, s.authorities, []string{s.path("$JAVA_HOME/lib/security/cacerts"), s.besideProgram("java", "../lib/security/cacerts")})
	for _, match := range javaTrustStore.FindAllStringSubmatch(strings.Join(s.environ, " "), -1) {
		files = append(files, s.path(match[1]))
	}
	return certificatesIn(files...)
}

// certificatesIn returns the certificates in some files, in DER.
func certificatesIn(files ...string) (all [][]byte) {
	for _, file := range distinct(files) {
		data := []byte(read(file))
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				all = append(all, block.Bytes)
			}
		}
		all = append(all, embeddedCertificates(data)...)
	}
	slices.SortFunc(all, bytes.Compare)
	return slices.CompactFunc(all, bytes.Equal)
}

// embeddedCertificates finds the certificates in a Java trust store of either format, unless they are encrypted.
func embeddedCertificates(data []byte) (found [][]byte) {
	const longSequence = "\x30\x82" // The next two bytes are its length.
	for {
		start := bytes.Index(data, []byte(longSequence))
		if start < 0 || len(data) < start+4 {
			return found
		}
		data = data[start:]
		size := min(len(data), 4+int(binary.BigEndian.Uint16(data[2:])))
		if _, err := x509.ParseCertificate(data[:size]); err != nil {
			size = len(longSequence)
		} else {
			found = append(found, data[:size])
		}
		data = data[size:]
	}
}

func (s *Settings) roots() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(asPEM(s.certificates()))
	return pool
}

func (s *Settings) makeTrustFiles() (trustFiles, error) {
	root, err := s.rules.Authority.Root()
	if err != nil {
		return trustFiles{}, err
	}
	all := append([][]byte{root.Raw}, s.certificates()...)
	return trustFiles{asPEM(all), asJKS(all), asPEM(append(certificatesIn(s.path(s.getenv("NODE_EXTRA_CA_CERTS")), s.npmAuthority), root.Raw))}, nil
}

func asPEM(certificates [][]byte) (text []byte) {
	for _, der := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return text
}

// storePassword guards nothing, since the store holds only public certificates.
const storePassword = "changeit"

// asJKS returns a trust store in the format that every version of Java reads.
func asJKS(certificates [][]byte) []byte {
	const magic, version, trustedCertificate = 0xfeedfeed, 2, 2
	var data []byte
	number := func(n uint32) { data = binary.BigEndian.AppendUint32(data, n) }
	text := func(s string) { data = append(binary.BigEndian.AppendUint16(data, uint16(len(s))), s...) }
	number(magic)
	number(version)
	number(uint32(len(certificates)))
	for i, der := range certificates {
		number(trustedCertificate)
		text(fmt.Sprint("authority-", i))
		data = binary.BigEndian.AppendUint64(data, 0) // when it was added
		text("X.509")
		number(uint32(len(der)))
		data = append(data, der...)
	}
	// The checksum covers the password in UTF-16, a fixed phrase, and the entries.
	var password []byte
	for _, c := range []byte(storePassword) {
		password = append(password, 0, c)
	}
	sum := sha1.Sum(slices.Concat(password, []byte("Mighty Aphrodite"), data))
	return append(data, sum[:]...)
}
