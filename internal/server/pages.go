package server

import (
	"html/template"
	"net/http"
	"strings"
)

// addPages adds the dashboard. It is one page, whose script shows what the address names.
func (s *Site) addPages() {
	for _, path := range []string{"/{$}", "/needs", "/new", "/runs/"} {
		s.Open("GET "+path, handler(s.page))
		s.Open("POST "+path, handler(s.signIn))
	}
	// Assets are the same for everyone, and the sign-in page needs some.
	s.Open("GET /assets/", handler(serveAsset))
}

func (s *Site) page(w http.ResponseWriter, r *http.Request) error {
	switch {
	case r.URL.Query().Has("token"):
		return s.signIn(w, r)
	case s.admits(r):
		return servePage(w, http.StatusOK, "index.html", "")
	}
	if _, err := r.Cookie(s.cookie(r).Name); err == nil {
		return refuseEntry(w, r, "You have been signed out, since the server's token has changed.")
	}
	return refuseEntry(w, r, "")
}

// signIn exchanges the token for the cookie, and redirects to the same page without the token in its
// address.
func (s *Site) signIn(w http.ResponseWriter, r *http.Request) error {
	if !equalSecrets(strings.TrimSpace(r.FormValue("token")), s.token) {
		return refuseEntry(w, r, "That token is wrong. A token in a link is valid only until its server stops.")
	}
	http.SetCookie(w, s.cookie(r))
	query := r.URL.Query()
	query.Del("token")
	http.Redirect(w, r, strings.TrimSuffix(r.URL.EscapedPath()+"?"+query.Encode(), "?"), http.StatusSeeOther)
	return nil
}

// refuseEntry shows a browser the sign-in page, with the reason unless this is a first visit.
func refuseEntry(w http.ResponseWriter, r *http.Request, reason string) error {
	if err := unauthorized(w); !strings.Contains(r.Header.Get("Accept"), "text/html") {
		return err
	}
	return servePage(w, http.StatusUnauthorized, "sign-in.html", reason)
}

func servePage(w http.ResponseWriter, status int, name, problem string) error {
	page, err := template.ParseFS(dashboard, "dashboard/"+name)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = page.Execute(w, map[string]string{"Assets": versionedAssets(), "Problem": problem}) // It fails only if the reader has gone.
	return nil
}
