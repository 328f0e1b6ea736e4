package registry

import (
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// publicRegistries are the hosts that each toolchain uses unless it is told otherwise.
// Storage that anyone can rent, such as storage.googleapis.com, is not among them.
var publicRegistries = []struct{ programs, hosts string }{
	{"node npm pnpm yarn bun deno", `registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com npm.jsr.io nodejs.org
		cdn.playwright.dev playwright.download.prss.microsoft.com download.cypress.io cdn.cypress.io binaries.prisma.sh`},
	{"deno", "jsr.io deno.land dl.deno.land"},
	{"go", "proxy.golang.org sum.golang.org vuln.go.dev"},
	{"cargo rustup", "index.crates.io static.crates.io static.rust-lang.org"},
	{"python python3 pip uv poetry", "pypi.org files.pythonhosted.org"},
	{"conda mamba micromamba pixi", "conda.anaconda.org repo.anaconda.com"},
	{"java mvn gradle", `repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org
		services.gradle.org downloads.gradle.org maven.google.com dl.google.com`},
	{"ruby bundle", "rubygems.org index.rubygems.org"},
	{"dotnet", "api.nuget.org globalcdn.nuget.org"},
	{"composer", "repo.packagist.org packagist.org"},
	{"mix", "repo.hex.pm builds.hex.pm"},
	{"dart flutter", "pub.dev"},
}

// findDefaults allows the public registries of the toolchains that are installed.
func (s *Settings) findDefaults() {
	for _, toolchain := range publicRegistries {
		if slices.ContainsFunc(strings.Fields(toolchain.programs), s.installed) {
			s.rules.Defaults = append(s.rules.Defaults, hostList(toolchain.hosts, 443)...)
		}
	}
}

// registryVariable matches the variables of toolchains that name a registry or a mirror.
var registryVariable = regexp.MustCompile(`(?i)registr|index|mirror|goproxy|gosumdb|find_links|dist_?url|dist_server|update_root|channel`)

func (s *Settings) findInVariables() {
	for _, variable := range proc.Allowed(s.environ) {
		name, value, _ := strings.Cut(variable, "=")
		if s.noteUserInfo(value); registryVariable.MatchString(name) {
			s.add(registry, value)
		}
	}
	for name := range strings.FieldsSeq(authorityVariables) {
		s.addAuthority(s.getenv(name))
	}
}
