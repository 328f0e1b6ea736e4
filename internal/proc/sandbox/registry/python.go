package registry

import "cmp"

// findPython reads the configuration of pip and uv, and the indexes that a project names for uv or Poetry.
func (s *Settings) findPython() {
	texts := []string{read("/etc/pip.conf")}
	for _, f := range []usersFile{{"~/.pip/pip.conf", nil}, {"$XDG_CONFIG_HOME/pip/pip.conf", nil}, {"~/Library/Application Support/pip/pip.conf", nil}, {"", []string{"PIP_CONFIG_FILE"}}} {
		texts = append(texts, s.open(f, cleanLines))
	}
	for _, text := range texts {
		config := settings(text)
		for key, value := range config {
			if registryVariable.MatchString(variablePart(key)) {
				s.add(registry, value)
			}
		}
		s.toolProxy.note(config["proxy"], "")
		s.addAuthority(config["cert"])
	}

	s.readUV(parseTOML(s.open(usersFile{"$XDG_CONFIG_HOME/uv/uv.toml", []string{"UV_CONFIG_FILE"}}, cleanTOML)))
	for _, path := range s.inCheckout("uv.toml") {
		s.readUV(parseTOML(read(path)))
	}
	for _, path := range s.inCheckout("pyproject.toml") {
		tool := tree(parseTOML(read(path))).at("tool")
		s.readUV(tool.at("uv"))
		s.addIndexes(tool.at("poetry").tables("source"), "POETRY_HTTP_BASIC_")
	}
}

func (s *Settings) readUV(config tree) {
	for _, key := range []string{"index-url", "extra-index-url", "find-links"} {
		s.add(registry, config.text(key)+" "+config.at("pip").text(key))
	}
	s.addIndexes(config.tables("index"), "UV_INDEX_")
}

// addIndexes notes named indexes, whose logins are in variables such as UV_INDEX_NAME_PASSWORD.
func (s *Settings) addIndexes(indexes []map[string]any, variables string) {
	for _, index := range indexes {
		name := variables + variablePart(tree(index).text("name"))
		if scope, ok := s.add(registry, tree(index).text("url")); ok && s.getenv(name+"_PASSWORD") != "" {
			s.addLogin(scope, s.basic(cmp.Or(s.getenv(name+"_USERNAME"), "__token__"), s.getenv(name+"_PASSWORD")))
		}
	}
}
