package registry

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc/sandbox/proxy"
)

type gitSettings struct {
	// kept are the settings that commands get.
	kept []gitSetting
	// rewrites maps the start of an address to what git puts in its place.
	rewrites  map[string]string
	hasHelper bool
}

type gitSetting struct{ key, value string }

var (
	// gitKept matches the settings that say who the user is and how files are read and merged.
	// The others are for remotes, signing, and programs that a command has no use for.
	gitKept = regexp.MustCompile(`^((user|author|committer)\.(name|email)|init\.defaultbranch|commit\.(cleanup|template)|` +
		`(core|filter|lfs|diff|merge|rebase|rerere|pull|push|fetch|apply|status|log|grep|blame|color|advice|branch|checkout|submodule|safe|protocol|feature|index|pack|gc|i18n)\..*)$`)
	gitDropped = regexp.MustCompile(`^core\.(sshcommand|askpass|gitproxy|hookspath|fsmonitor|editor|pager)$|gpgsign$|showsignature$|verifysignatures$`)
	gitOfSite  = regexp.MustCompile(`^(url|http|credential)\.(?:(.*)\.)?(\w+)$`)
)

// findGit asks git for its settings in the checkout, so that includes are followed as git follows them.
func (s *Settings) findGit() {
	s.git.rewrites = map[string]string{}
	s.readable = append(s.readable, s.path("$XDG_CONFIG_HOME/git/ignore"), s.path("$XDG_CONFIG_HOME/git/attributes"))
	s.files = append(s.files, s.path("~/.git-credentials"), s.path("$XDG_CONFIG_HOME/git/credentials"))
	s.noteUserInfo(read(s.path("~/.git-credentials")) + "\n" + read(s.path("$XDG_CONFIG_HOME/git/credentials")))
	items := strings.Split(s.output(s.checkout, "", "git", "config", "--list", "-z", "--show-scope", "--show-origin"), "\x00")
	for ; len(items) >= 3; items = items[3:] {
		key, value, ok := strings.Cut(items[2], "\n")
		if !ok {
			value = "true"
		}
		s.noteUserInfo(key + " " + value)
		if match := gitOfSite.FindStringSubmatch(key); match != nil {
			s.readGitSite(match[1]+"."+match[3], match[2], value)
		}
		if items[0] != "global" {
			continue
		}
		s.files = append(s.files, s.path(strings.TrimPrefix(items[1], "file:")))
		if gitKept.MatchString(key) && !gitDropped.MatchString(key) && !secretName.MatchString(key[strings.LastIndexByte(key, '.'):]) {
			if key == "core.excludesfile" || key == "core.attributesfile" || key == "commit.template" {
				s.readable = append(s.readable, s.path(value))
			}
			s.git.kept = append(s.git.kept, gitSetting{key, value})
		}
	}
}

// readGitSite reads a setting that may be for one site, such as http.SITE.extraHeader.
func (s *Settings) readGitSite(key, site, value string) {
	scope, web := proxy.ParsePrefix(site)
	switch key {
	case "credential.helper":
		s.git.hasHelper = s.git.hasHelper || value != ""
	case "http.sslcainfo":
		s.addAuthority(value)
	case "http.proxy":
		s.toolProxy.note(value, "")
	case "http.extraheader":
		if name, text, ok := strings.Cut(value, ":"); ok && web {
			s.addHeader(scope, http.Header{http.CanonicalHeaderKey(name): {strings.TrimSpace(text)}})
		}
	case "url.insteadof":
		if web {
			s.addLoginIn(site, scope)
		}
		// A command has no SSH key, so it keeps the address that the user would have rewritten to SSH.
		if web || strings.HasPrefix(site, "/") || strings.HasPrefix(site, "file:") {
			s.git.rewrites[value] = withoutUserInfo(site)
			s.git.kept = append(s.git.kept, gitSetting{"url." + site + ".insteadof", value})
		}
	}
}

var sshAddress = regexp.MustCompile(`^(?:ssh://(\w+@)([\w.-]+)(?::\d+)?[:/]|(\w+@)([\w.-]+):)`)

// addRepository notes a git repository that the checkout depends on. One that is named by SSH is fetched by HTTPS.
func (s *Settings) addRepository(where string) {
	where, longest := strings.TrimPrefix(where, "git+"), ""
	for start := range s.git.rewrites {
		if strings.HasPrefix(where, start) && len(start) > len(longest) {
			longest = start
		}
	}
	where = s.git.rewrites[longest] + where[len(longest):]
	if match := sshAddress.FindStringSubmatch(where); match != nil {
		user, name := match[1]+match[3], match[2]+match[4]
		where = "https://" + name + "/" + where[len(match[0]):]
		for _, start := range []string{match[0], user + name + ":", "ssh://" + user + name + "/"} {
			if rewrite := (gitSetting{"url.https://" + name + "/.insteadof", start}); !slices.Contains(s.git.kept, rewrite) {
				s.git.kept = append(s.git.kept, rewrite)
			}
		}
	}
	p, ok := proxy.ParsePrefix(where)
	p.Path, _, _ = strings.Cut(p.Path, "@") // pip puts the revision there.
	if p.Path = strings.TrimSuffix(p.Path, ".git"); !ok || p.Path == "" {
		return
	}
	s.addLoginIn(where, p)
	s.addresses = append(s.addresses, address{p, repository}, address{proxy.Prefix{TLS: p.TLS, Host: p.Host, Path: p.Path + ".git"}, repository})
	if p.Host.Name == "github.com" { // npm takes an archive, and Cargo asks for the newest commit.
		s.add(download, "https://codeload.github.com"+p.Path+" https://api.github.com/repos"+p.Path+"/commits")
	}
}

// gitHelper returns the header that the user's credential helpers give for a repository, or nil if there are none.
func (s *Settings) gitHelper(p proxy.Prefix) func() http.Header {
	if !s.git.hasHelper {
		return nil
	}
	question := fmt.Sprintf("protocol=https\nhost=%s\npath=%s\n", strings.TrimSuffix(p.Host.String(), ":443"), strings.Join(strings.Fields(p.Path[1:]), ""))
	return s.headerFromProgram([]string{"git", "credential", "fill"}, question, func(output string) string {
		if answer := settings(output); answer["password"] != "" {
			return proxy.Basic(answer["username"], answer["password"])
		}
		return ""
	})
}

// copyGit writes the kept settings as one file.
func (s *Settings) copyGit() {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var text strings.Builder
	for _, setting := range s.git.kept {
		last := strings.LastIndexByte(setting.key, '.')
		section := setting.key[:last]
		if main, sub, ok := strings.Cut(section, "."); ok {
			section = main + ` "` + quote(sub) + `"`
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, setting.key[last+1:], quote(setting.value))
	}
	own := cleanCopy{usersFile{"~/.gitconfig", []string{"GIT_CONFIG_GLOBAL"}}, s.path("~/.gitconfig"), withoutUserInfo(text.String())}
	// Git fails if it finds its second file and cannot read it. With the variable, it does not look.
	if second := s.path("$XDG_CONFIG_HOME/git/config"); s.getenv("XDG_CONFIG_HOME") != "" && read(second) != "" {
		own.path, own.original = "", second
	}
	s.copies = append(s.copies, own)
}
