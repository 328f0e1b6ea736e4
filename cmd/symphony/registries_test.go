package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/symphony/symphony/internal/proc/sandbox/proxy"
	"github.com/symphony/symphony/internal/proc/sandbox/sandboxtest"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// companySecret is the password of ada at a company's registry and proxy, and also her token.
const companySecret = "SECRET-of-the-registry"

// company serves the files of a folder at http://$LOCAL, and at https://registry.test behind its own
// proxy and certificate authority. Both are on loopback. The folder's team/ holds git repositories.
// All but its public/ needs [companySecret]. It returns the variables of someone who works there.
func company(t testing.TB, dir string) []string {
	git, _ := exec.LookPath("git")
	repositories := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}}
	registry := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch {
		case given != companySecret && given != proxy.Basic("ada", companySecret) && !strings.HasPrefix(r.URL.Path, "/public/"):
			w.Header().Set("WWW-Authenticate", `Basic realm="company"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasPrefix(r.URL.Path, "/team/"):
			repositories.ServeHTTP(w, r)
		default:
			http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
		}
	})
	certificate, authority := companyCertificate(t)
	local, secure := httptest.NewServer(registry), httptest.NewUnstartedServer(registry)
	secure.TLS, secure.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{certificate}}, log.New(io.Discard, "", 0)
	secure.StartTLS()
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != proxy.Basic("ada", companySecret) || r.RequestURI != "registry.test:443" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		server, err := net.Dial("tcp", secure.Listener.Addr().String())
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer client.Close()
			_, _ = io.Copy(client, server)
		}()
		_, _ = io.Copy(server, client)
	}))
	for _, server := range []*httptest.Server{local, secure, gateway} {
		t.Cleanup(server.Close)
	}
	return []string{
		"LOCAL=" + local.Listener.Addr().String(), "HTTPS_PROXY=http://ada:" + companySecret + "@" + gateway.Listener.Addr().String(),
		"SSL_CERT_FILE=" + authority, "npm_config_cafile=" + authority,
	}
}

// companyCertificate returns the certificate of registry.test, and a file with it for clients to trust.
func companyCertificate(t testing.TB) (tls.Certificate, string) {
	public, key, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "registry.test"}, DNSNames: []string{"registry.test"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	file := filepath.Join(t.TempDir(), "company.pem")
	if err = errors.Join(err, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o644)); err != nil {
		t.Fatal(err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, file
}

// company DIR starts a [company] for a script.
func companyCommand(ts *testscript.TestScript, _ bool, args []string) {
	for _, variable := range company(testOf(ts), ts.MkAbs(args[0])) {
		name, value, _ := strings.Cut(variable, "=")
		ts.Setenv(name, value)
	}
}

// BenchmarkInstall installs 200 packages of 20 files from an https registry, with an empty cache. x-unconfined is the time
// in the default sandbox, divided by the time with `sandbox: false`. The proxy tunnels to a public registry, and decrypts for a private one.
func BenchmarkInstall(b *testing.B) {
	tooltest.Need(b, "git", "npm", "landlock", "mounts")
	dir := b.TempDir()
	variables := company(b, dir)
	for _, registry := range []string{"public", "private"} {
		manifest, lockfile := publishPackages(b, dir, registry)
		for _, tier := range []struct{ name, lacks string }{{"namespaces", ""}, {"landlock", sandboxtest.NoNamespaces}} {
			b.Run(registry+"/"+tier.name, func(b *testing.B) {
				checkOut := func(more string) workbench {
					w := project{lock: ":", changed: "stamp", files: map[string]string{
						".gitignore": "node_modules\n", "stamp": "stamp-0\n", "package.json": manifest, "package-lock.json": lockfile,
						".npmrc": "registry=https://registry.test/" + registry + "/\n//registry.test/private/:_authToken=${NPM_TOKEN}\n",
					}}.checkOut(b)
					w.env = append(append(w.env, variables...), "npm_config_offline=false", "npm_config_fetch_retries=0", sandboxtest.Variable+"="+sandboxtest.Root+","+tier.lacks)
					if registry == "private" {
						w.env = append(w.env, "NPM_TOKEN="+companySecret)
					}
					w.run(b, "sh", "-c", `printf %s "$0" >> symphony.yaml`, "setup: []\ngates: ['npm ci --no-audit --cache \"$(mktemp -d)\"']\n"+more)
					timeInSymphony(b, w, "first")
					return w
				}
				confined, unconfined := checkOut(""), checkOut("sandbox: false\nenv: [NPM_TOKEN]\n")
				var inside, outside time.Duration
				for i := 0; b.Loop(); i++ {
					took, _ := timeInSymphony(b, confined, fmt.Sprint("r", i))
					inside += took
					took, _ = timeInSymphony(b, unconfined, fmt.Sprint("r", i))
					outside += took
				}
				b.ReportMetric(outside.Seconds()/float64(b.N), "s-unconfined")
				b.ReportMetric(inside.Seconds()/outside.Seconds(), "x-unconfined")
			})
		}
	}
}

// publishPackages writes tarballs into a registry's folder, and returns the files of a project that depends on them all.
func publishPackages(b *testing.B, dir, registry string) (manifest, lockfile string) {
	dependencies, packages := map[string]string{}, map[string]any{}
	for i := range 200 {
		name := fmt.Sprint("p", i)
		files := map[string]string{"package.json": fmt.Sprintf(`{"name": %q, "version": "1.0.0"}`, name)}
		for len(files) < 20 {
			files[fmt.Sprint(len(files), ".js")] = strings.Repeat("// "+rand.Text()+"\n", 100)
		}
		var data bytes.Buffer
		compressed := gzip.NewWriter(&data)
		archive := tar.NewWriter(compressed)
		for path, text := range files {
			_ = archive.WriteHeader(&tar.Header{Name: "package/" + path, Mode: 0o644, Size: int64(len(text))})
			_, _ = io.WriteString(archive, text) // Close reports an error.
		}
		if err := errors.Join(archive.Close(), compressed.Close(), os.MkdirAll(filepath.Join(dir, registry), 0o700),
			os.WriteFile(filepath.Join(dir, registry, name+".tgz"), data.Bytes(), 0o600)); err != nil {
			b.Fatal(err)
		}
		dependencies[name] = "1.0.0"
		packages["node_modules/"+name] = map[string]string{"version": "1.0.0", "resolved": "https://registry.test/" + registry + "/" + name + ".tgz"}
	}
	packages[""] = map[string]any{"dependencies": dependencies}
	return asJSON(packages[""]), asJSON(map[string]any{"lockfileVersion": 3, "packages": packages})
}
