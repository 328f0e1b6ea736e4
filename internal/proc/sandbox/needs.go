package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/proc"
)

// This file decides which files a command needs. Each step overrules those before it.

const (
	// systemFolders hold the machine's programs, libraries and settings, and nothing of a user's.
	systemFolders = `/bin /sbin /lib /lib32 /lib64 /libx32 /usr /etc /etc/resolv.conf /opt /proc /sys /nix /gnu /snap /home/linuxbrew/.linuxbrew
		/run/current-system /run/opengl-driver /var/cache/fontconfig /var/lib/alternatives /var/lib/ca-certificates /var/lib/dpkg /var/lib/gems
		/var/lib/ghc /var/lib/rpm /var/lib/texmf`
	// systemSockets tell a user's name on a machine whose accounts are in a directory service.
	systemSockets = `/var/lib/sss/pipes/nss /var/run/nslcd/socket`

	// credentials stay denied within a folder that may be read. Only a setting that names one opens it.
	credentials = `~/.ssh $GNUPGHOME ~/.netrc ~/.git-credentials $XDG_CONFIG_HOME/git/credentials ~/.pgpass $PGPASSFILE
		$XDG_CONFIG_HOME/gh $GH_CONFIG_DIR $XDG_CONFIG_HOME/hub $XDG_CONFIG_HOME/glab-cli $XDG_CONFIG_HOME/github-copilot
		~/.aws ~/.azure $XDG_CONFIG_HOME/gcloud $GOOGLE_APPLICATION_CREDENTIALS ~/.kube $KUBECONFIG ~/.docker/config.json
		~/.terraform.d/credentials.tfrc.json ~/.vault-token ~/.npmrc ~/.pypirc $CARGO_HOME/credentials $CARGO_HOME/credentials.toml ~/.gem/credentials
		$XDG_DATA_HOME/gem/credentials $XDG_CONFIG_HOME/mise/age.txt
		~/.password-store $XDG_DATA_HOME/keyrings $XDG_CONFIG_HOME/op ~/.mozilla $XDG_CONFIG_HOME/google-chrome $XDG_CONFIG_HOME/chromium
		$XDG_CACHE_HOME/huggingface/token $XDG_CACHE_HOME/huggingface/stored_tokens
		~/.profile ~/.bashrc ~/.bash_profile ~/.zshrc ~/.zshenv ~/.zprofile ~/.bash_history ~/.zsh_history $XDG_CONFIG_HOME/fish $XDG_DATA_HOME/fish
		$CLAUDE_CONFIG_DIR ~/.claude.json $CODEX_HOME $GEMINI_CLI_HOME/.gemini $XDG_DATA_HOME/opencode $XDG_CONFIG_HOME/opencode
		/run/secrets $CREDENTIALS_DIRECTORY /etc/symphony /etc/environment`
)

// tempFolders are those that tools use whatever TMPDIR says.
var tempFolders = []string{"/tmp", "/var/tmp", "/dev/shm"}

var fields = strings.Fields

// filesOf returns what a command may do with each file.
func (s *Sandbox) filesOf(c proc.Command) files {
	f, granted := s.installedFiles().clone(), Granted(s.settings.Sandbox, s.folders.Checkout, s.environ)
	f.set(readable, s.namedFiles(c)...)
	f.grant(readable, granted.Read...)
	f.grant(writable, granted.Write...)
	for _, o := range c.Reach.View.Overlays {
		f.rules[o.Path] = max(readable, f.at(o.Path))
	}

	f.untrusted = existing(c.Reach.Write)
	if program := c.Args[0]; filepath.IsAbs(program) {
		s.allowInstalled(f, s.installationOfProgram(f, program))
	}
	for _, path := range c.Reach.Read {
		if path, ok := f.follow(path, f.links); ok {
			f.rules[path] = max(readable, f.at(path))
		}
	}
	opened := existing(slices.Concat(granted.Read, c.Reach.Read))
	f.deny(slices.DeleteFunc(existing(s.secretFiles()), func(path string) bool { return slices.Contains(opened, path) })...)
	f.deny(proc.ExpandAll(s.environ, s.folders.Checkout, s.settings.Sandbox.Hide...)...)
	f.grant(writable, c.Reach.Write...)
	for _, r := range c.Reach.Replace {
		if resolved, _ := filepath.EvalSymlinks(r.Path); !slices.Contains(opened, resolved) {
			f.replace(r.Path, r.With)
		}
	}
	for _, socket := range slices.Concat(fields(systemSockets), granted.Sockets, c.Reach.Sockets) {
		if socket, ok := f.follow(socket, f.links); ok {
			f.sockets = append(f.sockets, socket)
		}
	}
	return f
}

