package registry

import (
	"regexp"
	"strings"
)

// condaToken matches the token in a channel's address.
var condaToken = regexp.MustCompile(`(https?://[^\s/]+)/t/([\w-]+)`)

// findConda reads the configuration of conda and mamba.
func (s *Settings) findConda() {
	files := []usersFile{{"", []string{"CONDARC"}}}
	folders := []string{"~", "~/.conda", "~/.mamba", "$XDG_CONFIG_HOME/conda", "$XDG_CONFIG_HOME/mamba", "$CONDA_PREFIX", "$MAMBA_ROOT_PREFIX", s.besideProgram("conda", "..")}
	for _, path := range s.glob(folders, ".condarc", "condarc", ".mambarc", "condarc.d/*") {
		files = append(files, usersFile{path: path})
	}
	for _, f := range files {
		text := s.openIf(f, cleanConda, func(text string) bool { return hintsAtSecret(text) || condaToken.MatchString(text) })
		for _, match := range condaToken.FindAllStringSubmatch(text, -1) {
			s.secrets = append(s.secrets, match[2])
		}
		config := tree(parseYAML(condaToken.ReplaceAllString(text, "$1")))
		for key, value := range config {
			if strings.Contains(key, "channel") && key != "denylist_channels" {
				s.add(registry, writeYAML(value))
			}
		}
		s.toolProxy.note(config.at("proxy_servers").text("https"), "")
		if file := config.text("ssl_verify"); strings.Contains(file, "/") {
			s.addAuthority(file)
		}
	}
}

func cleanConda(text string) string {
	config := parseYAML(condaToken.ReplaceAllString(text, "$1"))
	delete(config, "proxy_servers")
	return writeYAML(cleanTree(config))
}
