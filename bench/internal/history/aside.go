package history

import (
	"context"
	"errors"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/bench/internal/lab"
)

// Reason says why Symphony lands a change to a path from no agent.
type Reason string

// The reasons.
const (
	Submodule Reason = "a submodule pointer"
	Ignored   Reason = "added although ignored"
	Markers   Reason = "holds conflict markers"
	Entangled Reason = "a file and a folder in turn with another such path"
)

// setAside holds the paths that a person has to commit. No task touches them:
// the run starts from a commit in which they are as they will end.
type setAside map[string]Reason

// split returns the paths of a commit that are its task's, and those that are not.
func (s setAside) split(c commit) (kept, aside []string) {
	for _, change := range c.changes {
		if s[change.path] == "" {
			kept = append(kept, change.path)
		} else {
			aside = append(aside, change.path)
		}
	}
	return kept, aside
}

func (h *History) setAside(ctx context.Context) (setAside, error) {
	aside := setAside{}
	var changes []change
	for _, c := range h.commits {
		changes = append(changes, c.changes...)
		marked, err := h.diff(ctx, c.parent, c.id, "-G^(<{7}|>{7}) ")
		if err != nil {
			return nil, err
		}
		for _, change := range marked {
			aside[change.path] = Markers
		}
	}
	ignored, err := h.addedThoughIgnored(ctx, changes)
	if err != nil {
		return nil, err
	}
	for _, name := range ignored {
		aside[name] = Ignored
	}
	for _, c := range changes {
		if c.from.submodule() || c.to.submodule() {
			aside[c.path] = Submodule
		}
	}
	aside.entangle(changes)
	return aside, nil
}

// entangle adds the paths that are above or below a path that is set aside.
func (s setAside) entangle(changes []change) {
	above := map[string]bool{}
	for name := range s {
		for _, folder := range folders(name) {
			above[folder] = true
		}
	}
	for _, c := range changes {
		if s[c.path] == "" && above[c.path] {
			s[c.path] = Entangled
		}
	}
	for _, c := range changes {
		if s[c.path] == "" && slices.ContainsFunc(folders(c.path), func(folder string) bool { return s[folder] != "" }) {
			s[c.path] = Entangled
		}
	}
}

// addedThoughIgnored returns the new files that some version of some .gitignore
// ignores. Tasks run out of order, so an agent may meet any version.
func (h *History) addedThoughIgnored(ctx context.Context, changes []change) (ignored []string, err error) {
	empty, err := h.lab.Git(ctx, "mktree")
	if err != nil {
		return nil, err
	}
	first, err := h.diff(ctx, empty, h.base)
	if err != nil {
		return nil, err
	}
	for _, rules := range slices.Concat(first, changes) {
		folder, name := path.Split(rules.path)
		if name != ".gitignore" || !strings.HasPrefix(rules.to.mode, "100") {
			continue
		}
		var added []string
		for _, c := range changes {
			if name, inside := strings.CutPrefix(c.path, folder); inside && !c.from.exists() {
				added = append(added, "./"+name) // so that no name is read as magic
			}
		}
		matched, err := h.ignoredBy(ctx, rules.to.id, added)
		if err != nil {
			return nil, err
		}
		for _, name := range matched {
			ignored = append(ignored, path.Join(folder, name))
		}
	}
	return ignored, nil
}

// ignoredBy applies the rules in one blob and no others, as nothing is checked out yet.
func (h *History) ignoredBy(ctx context.Context, blob string, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	rules, err := h.lab.Git(ctx, "cat-file", "blob", blob)
	if err == nil {
		err = h.lab.Write("ignore", rules+"\n")
	}
	if err != nil {
		return nil, err
	}
	cmd := h.lab.Command(ctx, "git", "-c", "core.excludesFile="+h.lab.Path("ignore"), "check-ignore", "--no-index", "-z", "--stdin")
	cmd.Stdin = strings.NewReader(strings.Join(paths, "\x00") + "\x00")
	out, err := lab.Output(cmd)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil
	}
	return splitNUL(out), err
}
