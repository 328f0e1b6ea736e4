package proc

import (
	"slices"
	"strings"
)

// allowed names the variables that every command may see. A final * stands for
// any ending.
var allowed = strings.Fields(strings.Join([]string{
	// The basics.
	`PATH HOME USER LOGNAME SHELL TERM COLORTERM NO_COLOR TMPDIR TMP TEMP TZ
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CONFIG_DIRS XDG_DATA_DIRS
	LANG LANGUAGE LC_* LOCALE_ARCHIVE`,
	// The author of commits, and the location of git's settings. Variables that locate a repository do not
	// pass.
	`GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL
	GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM`,
	// Proxies and certificates.
	`HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO GIT_SSL_CAPATH`,
	// Toolchains and their registries. GO* would let Google's keys through.
	`GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOTMPDIR GOENV GOFLAGS GOTOOLCHAIN GOEXPERIMENT GOWORK
	GOOS GOARCH GOMAXPROCS GOPROXY GONOPROXY GOPRIVATE GOSUMDB GONOSUMDB GOINSECURE GOVCS CGO_*
	NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS NODE_USE_ENV_PROXY NODE_USE_SYSTEM_CA
	NPM_CONFIG_* npm_config_* PNPM_* YARN_* COREPACK_* BUN_* DENO_DIR NVM_* FNM_* VOLTA_HOME PLAYWRIGHT_BROWSERS_PATH
	TURBO_* NX_* DO_NOT_TRACK
	PYTHON* PYENV_* VIRTUAL_ENV CONDARC CONDA_* MAMBA_* PIP_* UV_* POETRY_*
	CARGO_* RUSTUP_* RUSTC RUSTC_WRAPPER RUSTFLAGS RUSTDOCFLAGS
	JAVA_HOME JAVA_TOOL_OPTIONS MAVEN_* M2_HOME GRADLE_* ANDROID_HOME SDKMAN_DIR
	GEM_HOME GEM_PATH RBENV_* BUNDLE_PATH DOTNET_* NUGET_PACKAGES
	CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH
	CMAKE_* CCACHE_* SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET ASDF_* MISE_* NIX_*`,
}, " "))

// credential reports whether a variable holds a secret, as CARGO_REGISTRY_TOKEN does among Cargo's settings.
func credential(name string) bool {
	name = strings.ToLower(name) + "_"
	return slices.ContainsFunc([]string{"token", "secret", "passw", "credential", "_auth_", "_key", "apikey"},
		func(word string) bool { return strings.Contains(name, word) })
}

// Allowed returns the part of environ that commands may see: the basics; locale,
// toolchain, proxy, certificate and registry settings; and the variables named.
// No key, token, SSH_AUTH_SOCK, GIT_DIR or SYMPHONY_ variable passes unless named.
func Allowed(environ []string, extra ...string) []string {
	return keep(environ, func(name string) bool {
		return matches(allowed, name) && !credential(name) || matches(extra, name)
	})
}

// Named returns the part of environ with these names. A final * stands for any ending.
func Named(environ []string, names ...string) []string {
	return keep(environ, func(name string) bool { return matches(names, name) })
}

// LookupEnv returns the value of a variable in env.
func LookupEnv(name string, env []string) (string, bool) {
	for _, setting := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, family := strings.CutSuffix(pattern, "*")
		return name == pattern || family && strings.HasPrefix(name, prefix)
	})
}

// keep returns the wanted variables. It never returns nil, which os.StartProcess would take to mean "inherit
// everything".
func keep(env []string, wanted func(name string) bool) []string {
	kept := []string{}
	for _, setting := range slices.Backward(env) {
		if name, _, _ := strings.Cut(setting, "="); wanted(name) {
			kept = append(kept, setting)
		}
	}
	slices.Reverse(kept)
	return kept
}

// lastOfEach keeps only the last value of each variable, because programs disagree about which value counts.
func lastOfEach(env []string) []string {
	seen := map[string]bool{}
	return keep(env, func(name string) bool {
		last := !seen[name]
		seen[name] = true
		return last
	})
}
