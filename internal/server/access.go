package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// access decides which requests are allowed. Listening on loopback is not enough, because any web page can
// make the user's browser send requests there.
type access struct {
	token string
	url   *url.URL
	// name is the host that the site was told to listen on. local is set if that host is loopback.
	name  string
	local bool
}

// isOwnHost reports whether a Host header names this site. That stops DNS rebinding, because a page that
// points its own name at this machine still sends that name.
func (a *access) isOwnHost(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	if name == "localhost" || name == a.url.Hostname() || name != "" && strings.EqualFold(name, a.name) {
		return true
	}
	ip, err := netip.ParseAddr(name)
	return err == nil && (ip.IsLoopback() || !a.local)
}

func (a *access) refuseForeign(next http.Handler) http.Handler {
	return handler(func(w http.ResponseWriter, r *http.Request) error {
		if !a.isOwnHost(r.Host) {
			return problemf(http.StatusForbidden, "this server does not answer to the host %q: use %s, or start it with --public-url", r.Host, a.url)
		}
		if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host && origin != a.url.String() {
			return problemf(http.StatusForbidden, "pages of the origin %q may not call this server", origin)
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

func (a *access) needToken(next http.Handler) http.Handler {
	return handler(func(w http.ResponseWriter, r *http.Request) error {
		if !a.admits(r) {
			return unauthorized(w)
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

func unauthorized(w http.ResponseWriter) error {
	w.Header().Set("WWW-Authenticate", "Bearer")
	return problemf(http.StatusUnauthorized, "the token is missing or wrong: send `Authorization: Bearer TOKEN`, with SYMPHONY_TOKEN or the one that the server printed")
}

func (a *access) admits(r *http.Request) bool {
	if scheme, token, ok := strings.Cut(r.Header.Get("Authorization"), " "); ok && strings.EqualFold(scheme, "Bearer") {
		return equalSecrets(token, a.token)
	}
	want := a.cookie(r)
	got, err := r.Cookie(want.Name)
	return err == nil && equalSecrets(got.Value, want.Value)
}

// cookie returns the cookie that replaces the token in a browser, and does not reveal the token. Browsers
// share cookies between ports, so the cookie's name includes the port.
func (a *access) cookie(r *http.Request) *http.Cookie {
	mac := hmac.New(sha256.New, []byte(a.token))
	mac.Write([]byte("cookie"))
	return &http.Cookie{
		Name: "symphony" + (&url.URL{Host: r.Host}).Port(), Value: hex.EncodeToString(mac.Sum(nil)),
		Path: "/", HttpOnly: true, Secure: a.url.Scheme == "https", SameSite: http.SameSiteLaxMode,
	}
}

// equalSecrets compares in a time that reveals neither the secrets nor their lengths.
func equalSecrets(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(x[:], y[:])
}

// policy is the Content-Security-Policy. It lets a page load nothing from other sites, and makes the browser
// refuse to turn any string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func hardened(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
