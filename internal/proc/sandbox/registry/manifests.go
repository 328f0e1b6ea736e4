package registry

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// configurations are the files in a checkout that the toolchains' readers look for.
const configurations = `.npmrc .yarnrc .yarnrc.yml pnpm-workspace.yaml bunfig.toml go.mod go.sum .cargo/config .cargo/config.toml
	uv.toml pyproject.toml pom.xml settings.xml *.gradle *.gradle.kts nuget.config NuGet.config NuGet.Config`

// lockfiles say where dependencies come from. A pattern's group matches an address in a line.
var lockfiles = []struct {
	names   string
	pattern *regexp.Regexp
}{
	{"package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml", regexp.MustCompile(`(?:resolved"?:? "|tarball: |repo: |resolution: "@?[^@"]+@)([^\s"',}]+)`)},
	{"Cargo.lock Cargo.toml uv.lock poetry.lock pyproject.toml", regexp.MustCompile(`(git = "[^"]+|git\+[^\s"]+|\burl = "[^"]+\.(?:whl|tar\.gz|zip|git))`)},
	{"requirements*.txt", regexp.MustCompile(`^[^#]*?((?:git\+)?(?:https?|ssh)://\S+)`)},
	{"Gemfile.lock", regexp.MustCompile(`remote: (\S+)`)},
	{"composer.lock", regexp.MustCompile(`"url": "([^"]+/zipball/[^"]+)"`)},
	{"gradle-wrapper.properties maven-wrapper.properties", regexp.MustCompile(`^\w+Url=(\S+)`)},
}

// binaries are downloads that a line of a lockfile implies without naming them.
var binaries = map[string]string{
	"puppeteer":           "https://storage.googleapis.com/chrome-for-testing-public",
	"playwright-core":     "https://storage.googleapis.com/chrome-for-testing-public",
	"@electron/get":       "https://github.com/electron/electron/releases/download",
	"services.gradle.org": "https://github.com/gradle/gradle-distributions/releases/download",
}

// fixtureFolder matches the folders whose manifests are only data.
var fixtureFolder = regexp.MustCompile(`(^|/)(testdata|_*fixtures?_*|node_modules|vendor)/`)

// forgetCommitted removes the secrets that the repository already contains, such as a test's dummy token.
func (s *Settings) forgetCommitted() {
	if s.secrets = distinct(s.secrets); len(s.secrets) == 0 {
		return
	}
	for _, name := range s.tracked {
		if slices.ContainsFunc(s.secrets, holds(read(filepath.Join(s.checkout, name)))) { // The secret may be in an edit that is not staged.
			s.secrets = slices.DeleteFunc(s.secrets, holds(s.output(s.checkout, "", "git", "cat-file", "blob", ":0:"+name)))
		}
	}
}

func holds(text string) func(string) bool {
	return func(part string) bool { return strings.Contains(text, part) }
}

// listManifests asks git, so that installed packages are not searched. Those nearest the root come last.
func (s *Settings) listManifests() {
	args, names := []string{"git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--"}, configurations
	for _, l := range lockfiles {
		names += " " + l.names
	}
	for name := range strings.FieldsSeq(names) {
		args = append(args, ":(glob)**/"+name)
		if !strings.Contains(name, "*") { // At the root, it need not be tracked.
			s.manifests = append(s.manifests, name)
		}
	}
	s.tracked = distinct(strings.Split(s.output(s.checkout, "", args...), "\x00"))
	s.manifests = slices.DeleteFunc(distinct(append(s.manifests, s.tracked...)), fixtureFolder.MatchString)
	slices.SortStableFunc(s.manifests, func(a, b string) int { return strings.Count(b, "/") - strings.Count(a, "/") })
}

// inCheckout returns the checkout's files whose paths end in one of these patterns.
func (s *Settings) inCheckout(patterns ...string) (paths []string) {
	for _, name := range s.manifests {
		parts := strings.Split(name, "/")
		if slices.ContainsFunc(patterns, func(pattern string) bool {
			end := parts[max(0, len(parts)-1-strings.Count(pattern, "/")):]
			matched, _ := path.Match(pattern, path.Join(end...)) // The patterns are valid.
			return matched
		}) {
			paths = append(paths, filepath.Join(s.checkout, name))
		}
	}
	return paths
}

var gitAddress = regexp.MustCompile(`^git[+@ ]|^ssh:|\.git($|[#?@])`)

// findInManifests notes the downloads and repositories that the checkout's lockfiles name.
func (s *Settings) findInManifests() {
	seen := map[string]bool{}
	for _, l := range lockfiles {
		for _, file := range s.inCheckout(strings.Fields(l.names)...) {
			text := read(file)
			for mention, where := range binaries {
				if strings.Contains(text, mention) {
					s.add(download, where)
				}
			}
			for line := range strings.Lines(strings.ReplaceAll(text, `\:`, ":")) {
				// Most lines name no address, or a public registry.
				if !strings.Contains(line, "://") && !strings.Contains(line, "git@") || strings.Contains(line, npmjs+"/") || strings.Contains(line, "//files.pythonhosted.org/") {
					continue
				}
				for _, match := range l.pattern.FindAllStringSubmatch(line, -1) {
					if where := match[1]; !seen[where] && gitAddress.MatchString(where) {
						s.addRepository(strings.TrimPrefix(where, `git = "`))
					} else if !seen[where] {
						s.add(download, where)
					}
					seen[match[1]] = true
				}
			}
		}
	}
}
