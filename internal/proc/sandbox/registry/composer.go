package registry

import (
	"encoding/json"
	"maps"
	"regexp"
	"strings"

	"github.com/symphony/symphony/internal/proc/sandbox/proxy"
)

// composerLogin matches the settings that hold logins, each by its host.
var composerLogin = regexp.MustCompile(`^(http-basic|bearer|custom-headers|client-certificate)$|-(oauth|token)$`)

func parseJSON(text string) (t tree) {
	_ = json.Unmarshal([]byte(text), &t) // A broken file says nothing.
	return t
}

// composerRepositories returns the repositories, which are in a list or have names.
func composerRepositories(config tree) []map[string]any {
	all := config.tables("repositories")
	for name := range config.at("repositories") {
		all = append(all, config.at("repositories", name))
	}
	return all
}

func cleanComposer(text string) string {
	config := tree{}
	maps.Copy(config, parseJSON(text))
	maps.DeleteFunc(config.at("config"), func(key string, _ any) bool { return composerLogin.MatchString(key) })
	for _, r := range composerRepositories(config) {
		delete(r, "options") // These are headers and client certificates.
	}
	data, _ := json.MarshalIndent(config, "", "  ") // What was parsed can be written.
	return string(data)
}

// findComposer reads the user's own configuration of Composer.
func (s *Settings) findComposer() {
	for _, home := range []string{"~/.composer/", "$XDG_CONFIG_HOME/composer/"} {
		config := parseJSON(s.openIf(usersFile{path: home + "config.json"}, cleanComposer, func(text string) bool { return text != "" }))
		for _, r := range composerRepositories(config) {
			if r["type"] == "composer" {
				s.add(registry, strings.TrimSuffix(tree(r).text("url"), "/packages.json"))
			}
		}
		s.addAuthority(config.at("config").text("cafile"))
		s.files = append(s.files, s.path(home+"auth.json"))
		for _, logins := range []tree{config.at("config"), parseJSON(read(s.path(home + "auth.json")))} {
			for name := range logins.at("http-basic") {
				if scope, ok := proxy.ParsePrefix("https://" + name); ok {
					s.addLogin(scope, s.basic(logins.at("http-basic", name).text("username"), logins.at("http-basic", name).text("password")))
				}
			}
			for name := range logins.at("bearer") {
				if scope, ok := proxy.ParsePrefix("https://" + name); ok {
					s.addLogin(scope, "Bearer "+logins.at("bearer").text(name))
				}
			}
		}
	}
}
