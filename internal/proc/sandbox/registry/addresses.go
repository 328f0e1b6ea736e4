package registry

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/host"
	"github.com/symphony/symphony/internal/proc/sandbox/proxy"
)

// address is a place from which a toolchain fetches.
type address struct {
	proxy.Prefix
	kind kind
}

type kind int

const (
	// A registry's whole host is allowed.
	registry kind = iota
	// A download can only be read.
	download
	// A repository is a download that git's credential helpers may know.
	repository
)

// login is a credential of the user's. It is sent only to the addresses that it covers.
type login struct {
	// scope has port 0 if the login is for every port.
	scope  proxy.Prefix
	header func() http.Header
}

// sharedHosts take uploads from anyone, so a registry there does not open the whole host.
var sharedHosts = hostList(`github.com *.github.com *.githubusercontent.com gitlab.com bitbucket.org codeberg.org
	dev.azure.com *.dev.azure.com storage.googleapis.com s3.amazonaws.com`, 0)

func hostList(names string, port uint16) (list host.List) {
	for name := range strings.FieldsSeq(names) {
		list = append(list, host.New(name, port))
	}
	return list
}

var (
	webAddress = regexp.MustCompile(`https?://[^\s"'<>,|;]+`)
	// indexFolder is the end of an index's address. The packages lie beside it.
	indexFolder = regexp.MustCompile(`/(index|\+?simple)$`)
)

// add notes each web address in text, and the login that it may hold. It returns the last one.
func (s *Settings) add(k kind, text string) (prefix proxy.Prefix, found bool) {
	for _, match := range webAddress.FindAllString(text, -1) {
		if p, ok := proxy.ParsePrefix(match); ok {
			if k == registry {
				p.Path = indexFolder.ReplaceAllString(p.Path, "")
			}
			s.addresses = append(s.addresses, address{p, k})
			s.addLoginIn(match, p)
			prefix, found = p, true
		}
	}
	return prefix, found
}

const shortestToken = 20

// addLoginIn notes the user and password of an address, if it has any.
func (s *Settings) addLoginIn(address string, scope proxy.Prefix) {
	if u, err := url.Parse(address); err == nil && u.User != nil {
		password, _ := u.User.Password()
		if password == "" && len(u.User.Username()) < shortestToken {
			return // It only says whose password to look up.
		}
		if password == "" || password == "x-oauth-basic" { // The user's name is a token.
			s.secrets = append(s.secrets, u.User.Username())
		}
		s.addLogin(scope, s.basic(u.User.Username(), password))
	}
}

// addLogin notes the value of an Authorization header.
func (s *Settings) addLogin(scope proxy.Prefix, authorization string) {
	s.addHeader(scope, http.Header{"Authorization": {authorization}})
}

func (s *Settings) addHeader(scope proxy.Prefix, header http.Header) {
	for name, values := range header {
		if secretName.MatchString(name) || strings.HasSuffix(name, "-Api") {
			s.secrets = append(s.secrets, values[0][strings.LastIndexByte(values[0], ' ')+1:])
		}
	}
	s.logins = append(s.logins, login{scope, func() http.Header { return header }})
}

func (s *Settings) basic(user, password string) string {
	if password != "x-oauth-basic" {
		s.secrets = append(s.secrets, password)
	}
	return proxy.Basic(user, password)
}

// headerFromProgram returns a login's header that one of the user's programs supplies. The program runs
// outside the sandbox when a request needs the header, and again when its answer may have expired.
func (s *Settings) headerFromProgram(args []string, input string, authorization func(output string) string) func() http.Header {
	var (
		mu     sync.Mutex
		asked  time.Time
		header http.Header
	)
	return func() http.Header {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(asked) > 5*time.Minute {
			header = nil
			if value := authorization(strings.TrimSpace(s.output("/", input, args...))); value != "" {
				header = http.Header{"Authorization": {value}}
			}
			asked = time.Now()
		}
		return header
	}
}

// output returns what a program prints, or "" if it fails. The program cannot ask the user.
func (s *Settings) output(dir, input string, args ...string) string {
	var out strings.Builder
	place := proc.Place{Dir: dir, Env: s.environ}.With("GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never")
	exit, err := proc.Direct(context.Background(), proc.Command{Place: place, Args: args, Stdin: strings.NewReader(input), Stdout: &out, Timeout: 20 * time.Second})
	if err != nil || !exit.OK() {
		return ""
	}
	return out.String()
}

// loginFor returns the login with the longest scope that covers an address. Of equal ones, the last wins.
func (s *Settings) loginFor(a address) (header func() http.Header) {
	longest := -1
	for _, l := range s.logins {
		// A login that names no port is sent unencrypted only to a registry that the user configured with
		// http.
		if l.scope.Host.Port == 0 && l.scope.Host.Covers(a.Host) && (a.TLS || a.kind == registry) {
			l.scope.Host, l.scope.TLS = a.Host, a.TLS
		}
		if l.scope.Covers(a.Prefix) && len(l.scope.Path) >= longest {
			header, longest = l.header, len(l.scope.Path)
		}
	}
	if header == nil && a.kind == repository && a.TLS {
		return s.gitHelper(a.Prefix)
	}
	if i := slices.IndexFunc(s.hostLogins, func(l login) bool { return l.scope.Covers(a.Prefix) }); header == nil && i >= 0 && strings.HasSuffix(a.Path, ".tgz") {
		return s.hostLogins[i].header
	}
	return header
}

// buildRules turns the addresses and logins into the proxy's rules.
func (s *Settings) buildRules() {
	r := &s.rules
	for _, a := range s.addresses {
		if a.kind == registry && !sharedHosts.Covers(a.Host) && !r.Allows(a.Host) {
			r.Hosts = append(r.Hosts, a.Host)
		}
	}
	slices.SortFunc(s.addresses, func(a, b address) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.Host.Name, b.Host.Name), cmp.Compare(a.Path, b.Path))
	})
	s.addresses = slices.Compact(s.addresses)
	var registries []proxy.Credential
	for _, a := range s.addresses {
		// A lockfile names each package, and the registry's credential covers them all.
		if a.kind != registry && slices.ContainsFunc(registries, func(c proxy.Credential) bool { return c.Covers(a.Prefix) }) {
			continue
		}
		switch header := s.loginFor(a); {
		case header != nil:
			if r.Credentials = append(r.Credentials, proxy.Credential{Prefix: a.Prefix, Header: header}); a.kind == registry {
				registries = r.Credentials
			}
		case !r.Allows(a.Host):
			r.Downloads = append(r.Downloads, a.Prefix)
		default:
			continue
		}
		if a.TLS && r.Authority == nil {
			r.Authority = &proxy.Authority{}
		}
	}
}

// findNetrc reads the logins that Go, pip and git look up by host.
func (s *Settings) findNetrc() {
	for _, path := range distinct([]string{s.path("~/.netrc"), s.path(s.getenv("NETRC"))}) {
		s.files = append(s.files, path)
		entry := map[string]string{}
		words := strings.Fields(comment.ReplaceAllString(read(path), ""))
		for i := 0; i+1 < len(words); i++ {
			if key := words[i]; key == "machine" || key == "default" {
				clear(entry)
			}
			if key := words[i]; key != "default" {
				i++
				entry[key] = strings.Trim(words[i], `"`)
			}
			if h, err := host.Parse(entry["machine"]); err == nil && entry["login"] != "" && entry["login"] != "anonymous" && entry["password"] != "" {
				s.addLogin(proxy.Prefix{TLS: true, Host: h}, s.basic(entry["login"], entry["password"]))
				clear(entry)
			}
		}
	}
}
