// Package sandbox confines agents and gates. A confined command may use only the
// files, hosts and sockets that its [proc.Place] and the user's settings allow.
//
// What a command may use is worked out once, as a policy. A tier then enforces
// that policy with what the machine offers. docs/security.md says what each leaves open.
package sandbox

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/registry"
	"github.com/symphony/symphony/internal/proc/scratch"
)

// Folders are the folders that a sandbox protects.
type Folders struct {
	Checkout, GitDir string
	// Home is Symphony's, with the workspaces in it.
	Home string
}

// Sandbox is the [proc.Sandbox] of one repository and its settings.
type Sandbox struct {
	settings   config.Settings
	folders    Folders
	environ    []string
	registries *registry.Settings
	tier       func() (tier, error)

	mu sync.Mutex
	// installed is what every command may read, as it was found at that time.
	installed files
	foundAt   time.Time
}

// New returns a sandbox that chooses its tier when it is first used.
func New(settings config.Settings, folders Folders, environ []string) *Sandbox {
	s := &Sandbox{settings: settings, folders: folders, environ: environ, registries: registry.Find(environ, folders.Checkout)}
	s.tier = s.rememberTier()
	return s
}

// Secrets returns the credentials that the sandbox adds to requests, and keeps from commands.
func (s *Sandbox) Secrets() []string { return s.registries.Secrets() }

// Granted returns the paths that the user has opened to every command.
func Granted(settings config.Sandbox, checkout string, environ []string) proc.Reach {
	more, _ := proc.LookupEnv("SYMPHONY_SANDBOX_WRITE", environ)
	return proc.Reach{
		Read:    proc.ExpandAll(environ, checkout, settings.Read...),
		Write:   proc.ExpandAll(environ, checkout, slices.Concat(settings.Write, filepath.SplitList(more))...),
		Sockets: proc.ExpandAll(environ, checkout, settings.Sockets...),
	}
}

// Enclose implements [proc.Sandbox].
func (s *Sandbox) Enclose(c proc.Command) (proc.Enclosure, error) {
	t, err := s.tier()
	if err != nil {
		return proc.Enclosure{}, err
	}
	p := &policy{Command: c, home: s.home(), own: existing([]string{s.folders.Home, s.folders.GitDir})}
	enclosure, err := s.enclose(p, t)
	if err != nil {
		p.close()
		return proc.Enclosure{}, err
	}
	enclosure.Close = p.close
	return enclosure, nil
}

// A policy is one command, with all that it may use and all that must be released after it.
type policy struct {
	proc.Command
	files   files
	network network
	// home is the user's, and own are Symphony's own folders. Their links are resolved.
	home string
	own  []string
	// scratch is a folder for this command alone, which it cannot use. It is not made until it is needed.
	scratch  string
	cleanups []func()
}

// enclose works out the rest of a policy, and hands it to a tier.
func (s *Sandbox) enclose(p *policy, t tier) (_ proc.Enclosure, err error) {
	if err := p.ensureView(); err != nil {
		return proc.Enclosure{}, err
	}
	p.scratch = filepath.Join(p.Reach.View.Scratch, rand.Text())
	p.onClose(func() { removeScratch(p.scratch) })

	p.network = s.networkOf(p.Command)
	p.onClose(p.network.proxy.Close)
	if err := t.prepareNetwork(p); err != nil {
		return proc.Enclosure{}, err
	}
	if p.network.filtered {
		// The settings name the proxy, so commands that run at once may need different ones.
		dir := filepath.Join(p.Reach.View.Scratch, "settings"+p.network.proxyPort())
		if p.Place, err = s.registries.Apply(p.Place, dir, p.network.proxyAddress); err != nil {
			return proc.Enclosure{}, err
		}
	}
	p.files = s.filesOf(p.Command)
	return t.enclose(p)
}

// ensureView gives a command that has no view of its own a new one, with a temporary folder.
func (p *policy) ensureView() error {
	if p.Reach.View != nil {
		return nil
	}
	folder, err := scratch.New()
	if err != nil {
		return err
	}
	p.onClose(folder.Remove)
	p.Reach.View = &proc.View{Temp: filepath.Join(folder.Path, "view"), Scratch: filepath.Join(folder.Path, "scratch")}
	if given, _ := proc.LookupEnv("TMPDIR", p.Env); proc.Within(given, p.Reach.Write...) {
		return nil
	}
	temp := filepath.Join(folder.Path, "tmp")
	p.Place = p.With("TMPDIR=" + temp).Reaching(proc.Reach{Write: []string{temp}})
	return os.Mkdir(temp, 0o700)
}

// shared returns a folder in the view's scratch space, which fill has filled. Its name is a hash of a
// description of its content, so commands can share the folder and it never changes while they use it.
func (p *policy) shared(prefix, content string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(p.Reach.View.Scratch, fmt.Sprintf("%s%.6x", prefix, sha256.Sum256([]byte(content))))
	if exists(dir) {
		return dir, nil
	}
	draft := filepath.Join(p.scratch, prefix)
	if err := cmp.Or(os.MkdirAll(draft, 0o700), fill(draft)); err != nil {
		return "", err
	}
	if err := os.Rename(draft, dir); err != nil && !exists(dir) { // Another command may have been first.
		return "", err
	}
	return dir, nil
}

func (p *policy) onClose(cleanup func()) { p.cleanups = append(p.cleanups, cleanup) }

func (p *policy) close() {
	for _, cleanup := range slices.Backward(p.cleanups) {
		cleanup()
	}
}

func (p *policy) refuse(access proc.Access, target string) {
	if p.Refused != nil {
		p.Refused(proc.Refusal{Access: access, Target: target})
	}
}

// removeScratch removes a command's scratch folder. Whatever remains is removed with the view.
func removeScratch(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		_ = os.Chmod(filepath.Join(dir, e.Name(), "work", "work"), 0o700) // The kernel makes an overlay's with no permissions.
	}
	_ = os.RemoveAll(dir)
}

func (s *Sandbox) home() string {
	home := proc.Expand(s.environ, "/", "~")
	resolved, _ := filepath.EvalSymlinks(home)
	return cmp.Or(resolved, home)
}

// expand returns the paths of a list that is written with spaces between them.
func (s *Sandbox) expand(list string) []string {
	return proc.ExpandAll(s.environ, "/", fields(list)...)
}
