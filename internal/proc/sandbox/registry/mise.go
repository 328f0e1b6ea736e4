package registry

import (
	"maps"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// installsOf returns patterns for the folders in which mise and asdf keep each version of a tool.
func installsOf(tool string) []string {
	return []string{"$MISE_DATA_DIR/installs/" + tool + "/*", "$ASDF_DATA_DIR/installs/" + tool + "/*"}
}

// findMise passes on the user's own settings for mise. Their folder also holds its keys and tokens.
func (s *Settings) findMise() {
	files := []usersFile{{"", []string{"MISE_GLOBAL_CONFIG_FILE"}}}
	for _, path := range s.glob([]string{"$XDG_CONFIG_HOME/mise", "$MISE_CONFIG_DIR"}, "config*.toml", "mise*.toml", "settings.toml", "conf.d/*.toml", "*.lock") {
		files = append(files, usersFile{path: path})
	}
	for _, f := range files {
		s.openIf(f, cleanMise, func(text string) bool { return hintsAtSecret(text) || parseTOML(text)["env"] != nil })
	}
}

// cleanMise keeps only those variables that would also pass from the user's environment.
func cleanMise(text string) string {
	config := tree(parseTOML(text))
	for _, env := range append(config.tables("env"), config.at("env")) {
		maps.DeleteFunc(env, func(name string, _ any) bool { return name != "_" && len(proc.Allowed([]string{name + "="})) == 0 })
		maps.DeleteFunc(tree(env).at("_"), func(directive string, _ any) bool { return directive != "path" && directive != "python" })
	}
	for key, value := range config {
		if key != "tools" {
			config[key] = cleanTree(map[string]any{key: value}).(map[string]any)[key]
		}
	}
	for _, options := range config.at("tools") { // A tool such as gopass is no credential.
		cleanTree(options)
	}
	return writeTOML(config)
}

// withoutMiseOriginals is for a sandbox that cannot mount. mise looks for settings in every folder
// above a workspace, the user's real home among them, and fails on a file there that it may not read.
func (s *Settings) withoutMiseOriginals(place proc.Place) proc.Place {
	home := s.path("~/.config/mise")
	for _, r := range place.Reach.Replace {
		if !canMount(place) && strings.HasPrefix(r.Path, home+"/") {
			ceilings, _ := proc.LookupEnv("MISE_CEILING_PATHS", place.Env)
			return place.With("MISE_CEILING_PATHS=" + strings.TrimPrefix(ceilings+":"+s.path("~"), ":"))
		}
	}
	return place
}
