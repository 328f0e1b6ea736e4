package git

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// config maps each of git's settings to its last value.
type config map[string]string

func readConfig(ctx context.Context, git command, from ...string) (config, error) {
	items, err := git.list(ctx, append([]string{"config", "-z", "--list"}, from...)...)
	c := config{}
	for _, item := range items {
		key, value, ok := strings.Cut(item, "\n")
		if !ok {
			value = "true"
		}
		if key != "core.hookspath" || value != os.DevNull { // Symphony sets that value itself, and it would hide the user's.
			c[key] = value
		}
	}
	return c, err
}

func (c config) enabled(key string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(c[key]))
}

// String returns the settings as the text of a config file.
func (c config) String() string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(c)) {
		last := strings.LastIndex(key, ".")
		section, name := key[:last], key[last+1:]
		if main, sub, ok := strings.Cut(section, "."); ok {
			section = main + ` "` + quote(sub) + `"`
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, name, quote(c[key]))
	}
	return text.String()
}

// sharedSettings returns the settings that a second repository needs to read the user's objects, and to
// convert between objects and files in the same way. The values are copied, because the user may set them
// under an includeIf that matches only their checkout.
func (r *Repo) sharedSettings() config {
	c := config{
		"core.repositoryformatversion": "0",
		"core.bare":                    "false",
		"core.filemode":                "true",
		"core.symlinks":                "true",
		"core.safecrlf":                "false",
		"core.fsmonitor":               "false",
		"core.sparsecheckout":          "false",
		"gc.auto":                      "0",
		"maintenance.auto":             "false",
	}
	for hook := range r.config.hooks() {
		c[hook+".enabled"] = "false"
	}
	for key, value := range r.config {
		switch key {
		case "extensions.objectformat":
			c[key], c["core.repositoryformatversion"] = value, "1"
		case "core.excludesfile", "core.attributesfile":
			if value != "" && !strings.HasPrefix(value, "~") {
				value = absolute(r.Root, value)
			}
			c[key] = value
		case "core.autocrlf", "core.eol", "core.ignorecase", "core.precomposeunicode":
			c[key] = value
		default:
			if strings.HasPrefix(key, "filter.") {
				c[key] = value
			}
		}
	}
	return c
}

// CommitHooks returns the names of the user's hooks that could reject a commit. Symphony does not run them.
func (r *Repo) CommitHooks() []string {
	dir := filepath.Join(r.Dir, "hooks")
	if custom, inHome := strings.CutPrefix(r.config["core.hookspath"], "~/"); inHome {
		home, _ := proc.LookupEnv("HOME", r.git.place.Env)
		dir = filepath.Join(home, custom)
	} else if custom != "" {
		dir = absolute(r.Root, custom)
	}
	events := slices.Collect(maps.Values(r.config.hooks()))
	return slices.DeleteFunc([]string{"pre-commit", "commit-msg"}, func(name string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		return (err != nil || info.Mode()&0o111 == 0) && !slices.Contains(events, name)
	})
}

// hooks maps the section of each hook that the settings define to one of the hook's events. From git 2.54
// on, such hooks run whatever core.hooksPath is.
func (c config) hooks() map[string]string {
	hooks := map[string]string{}
	for key, event := range c {
		if hook, ok := strings.CutSuffix(key, ".event"); ok && strings.HasPrefix(hook, "hook.") {
			hooks[hook] = event
		}
	}
	return hooks
}

// withFetchSettings adds the settings with which the user reaches remotes, because those may apply only in
// the user's checkout. The settings go through the environment, since they may contain a token.
func (r *Repo) withFetchSettings(git command) command {
	for _, key := range slices.Sorted(maps.Keys(r.config)) {
		section, _, _ := strings.Cut(key, ".")
		// Git would send a repeated extra header twice.
		if slices.Contains([]string{"url", "credential", "http"}, section) && !strings.HasSuffix(key, ".extraheader") || key == "core.sshcommand" {
			git = git.setByVariable(key, r.config[key])
		}
	}
	return git
}

// setByVariable overrides a setting through the environment. Unlike -c, this accepts any key and does not
// show in the command line.
func (c command) setByVariable(key, value string) command {
	count, _ := proc.LookupEnv("GIT_CONFIG_COUNT", c.place.Env)
	n, _ := strconv.Atoi(count)
	return c.env(fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, value), fmt.Sprint("GIT_CONFIG_COUNT=", n+1))
}

func absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}
