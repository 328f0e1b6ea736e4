// Package sandbox keeps agents and gates in their place. A confined command may
// read all but what is hidden, and write only to what its [proc.Place]
// reaches. docs/security.md says what that does not defend.
package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
)

// Grounds are the folders that a sandbox is there to protect.
type Grounds struct {
	Checkout, GitDir, Store string
	// Home is Symphony's, with the workspaces in it.
	Home string
	// Keys holds the keys of attempts, whatever their repository.
	Keys string
}

var refusal = regexp.MustCompile(`(?i).{0,160}(permission denied|eacces|read-only file system).{0,160}`)

// Advise adds to a failed command's output that its sandbox may be the cause, if it looks so.
func Advise(box proc.Sandbox, output string) string {
	refused := strings.TrimSpace(refusal.FindString(output))
	if box == nil || refused == "" {
		return output
	}
	return fmt.Sprintf("%s\nIf the sandbox refused something that this needs (%s), list it under `sandbox: {write: […], read: […]}` in the settings. It must exist.", strings.TrimSpace(output), refused)
}

// New returns the sandbox that settings ask for. It is nil if they ask for none,
// and also, with an error that says why, if this machine has none to give.
func New(settings config.Sandbox, grounds Grounds, environ []string) (proc.Sandbox, error) {
	if settings.Off {
		return nil, nil
	}
	_ = os.MkdirAll(grounds.Keys, 0o700) // Only what exists can be hidden. If it cannot be made, no key gets there.
	r := rules{
		hidden:  slices.Concat(user(environ).secrets(grounds), proc.ExpandAll(environ, grounds.Checkout, settings.Hide...)),
		guarded: []string{grounds.Checkout, grounds.GitDir, grounds.Home},
		granted: Granted(settings, grounds.Checkout, environ),
	}
	if settings.Wrap != "" {
		return wrapper{r, settings.Wrap, grounds}, nil
	}
	box, err := newLandlock(r)
	if err != nil {
		return nil, fmt.Errorf("nothing is confined, since %w: agents and gates run with your rights. `sandbox: {wrap: …}` can put them in a container", err)
	}
	return box, nil
}

// Granted returns the paths that the user has opened to every command.
func Granted(settings config.Sandbox, checkout string, environ []string) proc.Reach {
	write := slices.Concat(settings.Write, filepath.SplitList(user(environ).get("SYMPHONY_SANDBOX_WRITE")))
	return proc.Reach{Read: proc.ExpandAll(environ, checkout, settings.Read...), Write: proc.ExpandAll(environ, checkout, write...)}
}

// rules are what a sandbox allows every command.
type rules struct {
	// hidden cannot be read. guarded cannot be written, even if it lies in a cache or a temporary folder.
	hidden, guarded []string
	// granted is the user's word, which overrules those.
	granted proc.Reach
}

// reach returns all that a command may use. It is worked out for each, since files come and go.
func (r rules) reach(own proc.Reach) proc.Reach {
	hidden := existing(r.hidden)
	read := cover("/", append(existing(own.Hide), hidden...))
	for _, path := range existing(own.Except) {
		if !withinAny(path, hidden) {
			read = append(read, cover(path, hidden)...)
		}
	}
	return proc.Reach{Read: slices.Concat(read, r.granted.Read, own.Read), Write: slices.Concat(r.granted.Write, own.Write)}
}

// existing returns where those of the paths that exist really are.
func existing(paths []string) (found []string) {
	for _, path := range paths {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			found = append(found, resolved)
		}
	}
	return found
}

// cover returns paths that together hold all beneath root but the exceptions,
// since Landlock can only allow. Links are left out: what they lead to has its own place.
func cover(root string, except []string) (paths []string) {
	if slices.Contains(except, root) {
		return nil
	}
	if !slices.ContainsFunc(except, func(path string) bool { return within(path, root) }) {
		return []string{root}
	}
	entries, _ := os.ReadDir(root)
	var names []string
	for _, e := range entries {
		if e.Type() != os.ModeSymlink {
			names = append(names, e.Name())
		}
	}
	for _, path := range except { // The way to them may be through a folder that cannot be listed.
		if rest, below := strings.CutPrefix(path, strings.TrimSuffix(root, "/")+"/"); below {
			names = append(names, strings.Split(rest, "/")[0])
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		paths = append(paths, cover(filepath.Join(root, name), except)...)
	}
	return paths
}

func within(path, dir string) bool {
	return strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
