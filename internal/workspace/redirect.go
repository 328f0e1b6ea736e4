package workspace

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// A user's tools often point into the user's checkout, through a variable, a symbolic link on the PATH, or
// an editable Python install. A command in a workspace would then use the user's code in place of the
// workspace's, so each such path is redirected.

// findShared returns the paths in the user's checkout that are not part of the project's code, and so are
// not redirected.
func (p *Pool) findShared() []string {
	shared := slices.Concat([]string{p.repo.Dir, p.home}, p.Host.Shared, proc.ExpandAll(p.Host.Environ, "/", "~"), p.pythonEnvironments())
	for i, path := range shared {
		shared[i] = resolve(path)
	}
	return slices.DeleteFunc(shared, func(path string) bool { return !hasPathPrefix(path, p.repo.Root) })
}

// pythonEnvironments returns the user's active Python environments, which are often inside the checkout.
func (p *Pool) pythonEnvironments() []string {
	dirs := proc.ExpandAll(p.Host.Environ, "/", "$VIRTUAL_ENV", "$CONDA_PREFIX")
	for _, dir := range filepath.SplitList(valueOr(p.Host.Environ, "PATH", "")) {
		dirs = append(dirs, filepath.Dir(dir))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !isPythonEnvironment(dir) || dir == p.repo.Root })
}

func isPythonEnvironment(dir string) bool {
	return exists(filepath.Join(dir, "pyvenv.cfg")) || exists(filepath.Join(dir, "conda-meta"))
}

// inCheckout returns path relative to the user's checkout. ok is false if path is outside the checkout, or
// is a shared path.
func (p *Pool) inCheckout(path string) (relative string, ok bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	if path = filepath.Clean(path); !hasPathPrefix(path, p.repo.Root) {
		path = resolve(path)
	}
	if !hasPathPrefix(path, p.repo.Root) || slices.ContainsFunc(p.shared(), func(dir string) bool { return hasPathPrefix(path, dir) }) {
		return "", false
	}
	relative, err := filepath.Rel(p.repo.Root, path)
	return relative, err == nil
}

// CheckoutPaths returns the paths in the checkout at root that a text mentions.
func CheckoutPaths(root, text string) (paths []string) {
	replaceMentions(root, text, func(path string) string {
		paths = append(paths, path)
		return path
	})
	return paths
}

// replaceMentions replaces each path in text that is root or is beneath root. Such a path begins a word, or
// follows file:// or a short option, as in -I/root/include.
func replaceMentions(root, text string, replace func(path string) string) string {
	if !strings.Contains(text, root) {
		return text
	}
	const separators = `\s:;,=&|<>()'"\[\]{}` + "`"
	mention := regexp.MustCompile(`((?:^|[` + separators + `])(?:-\w|//)?)(` + regexp.QuoteMeta(strings.ToValidUTF8(root, "")) + `[^` + separators + `]*)`)
	return mention.ReplaceAllStringFunc(text, func(match string) string {
		parts := mention.FindStringSubmatch(match)
		if !hasPathPrefix(parts[2], root) {
			return match
		}
		return parts[1] + replace(parts[2])
	})
}

// A redirection is a reference from the user's environment to a path in the user's checkout.
type redirection struct {
	variable string
	// link is the name of a symbolic link in one of the variable's folders. It is
	// empty if the variable itself holds the path.
	link string
	// path is relative to the checkout.
	path string
}

// rewrite returns a variable's value with each path into the checkout replaced.
func (p *Pool) rewrite(value string, replace func(relative string) string) string {
	parts := strings.Split(value, ":")
	for i, part := range parts {
		if relative, ok := p.inCheckout(part); ok {
			parts[i] = replace(relative)
		} else { // The path may be among options, as in NODE_OPTIONS.
			parts[i] = replaceMentions(p.repo.Root, part, func(path string) string {
				if relative, ok := p.inCheckout(path); ok {
					return replace(relative)
				}
				return path
			})
		}
	}
	return strings.Join(parts, ":")
}

func (w *Workspace) redirect(env []string) []string {
	redirected := make([]string, len(env))
	for i, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		if value = w.pool.rewrite(value, w.abs); name == "PATH" {
			value = w.preferOwnPython(value)
		}
		redirected[i] = name + "=" + value
	}
	return redirected
}

// preferOwnPython changes a PATH so that the workspace's virtual environment, which setup may create, comes
// before the same environment in the user's checkout.
func (w *Workspace) preferOwnPython(path string) string {
	var dirs []string
	for _, dir := range strings.Split(path, ":") {
		if rest, ok := strings.CutPrefix(dir, w.pool.repo.Root+"/"); ok && isPythonEnvironment(filepath.Dir(dir)) && !strings.HasPrefix(dir, w.pool.home+"/") {
			dirs = append(dirs, w.abs(rest))
		}
		dirs = append(dirs, dir)
	}
	return strings.Join(dirs, ":")
}

// redirections returns the references into the user's checkout, from env and from installed links.
func (p *Pool) redirections(env []string) []redirection {
	found := p.linkRedirections()
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		p.rewrite(value, func(relative string) string {
			found = append(found, redirection{variable: name, path: relative})
			return ""
		})
	}
	return found
}

// Redirected returns the names of the variables that workspaces change, so that commands with env do not
// reach the user's checkout.
func (p *Pool) Redirected(env []string) (names []string) {
	for _, l := range p.redirections(env) {
		names = append(names, l.variable)
	}
	if p.editable() {
		names = append(names, "PYTHONPATH")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// linkRedirections returns the programs and packages that are links into the checkout, as `npm link` makes
// them.
func (p *Pool) linkRedirections() (found []redirection) {
	for _, l := range p.links() {
		// Commands always get the running symphony, and not the one on the PATH.
		if hasPathPrefix(l.target, p.repo.Root) && l.name != "symphony" {
			if relative, ok := p.inCheckout(l.target); ok {
				found = append(found, redirection{l.variable, l.name, relative})
			}
		}
	}
	return found
}

// writeRedirects fills the folders that [Workspace.Place] puts at the front of
// PATH, NODE_PATH and PYTHONPATH.
func (w *Workspace) writeRedirects() error {
	tools := w.inRoot(toolsName)
	err := remove(tools)
	for _, l := range w.pool.linkRedirections() {
		err = errors.Join(err, link(w.abs(l.path), filepath.Join(tools, l.variable, l.link)))
	}
	if err == nil && w.pool.editable() {
		err = w.writePythonRedirect(filepath.Join(tools, "PYTHONPATH"))
	}
	return err
}
