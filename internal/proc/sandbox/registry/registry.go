// Package registry reads the configuration of the user's toolchains. It tells the proxy which
// registries they use and with what credentials, and gives commands the configuration without the credentials.
package registry

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/proxy"
)

// Settings is what the user's configuration says about registries.
type Settings struct {
	environ  []string
	checkout string
	// manifests are the checkout's files that may name a registry or a download. Git knows those in tracked.
	manifests, tracked []string

	// The readers of each toolchain's files fill these in.
	addresses []address
	logins    []login
	// hostLogins are npm's logins, for the tarballs that no other login covers.
	hostLogins []login
	git        gitSettings
	toolProxy  toolProxy
	// authorities are the files with the certificates that the user trusts.
	authorities []string
	// npmAuthority is npm's own such file. If it has one, it ignores Node's.
	npmAuthority      string
	hasJava, usesYarn bool
	// readable are the files that commands may read as they are, and copies stand in for the others.
	readable []string
	copies   []cleanCopy
	// mavenSettings is the file in the installation of the Maven on the PATH, with its links resolved.
	mavenSettings string
	// initScripts has the clean text of each script in Gradle's init.d.
	initScripts map[string]string
	// standIns are variables that the configuration refers to, for commands that lack them.
	standIns       []string
	files, secrets []string

	rules proxy.Rules
	// trust returns the files that make commands trust the proxy. It is nil if they need none.
	trust func() (trustFiles, error)
}

// Find reads the user's configuration, and that of their checkout. It skips what it cannot read.
func Find(environ []string, checkout string) *Settings {
	s := &Settings{environ: environ, checkout: checkout}
	s.hasJava = s.installed("java") || s.getenv("JAVA_HOME") != ""
	s.listManifests()
	for _, find := range []func(){
		s.findDefaults, s.findNetrc, s.findGit, s.findInVariables, s.findNode, s.findGo, s.findCargo,
		s.findPython, s.findMaven, s.findGradle, s.findMise, s.findConda, s.findRuby, s.findNuGet, s.findComposer, s.findInManifests,
	} {
		find()
	}
	s.buildRules()
	s.forgetCommitted()
	s.copyGit()
	s.rules.Upstream, s.rules.Roots = s.upstream(), sync.OnceValue(s.roots)
	if s.rules.Authority != nil {
		s.trust = sync.OnceValues(s.makeTrustFiles)
	}
	return s
}

// Rules returns the registries' hosts and credentials, and the user's own proxy.
func (s *Settings) Rules() proxy.Rules {
	rules := s.rules
	rules.Hosts = slices.Clone(rules.Hosts)
	return rules
}

// Files returns the user's files that may hold credentials. No command may read them.
func (s *Settings) Files() []string { return distinct(s.files) }

// Secrets returns the values of the credentials.
func (s *Settings) Secrets() []string { return distinct(s.secrets) }

// distinct returns a sorted copy without repeats or empty strings.
func distinct(items []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(items))), func(item string) bool { return item == "" })
}

// getenv returns the first of these variables of the user's that has a value.
func (s *Settings) getenv(names ...string) string {
	for _, name := range names {
		if value, _ := proc.LookupEnv(name, s.environ); value != "" {
			return value
		}
	}
	return ""
}

// path makes a path of the user's absolute. A relative one is in the checkout.
func (s *Settings) path(name string) string { return proc.Expand(s.environ, s.checkout, name) }

func (s *Settings) installed(program string) bool {
	_, ok := proc.LookPath(program, s.environ)
	return ok
}

// besideProgram returns a path relative to the folder that a program really is in, or "".
func (s *Settings) besideProgram(program, name string) string {
	found, _ := proc.LookPath(program, s.environ)
	if found = resolved(found); found == "" {
		return ""
	}
	return filepath.Join(filepath.Dir(found), name)
}

// glob returns the files that match some patterns in folders of the user's. A folder may be a pattern too.
func (s *Settings) glob(folders []string, patterns ...string) (paths []string) {
	for _, folder := range distinct(folders) {
		for _, pattern := range patterns {
			if dir := s.path(folder); dir != "" {
				matches, _ := filepath.Glob(filepath.Join(dir, pattern)) // A folder whose name is a broken pattern has none.
				paths = append(paths, matches...)
			}
		}
	}
	return distinct(paths)
}

// installedFiles is [Settings.glob] for the versions of a tool. It returns each file once, whatever links lead to it.
func (s *Settings) installedFiles(folders []string, patterns ...string) []string {
	paths := s.glob(folders, patterns...)
	for i, path := range paths {
		paths[i] = resolved(path)
	}
	return distinct(paths)
}

// read returns the text of a regular file, or "".
func read(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := os.ReadFile(path) // The toolchain reports a file that it needs and cannot read.
	return strings.TrimPrefix(string(data), "\ufeff")
}

// resolved returns where a file really is, or "".
func resolved(path string) string {
	if path != "" {
		path, _ = filepath.EvalSymlinks(path) // It returns "" for a missing file.
	}
	return path
}
