package registry

import (
	"cmp"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc/sandbox/host"
	"github.com/symphony/symphony/internal/proc/sandbox/proxy"
)

const npmjs = "https://registry.npmjs.org"

var (
	// registryKey matches the settings of npm and its kin that name a registry or a mirror of binaries.
	registryKey = regexp.MustCompile(`(?i)registry$|mirror$|dist-?url$|binary[-_](site|host)$`)
	npmVariable = regexp.MustCompile(`(?i)^p?npm_config_([^=]+)=(.+)`)
)

// nodeVersions are where version managers install Node. Commands can read all of them, and each has settings of its own.
var nodeVersions = slices.Concat(installsOf("node*"), []string{
	"~/.nvm/versions/*/*", "$NVM_DIR/versions/*/*", "$VOLTA_HOME/tools/image/node/*", "~/.nodenv/versions/*", "~/.proto/tools/node/*", "$PNPM_HOME/nodejs/*",
	"$XDG_DATA_HOME/fnm/node-versions/*/*", "~/.fnm/node-versions/*/*", "$FNM_DIR/node-versions/*/*",
})

// findNode reads the configuration of npm, pnpm, Yarn and Bun. Later files win.
func (s *Settings) findNode() {
	const pnpm, pnpmOnMac = "$XDG_CONFIG_HOME/pnpm/", "~/Library/Preferences/pnpm/"
	if s.rules.Allows(host.New("registry.npmjs.org", 443)) { // They may have a login too.
		s.add(download, npmjs+" https://registry.yarnpkg.com")
	}
	config := map[string]string{}
	for _, f := range []usersFile{
		{s.besideProgram("node", "../etc/npmrc"), []string{"npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG"}},
		{"~/.yarnrc", nil},
		{"~/.npmrc", []string{"npm_config_userconfig", "NPM_CONFIG_USERCONFIG"}},
		{pnpm + "rc", nil},
		{pnpmOnMac + "rc", nil},
		{pnpm + "auth.ini", nil},
		{pnpmOnMac + "auth.ini", nil},
	} {
		maps.Copy(config, s.readNpmrc(s.open(f, cleanLines)))
	}
	for _, path := range s.installedFiles(nodeVersions, "etc/npmrc") {
		if path != resolved(s.besideProgram("node", "../etc/npmrc")) {
			s.open(usersFile{path: path}, cleanLines)
		}
	}
	for _, path := range s.inCheckout(".yarnrc", ".npmrc") {
		project := s.readNpmrc(read(path))
		// Only the user's own files may name a program, since it runs outside the sandbox.
		maps.DeleteFunc(project, func(key, _ string) bool { return strings.HasSuffix(key, "tokenHelper") })
		maps.Copy(config, project)
	}
	for _, variable := range s.environ {
		if match := npmVariable.FindStringSubmatch(variable); match != nil && strings.HasPrefix(match[1], "//") {
			config[match[1]] = match[2]
		} else if match != nil {
			config[strings.ToLower(match[1][:1]+strings.ReplaceAll(match[1][1:], "_", "-"))] = match[2]
		}
	}
	s.readPnpm(parseYAML(s.open(usersFile{path: pnpm + "config.yaml"}, cleanYAML)))
	s.readPnpm(parseYAML(s.open(usersFile{path: pnpmOnMac + "config.yaml"}, cleanYAML)))
	s.readPnpm(tree{"_auth": parseYAML(config["_auth"])})
	for _, path := range s.inCheckout("pnpm-workspace.yaml") {
		s.readPnpm(parseYAML(read(path)))
	}
	s.addNpmLogins(config)
	s.toolProxy.note(cmp.Or(config["https-proxy"], config["proxy"]), config["noproxy"])
	s.addAuthority(config["cafile"])
	s.npmAuthority = s.path(config["cafile"])
	s.usesYarn = slices.ContainsFunc(s.inCheckout("yarn.lock"), func(path string) bool { return !missing(path) })
	s.findYarn()
	s.findBun(cmp.Or(config["registry"], npmjs))
}

func (s *Settings) readNpmrc(text string) map[string]string {
	config := map[string]string{}
	for key, value := range settings(text) {
		key = s.expand("", key)
		if value = s.expand(key, value); value != "" { // A project's unset variable leaves the user's own login in force.
			config[key] = value
		}
		if registryKey.MatchString(key) {
			s.add(registry, value)
		}
	}
	return config
}

// addNpmLogins notes the credentials among npm's settings, such as //example.com/npm/:_authToken.
func (s *Settings) addNpmLogins(config map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		colon := strings.LastIndexByte(key, ':') + 1
		prefix, value := key[:colon], config[key]
		where, _, _ := strings.Cut(strings.TrimSuffix(prefix, ":"), ":@")
		where = cmp.Or(where, config["registry"], npmjs)
		switch name := key[colon:]; {
		case value == "" || value[0] == '{':
		case strings.EqualFold(strings.ReplaceAll(name, "-", ""), "_authToken"):
			s.addNpmLogin(where, "Bearer "+value)
		case name == "_auth":
			s.addNpmLogin(where, "Basic "+value)
		case name == "tokenHelper":
			s.addNpmHelper(where, strings.Fields(value))
		case name == "_password":
			password, _ := base64.StdEncoding.DecodeString(value) // The registry refuses a broken one.
			s.secrets = append(s.secrets, value)
			s.addNpmLogin(where, s.basic(config[prefix+"username"], string(password)))
		}
	}
}

