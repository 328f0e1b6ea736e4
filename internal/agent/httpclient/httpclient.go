// Package httpclient builds the HTTP client for a server that the settings name, such as an MCP server or an
// A2A agent. The client sends the configured headers to that server and to no other.
package httpclient

import (
	"fmt"
	"net/http"
	"os"

	"github.com/symphony/symphony/internal/proc"
)

// WithHeaders returns a client that adds headers to each request. It expands $VARIABLE in each header's
// template from environ. If a variable has no value, it returns an error as well as the client.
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

// sameServerOnly refuses a redirect to another server, which would receive the headers. It also stops after
// five redirects.
func sameServerOnly(next *http.Request, earlier []*http.Request) error {
	if first := earlier[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || len(earlier) > 5 {
		return fmt.Errorf(`it redirects to %s: if that is right, put that address in the settings`, next.URL.Redacted())
	}
	return nil
}