// secretFiles returns what stays denied even in a folder that the user has opened for reading.
func (s *Sandbox) secretFiles() []string {
	g := s.folders
	// A remote's address may hold a token.
	own := []string{filepath.Join(g.GitDir, "config"), filepath.Join(g.GitDir, "symphony"), g.Home}
	return slices.Concat(s.expand(credentials), s.registries.Files(), envFilesIn(g.Checkout), own)
}

func envFilesIn(dir string) (paths []string) {
	names, _ := fs.Glob(os.DirFS(dir), ".env*") // The pattern is valid.
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// installedFiles returns what every command may read. It looks again now and then, since a server outlives upgrades.
func (s *Sandbox) installedFiles() files {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.foundAt) < 30*time.Second {
		return s.installed
	}
	f, personal := newFiles(), s.personalFolders()
	f.set(readable, fields(systemFolders)...)
	system := f.with(readable)
	personal = slices.DeleteFunc(personal, func(dir string) bool { return dir == "/" || slices.Contains(system, dir) })
	// What the user's own variables name is allowed, unless it is personal.
	for _, path := range pathsIn(proc.Named(s.environ, s.settings.Env...)) {
		if resolved, ok := f.follow(path, f.links); ok && !proc.Within(resolved, personal...) && !s.tooWide(resolved) && !isSocket(resolved) {
			f.rules[resolved] = readable
		}
	}
	f.set(denied, personal...)
	if parent := filepath.Dir(s.folders.Checkout); f.at(parent) == readable {
		f.deny(projectsIn(parent)...)
	}
	f.deny(privateIn("/etc")...)
	s.allowToolchains(f)
	maps.DeleteFunc(f.links, func(link, _ string) bool { return f.at(link) != denied })
	s.installed, s.foundAt = f, time.Now()
	return f
}

// personalFolders returns the folders with the user's own files. The one above the checkout holds their other repositories.
func (s *Sandbox) personalFolders() []string {
	g := s.folders
	folders := append(s.expand("~ $GOPATH/src"), g.Checkout, filepath.Dir(g.Checkout), g.GitDir, g.Home)
	if account, err := user.Current(); err == nil {
		folders = append(folders, account.HomeDir)
	}
	return existing(folders)
}

// projectsIn returns the repositories and .env files in the folders of a system folder such as /opt.
func projectsIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		folder := filepath.Join(dir, e.Name())
		if paths = append(paths, envFilesIn(folder)...); exists(filepath.Join(folder, ".git")) && e.Name() != "homebrew" {
			paths = append(paths, folder)
		}
	}
	return paths
}

// privateIn returns the entries below a folder that not every user may read. They must be denied, because a
// command that runs as root could read them.
func privateIn(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error { // What cannot be listed cannot be read either.
		if err != nil || e.Type() == fs.ModeSymlink {
			return nil //nolint:nilerr // as above
		}
		if info, err := e.Info(); err == nil && info.Mode()&0o004 == 0 {
			if paths = append(paths, path); e.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
	return paths
}

// namedFiles returns the files that commands in the settings mention. Every command may read those of the
// set-up steps and gates, since agents run the same commands. Any other file is allowed only for a command
// that also mentions it. A folder is never allowed this way, because the command is probably about to fill
// it.
func (s *Sandbox) namedFiles(c proc.Command) (paths []string) {
	checking, others := s.settings.Commands()
	arguments := strings.Join(c.Args, "\n")
	for i, command := range slices.Concat(checking, others) {
		for _, name := range mentions(command) {
			path := proc.Expand(s.environ, "/", strings.NewReplacer("{", "", "}", "").Replace(name))
			wanted := i < len(checking) || strings.Contains(arguments, name)
			if info, err := os.Stat(path); wanted && err == nil && info.Mode().IsRegular() {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

const pathStart = `(?:~|\$\w+|\$\{\w+\})?/`

var (
	barePath   = regexp.MustCompile(`(?:^|file://|-[A-Za-z]|[\s;:,=&|<>(\['"‘` + "`])(" + pathStart + `[^\s;:,=&|<>()\]'"’` + "`]+)")
	quotedPath = regexp.MustCompile(`(?:^|["'‘])(` + pathStart + `[^"'’\n]+)`)
)

// mentions returns what may be absolute paths in a text. A path may begin with ~ or a $VARIABLE.
func mentions(text string) (paths []string) {
	for _, match := range slices.Concat(quotedPath.FindAllStringSubmatch(text, -1), barePath.FindAllStringSubmatch(text, -1)) {
		paths = append(paths, match[1])
	}
	return paths
}

// pathsIn returns what may be absolute paths in the values of some variables.
func pathsIn(variables []string) (paths []string) {
	for _, setting := range variables {
		_, value, _ := strings.Cut(setting, "=")
		paths = slices.Concat(paths, filepath.SplitList(value), mentions(value))
	}
	// Two slashes are what is left of an address such as https://example.com.
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) || strings.HasPrefix(path, "//") })
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}
