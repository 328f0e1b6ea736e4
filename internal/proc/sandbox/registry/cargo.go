package registry

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

type cargoRegistry struct{ index, token, provider string }

func (s *Settings) findCargo() {
	registries := map[string]cargoRegistry{}
	var usualProviders string
	// Only the user's own files may name a program, since it runs outside the sandbox.
	merge := func(text string, own bool) {
		config := tree(parseTOML(text))
		for name := range config.at("registries") {
			table, r := config.at("registries", name), registries[variablePart(name)]
			r.index, r.token = cmp.Or(table.text("index"), r.index), cmp.Or(table.text("token"), r.token)
			if own {
				r.provider = cmp.Or(table.text("credential-provider"), r.provider)
			}
			registries[variablePart(name)] = r
		}
		for name := range config.at("source") {
			s.addCargoIndex(config.at("source", name).text("registry"), cargoRegistry{})
		}
		if own {
			usualProviders = cmp.Or(config.at("registry").text("global-credential-providers"), usualProviders)
		}
		s.secrets = append(s.secrets, config.at("registry").text("token"))
		s.toolProxy.note(config.at("http").text("proxy"), "")
		s.addAuthority(config.at("http").text("cainfo"))
	}
	for _, name := range []string{"config.toml", "config"} {
		merge(s.openIf(usersFile{path: "$CARGO_HOME/" + name}, cleanTOML, setsSecret), true)
	}
	for _, path := range s.inCheckout(".cargo/config.toml", ".cargo/config") {
		merge(read(path), false)
	}
	for _, name := range []string{"credentials.toml", "credentials"} { // Cargo fails on a hidden one, so it gets an empty one.
		merge(s.openIf(usersFile{path: "$CARGO_HOME/" + name}, func(string) string { return "" }, func(text string) bool { return text != "" }), true)
	}
	for _, variable := range s.environ {
		name, _, _ := strings.Cut(variable, "=")
		if name, ok := strings.CutPrefix(name, "CARGO_REGISTRIES_"); ok && strings.HasSuffix(name, "_INDEX") {
			name = strings.TrimSuffix(name, "_INDEX")
			registries[name] = cargoRegistry{s.getenv("CARGO_REGISTRIES_" + name + "_INDEX"), registries[name].token, registries[name].provider}
		}
	}
	for name, r := range registries {
		name = "CARGO_REGISTRIES_" + name
		r.token, r.provider = cmp.Or(s.getenv(name+"_TOKEN"), r.token), cmp.Or(s.getenv(name+"_CREDENTIAL_PROVIDER"), r.provider, usualProviders)
		if s.addCargoIndex(r.index, r) { // Cargo asks nothing of a private registry without a token.
			s.standIns = append(s.standIns, name+"_TOKEN="+standIn, name+"_CREDENTIAL_PROVIDER=cargo:token")
		}
	}
}

var assigned = regexp.MustCompile(`[\w-]+["']?\s*=`)

// setsSecret is narrower than the usual test. Cargo reads .cargo/config.toml in every folder above a
// workspace, and fails on one that it may not read. Variables override the file's proxy and providers.
func setsSecret(text string) bool {
	return slices.ContainsFunc(assigned.FindAllString(text, -1), func(key string) bool {
		return secretName.MatchString(key) && !strings.Contains(key, "credential-provider")
	})
}

// addCargoIndex notes an index, and reports whether its registry has a credential.
func (s *Settings) addCargoIndex(index string, r cargoRegistry) bool {
	if !strings.HasPrefix(index, "sparse+") {
		s.addRepository(index)
		return false
	}
	scope, ok := s.add(registry, index)
	_, command, asks := strings.Cut(r.provider, "cargo:token-from-stdout ")
	command, _, _ = strings.Cut(command, " cargo:")
	switch {
	case ok && r.token != "":
		s.addLogin(scope, r.token)
	case ok && asks && strings.TrimSpace(command) != "":
		s.logins = append(s.logins, login{scope, s.headerFromProgram(strings.Fields(command), "", func(token string) string { return token })})
	default:
		return false
	}
	return true
}

// variablePart spells a name as it appears in the name of a variable.
func variablePart(name string) string {
	return strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name))
}
