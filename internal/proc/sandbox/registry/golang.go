package registry

import (
	"cmp"
	"maps"
	"regexp"
	"strings"

	"golang.org/x/mod/module"
)

// goModule matches a module in go.mod or go.sum, up to the third part of its path, where a repository's name usually ends.
var goModule = regexp.MustCompile(`(?m)(?:^|\s)(([\w-]+(?:\.[\w-]+)+(?:/[\w.~-]+){1,2})\S*) v\d`)

func (s *Settings) findGo() {
	written := map[string]string{}
	for _, f := range []usersFile{{"$XDG_CONFIG_HOME/go/env", []string{"GOENV"}}, {"~/Library/Application Support/go/env", nil}} {
		maps.Copy(written, settings(s.open(f, cleanLines)))
	}
	value := func(name string) string { return cmp.Or(s.getenv(name), written[name]) }
	s.add(registry, value("GOPROXY")+" "+value("GOSUMDB"))
	direct := cmp.Or(value("GONOPROXY"), value("GOPRIVATE"))
	if value("GOPROXY") == "direct" {
		direct = "*"
	}
	seen := map[string]bool{}
	for _, path := range s.inCheckout("go.mod", "go.sum") {
		text := read(path)
		if text != "" && strings.Contains(cmp.Or(value("GOPROXY"), "proxy.golang.org"), "proxy.golang.org") {
			s.add(download, "https://storage.googleapis.com/proxy-golang-org-prod") // The public proxy sends large modules from there.
		}
		if direct == "" {
			continue
		}
		for _, match := range goModule.FindAllStringSubmatch(text, -1) {
			if !seen[match[2]] && module.MatchPrefixPatterns(direct, match[1]) {
				seen[match[2]] = true
				s.addRepository("https://" + match[2])
			}
		}
	}
}
