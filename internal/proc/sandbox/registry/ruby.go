package registry

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/symphony/symphony/internal/proc/sandbox/host"
	"github.com/symphony/symphony/internal/proc/sandbox/proxy"
)

var (
	// bundlerSetting matches a line whose name is a host or an address only if it is a mirror's, or whose value is a gem's options.
	bundlerSetting = regexp.MustCompile(`^BUNDLE_([A-Z0-9]+(_[A-Z0-9]+)*: |MIRROR__\S+: ["']?http|MIRROR__\S+_TIMEOUT: |BUILD__\S+: ["']?-)`)
	// bundlerName undoes the way in which Bundler spells a host in a setting's name.
	bundlerName = strings.NewReplacer("___", "-", "__", ".")
)

// findRuby reads the configuration of RubyGems and Bundler.
func (s *Settings) findRuby() {
	for _, path := range []string{"~/.gemrc", "$XDG_CONFIG_HOME/gem/gemrc"} {
		s.add(registry, tree(parseYAML(s.open(usersFile{path: path}, cleanLines))).text(":sources"))
	}
	text := s.openIf(usersFile{path: "~/.bundle/config"}, cleanBundler, func(text string) bool { return text != "" })
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimPrefix(line, "BUNDLE_"), ": ")
		key, value = strings.ToLower(bundlerName.Replace(key)), strings.Trim(value, "\"' \r\n")
		if bundlerSetting.MatchString(line) {
			if strings.HasPrefix(key, "mirror.") {
				s.add(registry, value)
			} else if key == "ssl_ca_cert" {
				s.addAuthority(value)
			}
			continue
		}
		scope, ok := proxy.ParsePrefix(key)
		if h, err := host.Parse(key); err == nil {
			scope, ok = proxy.Prefix{TLS: true, Host: h}, true
		}
		// Other names with a dot are settings such as gem.test, whose values are short.
		if login, err := url.Parse("https://" + value + "@host"); ok && err == nil {
			s.addLoginIn(login.String(), scope)
		}
	}
}

// cleanBundler keeps what is plainly a setting, since a credential has no other name than its host's.
func cleanBundler(text string) string {
	kept := "---\n"
	for line := range strings.Lines(text) {
		if key, _, _ := strings.Cut(line, ": "); bundlerSetting.MatchString(line) && (strings.Contains(key, "__") || !hintsAtSecret(key)) {
			kept += line
		}
	}
	return kept
}
