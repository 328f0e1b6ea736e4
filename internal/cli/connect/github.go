package connect

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/delivery/github"
	"github.com/symphony/symphony/internal/proc"
)

const publicHost = "github.com"

var (
	// otherForge matches the hosts that are known not to be GitHub.
	otherForge = regexp.MustCompile(`gitlab|bitbucket|gitea|forgejo|codeberg\.org|sr\.ht|azure\.com|visualstudio\.com`)
	sshTarget  = regexp.MustCompile(`(?m)^hostname (\S+)$`)
	// remoteHost captures the host of a URL, or of an address such as git@host:path.
	remoteHost = regexp.MustCompile(`^(?:\w+://(?:[^/]*@)?([\w.-]+)|(?:[^@/]+@)?([\w.-]+):(?:[^/]|/[^/]))`)
)

// inCloud reports whether GitHub itself runs a host. Any other host is taken for a GitHub Enterprise Server.
func inCloud(host string) bool { return host == publicHost || strings.HasSuffix(host, ".ghe.com") }

// locateAPI derives the API's address from the remote, unless the settings give the address.
func (s *Services) locateAPI(ctx context.Context) error {
	if s.github.URLConfigured || s.remote == nil {
		return nil
	}
	parts := remoteHost.FindStringSubmatch(s.remote.URL)
	if parts == nil { // The remote is a local folder.
		return nil
	}
	host := strings.ToLower(parts[1] + parts[2])
	var site string
	if u, err := url.Parse(s.remote.URL); err == nil && strings.HasPrefix(u.Scheme, "http") {
		site = u.Scheme + "://" + u.Host
	} else if !inCloud(host) { // The host may be an alias from ~/.ssh/config.
		if found := sshTarget.FindStringSubmatch(s.output(ctx, "ssh", "-G", "--", host)); found != nil {
			host = found[1]
		}
	}
	switch {
	case host == publicHost || strings.HasSuffix(host, "."+publicHost):
	case inCloud(host):
		s.github.URL = "https://api." + host
	case otherForge.MatchString(host):
		return fmt.Errorf("the remote %s is on %s, which is not GitHub: name another under `github.remote`, or give the API's address under `github.url`", s.remote.Name, host)
	default:
		s.github.URL = cmp.Or(site, "https://"+host) + "/api/v3"
	}
	return nil
}

// token returns the token for the API's host. As in gh, the variables of GitHub Enterprise Server never
// go to github.com, and GH_TOKEN goes to such a server only if the settings give its address.
func (s *Services) token(ctx context.Context) (string, error) {
	get, host := s.app.Getenv, github.Host(s.github.URL)
	var token string
	advised := "GITHUB_TOKEN"
	if !inCloud(host) {
		token = cmp.Or(get("GH_ENTERPRISE_TOKEN"), get("GITHUB_ENTERPRISE_TOKEN"))
	}
	if inCloud(host) || s.github.URLConfigured {
		token = cmp.Or(token, get("GITHUB_TOKEN"), get("GH_TOKEN"))
	} else {
		advised = "GH_ENTERPRISE_TOKEN"
	}
	if token == "" {
		token = cmp.Or(s.output(ctx, "gh", "auth", "token", "--hostname", host), get("GITHUB_TOKEN"))
	}
	if token == "" {
		return "", fmt.Errorf("there is no token for %s: set %s, or run `gh auth login`", host, advised)
	}
	s.app.Masker.RememberSecrets([]string{"GITHUB_TOKEN=" + token}) // A token from gh is in no environment variable, so the masker does not know it yet.
	return token, nil
}

// output returns what one of the user's programs prints, or nothing if it fails.
func (s *Services) output(ctx context.Context, args ...string) string {
	var out strings.Builder
	exit, err := proc.Direct(ctx, proc.Command{
		Place: proc.Place{Dir: s.app.Repo.Root, Env: s.app.Environ}, Args: args, Stdout: &out, Timeout: 30 * time.Second,
	})
	if err != nil || !exit.OK() {
		return ""
	}
	return strings.TrimSpace(out.String())
}
