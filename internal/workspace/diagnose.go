package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// Diagnose searches a failed command's output for signs that the command failed because the workspace
// differs from the user's checkout and shell. It returns the cause and the setting to change, or "" if it
// finds none. env is what was given to [Workspace.Place].
func (w *Workspace) Diagnose(env []string, output string) string {
	for _, find := range []func([]string, string) string{w.missingTarget, w.hiddenCheckout, refusingTool, w.withheldVariable} {
		if difference := find(env, output); difference != "" {
			return difference
		}
	}
	return ""
}

// missingTarget diagnoses a variable or link that was redirected to a path that only the user's checkout
// has.
func (w *Workspace) missingTarget(env []string, output string) string {
	for _, l := range w.pool.redirections(env) {
		users := filepath.Join(w.pool.repo.Root, l.path)
		missing := []string{""}
		if l.link == "" && isFolder(users) {
			entries, _ := os.ReadDir(users)
			for _, e := range entries {
				missing = append(missing, e.Name())
			}
		}
		for _, name := range missing {
			path := filepath.Join(l.path, name)
			word := strings.TrimSuffix(name, filepath.Ext(name))
			mentioned := strings.Contains(output, w.abs(path)) || hasWord(output, word) || hasWord(output, l.link)
			if mentioned && l.path != "." && exists(filepath.Join(users, name)) && !exists(w.abs(path)) {
				return fmt.Sprintf("%s leads to %s in your checkout, which git does not track, so no workspace has it. "+
					"Make it in `setup`. Or, if it is not built from this repository, set `copy: [%[3]s]` or `sandbox: {read: [%[3]s]}`", l.variable, path, l.path)
			}
		}
	}
	return ""
}

func hasWord(text, word string) bool {
	return word != "" && regexp.MustCompile(`(^|[^\w.-])`+regexp.QuoteMeta(strings.ToValidUTF8(word, ""))+`($|[^\w-])`).MatchString(text)
}

// hiddenCheckout diagnoses a tool that reaches the user's checkout in a way that is not redirected.
func (w *Workspace) hiddenCheckout(_ []string, output string) string {
	for _, path := range CheckoutPaths(w.pool.repo.Root, output) {
		if relative, ok := w.pool.inCheckout(path); ok && w.pool.Host.Sandbox != nil {
			return fmt.Sprintf("a tool uses %s, which is in your checkout and not in the tree under test. "+
				"Install or link the project in `setup` instead. Or, if that is no part of this repository's code, set `sandbox: {read: [%s]}`", path, relative)
		}
	}
	return ""
}

// toolRefusals are the error messages of commands that work only in the user's checkout, each with advice.
var toolRefusals = []struct{ message, advice string }{
	{"does not appear to be a git repository", "git has no remote there. Leave out `git fetch`: your remote-tracking branches, such as origin/main, are there already"},
	{"is blocked. Run `direnv allow`", "direnv trusts only your checkout's path. Start Symphony in a shell where direnv has run, and list the variables under `env`"},
}

func refusingTool(_ []string, output string) string {
	for _, r := range toolRefusals {
		if strings.Contains(output, r.message) {
			return r.advice
		}
	}
	return ""
}

// withheldVariable diagnoses a variable that the user's shell has, and that commands do not get.
func (w *Workspace) withheldVariable(env []string, output string) string {
	given := w.Place(env).Env
	for _, setting := range w.pool.Host.Environ {
		name, _, _ := strings.Cut(setting, "=")
		_, passed := proc.LookupEnv(name, slices.Concat(env, given))
		// A name without an underscore, such as EDITOR, may be an ordinary word.
		if !passed && strings.Contains(strings.Trim(name, "_"), "_") && !strings.HasPrefix(name, "SYMPHONY_") && hasWord(output, name) {
			return fmt.Sprintf("your shell has the variable %s, which commands do not get. If they need it, set `env: [%[1]s]`", name)
		}
	}
	return ""
}