func (s *Settings) addNpmLogin(where, authorization string) {
	if scope, ok := s.npmScope(where); ok {
		s.addLogin(scope, authorization)
		// npm also sends it for a lockfile's tarballs elsewhere on the host.
		s.hostLogins = append(s.hostLogins, login{proxy.Prefix{TLS: scope.TLS, Host: scope.Host}, s.logins[len(s.logins)-1].header})
	}
}

func (s *Settings) addNpmHelper(where string, command []string) {
	if scope, ok := s.npmScope(where); ok {
		s.logins = append(s.logins, login{scope, s.headerFromProgram(command, "", func(token string) string {
			if token == "" || strings.Contains(token, " ") { // It has its scheme already.
				return token
			}
			return "Bearer " + token
		})})
	}
}

// npmScope reads the address that a login is for, which may lack its scheme.
func (s *Settings) npmScope(where string) (proxy.Prefix, bool) {
	if strings.HasPrefix(where, "//") {
		plain, _ := proxy.ParsePrefix("http:" + where)
		if slices.ContainsFunc(s.addresses, func(a address) bool { return a.kind == registry && !a.TLS && a.Host == plain.Host }) {
			where = "http:" + where
		} else {
			where = "https:" + where
		}
	}
	scope, ok := proxy.ParsePrefix(where)
	// A token for a whole forge opens much more than its packages, so it goes only to known addresses.
	if ok && (strings.Contains(scope.Path, "/npm") || strings.HasPrefix(scope.Host.Name, "npm.")) {
		s.addresses = append(s.addresses, address{scope, download})
	}
	return scope, ok
}

// readPnpm reads config.yaml or pnpm-workspace.yaml.
func (s *Settings) readPnpm(config tree) {
	s.add(registry, s.expand("", config.text("registry")))
	for key := range config.at("registries") { // The address is the key in newer versions, and the value in older ones.
		s.add(registry, s.expand("", key+" "+config.at("registries").text(key)))
	}
	for where := range config.at("_auth") {
		s.add(registry, where)
		for _, scope := range slices.Sorted(maps.Keys(config.at("_auth", where))) {
			if token := s.expand("token", config.at("_auth", where, scope).text("authToken")); token != "" {
				s.addNpmLogin(where, "Bearer "+token)
			}
		}
	}
	s.toolProxy.note(config.text("httpsProxy"), config.text("noProxy"))
}

// findYarn reads the configuration of Yarn 2 and later.
func (s *Settings) findYarn() {
	files := []tree{parseYAML(s.open(usersFile{path: "~/.yarnrc.yml"}, cleanYAML))}
	for _, path := range s.inCheckout(".yarnrc.yml") {
		files = append(files, parseYAML(read(path)))
	}
	files = append(files, tree{
		"npmRegistryServer": s.getenv("YARN_NPM_REGISTRY_SERVER"), "npmAuthToken": s.getenv("YARN_NPM_AUTH_TOKEN"), "npmAuthIdent": s.getenv("YARN_NPM_AUTH_IDENT"),
	})
	server := func(table tree, otherwise string) string {
		named := s.expand("", table.text("npmRegistryServer"))
		s.add(registry, named)
		return cmp.Or(named, otherwise)
	}
	login := func(table tree, where string) {
		if token := s.expand("token", table.text("npmAuthToken")); token != "" {
			s.addNpmLogin(where, "Bearer "+token)
		} else if user, password, plain := strings.Cut(s.expand("token", table.text("npmAuthIdent")), ":"); plain {
			s.addNpmLogin(where, s.basic(user, password))
		} else if user != "" {
			s.addNpmLogin(where, "Basic "+user)
		}
	}
	usual, ofScope := "https://registry.yarnpkg.com", map[string]string{}
	for _, file := range files {
		usual = server(file, usual)
		for scope := range file.at("npmScopes") {
			ofScope[scope] = server(file.at("npmScopes", scope), ofScope[scope])
		}
	}
	for _, file := range files {
		login(file, usual)
		for where := range file.at("npmRegistries") {
			login(file.at("npmRegistries", where), where)
		}
		for scope := range file.at("npmScopes") {
			login(file.at("npmScopes", scope), cmp.Or(ofScope[scope], usual))
		}
		s.toolProxy.note(s.expand("", file.text("httpsProxy")), "")
		s.addAuthority(cmp.Or(file.text("httpsCaFilePath"), file.text("caFilePath")))
	}
}

var bunReference = regexp.MustCompile(`\$(\w+)`)

func (s *Settings) findBun(usual string) {
	texts := []string{s.open(usersFile{path: "~/.bunfig.toml"}, cleanTOML), s.open(usersFile{path: "$XDG_CONFIG_HOME/.bunfig.toml"}, cleanTOML)}
	for _, path := range s.inCheckout("bunfig.toml") {
		texts = append(texts, read(path))
	}
	value := func(table tree, key string) string {
		return s.expand(key, bunReference.ReplaceAllString(table.text(key), "$${$1}"))
	}
	// An entry is an address, or a table that has one.
	entry := func(parent tree, key string) {
		table := parent.at(key)
		where := cmp.Or(value(parent, key), value(table, "url"))
		s.add(registry, where)
		if token := value(table, "token"); token != "" {
			s.addNpmLogin(cmp.Or(where, usual), "Bearer "+token)
		} else if password := value(table, "password"); password != "" {
			s.addNpmLogin(cmp.Or(where, usual), s.basic(value(table, "username"), password))
		}
	}
	for _, text := range texts {
		install := tree(parseTOML(text)).at("install")
		entry(install, "registry")
		for scope := range install.at("scopes") {
			entry(install.at("scopes"), scope)
		}
	}
}
