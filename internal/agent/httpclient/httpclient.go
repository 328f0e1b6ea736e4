// Package headers sends a user's server the headers that the settings give for it.
package httpclient

import (
	"fmt"
	"net/http"
	"os"

	"github.com/symphony/symphony/internal/proc"
)

// WithHeaders returns a client that sends a server its headers, with the
// variables in them filled in from environ.
func WithHeaders(templates map[string]string, environ []string) (_ *http.Client, err error) {
	headers := headerTransport{}
	for name, template := range templates {
		headers[name] = os.Expand(template, func(variable string) string {
			value, _ := proc.LookupEnv(variable, environ)
			if value == "" {
				err = fmt.Errorf("its header %s needs the variable %s: export it", name, variable)
			}
			return value
		})
	}
	return &http.Client{Transport: headers, CheckRedirect: sameServerOnly}, err
}

type headerTransport map[string]string

func (h headerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range h {
		req.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(req)
}

// sameServerOnly keeps the headers from any server but the one that they are for.
func sameServerOnly(next *http.Request, earlier []*http.Request) error {
	if first := earlier[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || len(earlier) > 5 {
		return fmt.Errorf(`it redirects to %s: if that is right, put that address in the settings`, next.URL.Redacted())
	}
	return nil
}
