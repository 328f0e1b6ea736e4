// Package apikey decides which servers may receive a model's API key. It also provides a [Proxy] that adds
// the key to each request, so that the key never enters a sandbox.
package apikey

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// Vendor is a company that sells access to models.
type Vendor struct {
	// URL is the base address of its API.
	URL string
	// URLVariable, if set, names the environment variable that sends its clients to another server.
	URLVariable string
	// KeyVariables names the environment variables that hold the vendor's keys, in order of preference.
	KeyVariables []string
}

// The vendors whose clients take both a key and a server from environment variables.
var (
	Anthropic = Vendor{"https://api.anthropic.com", "ANTHROPIC_BASE_URL", []string{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"}}
	OpenAI    = Vendor{"https://api.openai.com/v1", "OPENAI_BASE_URL", []string{"CODEX_API_KEY", "OPENAI_API_KEY"}}
	Google    = Vendor{"https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL", []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"}}

	Vendors = []Vendor{Anthropic, OpenAI, Google}
)

// Server returns the vendor's address for this environment: the value of URLVariable, or else URL.
func (v Vendor) Server(environ []string) string {
	address, _ := proc.LookupEnv(v.URLVariable, environ)
	return cmp.Or(address, v.URL)
}

// TrustsServer reports whether the vendor's keys may go to an address even if the settings do not name them.
// That holds for the vendor's own server, and for the server in URLVariable.
func (v Vendor) TrustsServer(address string, environ []string) bool {
	return SameServer(address, v.URL) || SameServer(address, v.Server(environ))
}

// IsKeyVariable reports whether an environment variable holds a key of one of the [Vendors].
func IsKeyVariable(name string) bool {
	return slices.ContainsFunc(Vendors, func(v Vendor) bool { return slices.Contains(v.KeyVariables, name) })
}

// SameServer reports whether two addresses have the same scheme, host and port.
func SameServer(a, b string) bool { return origin(a) != "" && origin(a) == origin(b) }

func origin(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return ""
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + " " + strings.ToLower(u.Hostname()) + " " + port
}
