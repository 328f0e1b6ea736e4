package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// toolchainFolders are where version managers and installers keep toolchains and their settings. The PATH leads to the rest.
const toolchainFolders = `~/.tool-versions ~/.editorconfig ~/.nvmrc ~/.node-version ~/.python-version ~/.ruby-version
	$MISE_DATA_DIR $MISE_STATE_DIR $XDG_CONFIG_HOME/mise/tasks $ASDF_DATA_DIR ~/.asdfrc ~/.proto ~/.nix-profile ~/.pixi/envs
	$GOENV ~/sdk $CARGO_HOME $RUSTUP_HOME ~/.nvm $VOLTA_HOME $XDG_DATA_HOME/fnm ~/.fnm ~/.nodenv $PNPM_HOME ~/.bun $XDG_CONFIG_HOME/yarn/global
	$PYENV_ROOT $UV_PYTHON_INSTALL_DIR $XDG_DATA_HOME/uv/tools $XDG_DATA_HOME/pipx ~/.local/pipx $XDG_DATA_HOME/pypoetry
	~/.sdkman ~/.jdks ~/.jenv ~/.m2/toolchains.xml $RBENV_ROOT ~/.rvm ~/.gem $XDG_DATA_HOME/gem ~/.dotnet ~/.ghcup ~/.opam ~/.mix`

var (
	// mixedFolder matches the variables whose folders hold private files too. Workspaces give commands the caches in them.
	mixedFolder   = regexp.MustCompile(`(?i)^(XDG_\w+|GRADLE_USER_HOME|MAVEN_USER_HOME|npm_config_cache)=`)
	cargoOwnFiles = regexp.MustCompile(`^(env|config|config\.toml|\.crates.*|\..*-cache.*|.*\.lock)$`)
)

// allowToolchains allows the programs on the user's PATH, and what their toolchains' variables name.
func (s *Sandbox) allowToolchains(f files) {
	var installs []string
	for _, dir := range pathsIn(proc.Named(s.environ, "PATH", "NODE_PATH")) {
		dir, ok := f.follow(dir, f.links)
		if !ok || slices.Contains(fields("/usr/bin /usr/sbin /bin /sbin"), dir) { // The links in these stay in system folders.
			continue
		}
		installs = append(installs, s.installationOf(dir)...)
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if e.Type() == os.ModeSymlink {
				installs = append(installs, s.installationOfProgram(f, filepath.Join(dir, e.Name()))...)
			}
		}
	}
	variables := slices.DeleteFunc(proc.Allowed(s.environ), mixedFolder.MatchString)
	self, _ := os.Executable() // Agents call it.
	installs = slices.Concat(installs, s.expand(toolchainFolders), pathsIn(variables), []string{self})
	slices.Sort(installs)
	s.allowInstalled(f, slices.Compact(installs))
	f.deny(s.expand("$MISE_CONFIG_DIR/age.txt $MISE_CONFIG_DIR/github_tokens.toml")...)
	for _, home := range s.expand("$CARGO_HOME") { // People keep the credentials of other accounts beside those in use.
		entries, _ := os.ReadDir(home)
		for _, e := range entries {
			if e.Type().IsRegular() && !cargoOwnFiles.MatchString(e.Name()) {
				f.deny(filepath.Join(home, e.Name()))
			}
		}
	}
}

// allowInstalled makes installed toolchains readable. It leaves out paths in the checkout, which
// are redirected to the workspace, and folders that all of the user's programs share.
func (s *Sandbox) allowInstalled(f files, paths []string) {
	self, _ := os.Executable()
	for _, path := range paths {
		path, ok := f.follow(path, f.links)
		inCheckout := proc.Within(path, s.folders.Checkout) && !proc.Within(s.home(), s.folders.Checkout) && path != self
		if ok && f.at(path) == denied && !inCheckout && !within(path, "/dev") && !s.tooWide(path) && !isSocket(path) {
			f.rules[path] = readable
			f.deny(append(envFilesIn(path), filepath.Join(path, "conda-meta", "state"))...) // That holds a conda environment's variables.
		}
	}
}

// tooWide reports whether a folder is one that all of a user's programs share, or holds one.
func (s *Sandbox) tooWide(dir string) bool {
	shared := slices.Concat(tempFolders, s.expand("~ ~/.local $XDG_CONFIG_HOME $XDG_DATA_HOME $XDG_STATE_HOME $XDG_CACHE_HOME $TMPDIR"), []string{s.folders.Checkout, s.folders.Home})
	return slices.ContainsFunc(append(shared, existing(shared)...), func(path string) bool { return proc.Within(path, filepath.Clean(dir)) })
}

// installationOfProgram returns what a program needs to run, as far as its path tells.
func (s *Sandbox) installationOfProgram(f files, program string) []string {
	program, ok := f.follow(program, f.links)
	switch dir := filepath.Dir(program); {
	case !ok || f.at(program) != denied:
		return nil
	case strings.Contains(program, "/node_modules/") || isProgramFolder(dir):
		return s.installationOf(dir)
	case s.isInstallation(dir):
		return []string{dir}
	default:
		return []string{program}
	}
}

// installationOf returns what the programs in a folder need. Many tools keep their
// login beside their bin folder, so the folder above counts only if it looks like an installation.
func (s *Sandbox) installationOf(dir string) []string {
	prefix := filepath.Dir(dir)
	if before, _, ok := strings.Cut(dir+"/", "/node_modules/"); ok {
		return []string{before + "/node_modules"}
	}
	switch {
	case !isProgramFolder(dir):
		return []string{dir}
	case s.isInstallation(prefix):
		return []string{prefix}
	}
	return proc.ExpandAll(nil, prefix, dir, "lib", "lib64", "libexec", "include")
}

func isProgramFolder(dir string) bool {
	return slices.Contains([]string{"bin", "sbin", "shims"}, filepath.Base(dir))
}

func (s *Sandbox) isInstallation(dir string) bool {
	has := func(name string) bool { return exists(filepath.Join(dir, name)) }
	return (has("lib") || has("libexec")) && !has(".git") && !s.tooWide(dir)
}
