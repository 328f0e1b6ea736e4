package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/proc"
)

// alwaysSet are the settings that stop git from running hooks, starting daemons and collecting garbage.
// Programs that git starts, such as git-lfs, inherit them.
var alwaysSet = []string{
	"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false",
	"gc.auto=0", "maintenance.auto=false", "color.ui=false",
}

// droppedVariables would point git at another repository, or change what it prints. Hooks, aliases and `git
// rebase --exec` export several of them.
var droppedVariables = strings.Fields(`
	GIT_DIR GIT_COMMON_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_PREFIX GIT_INDEX_FILE GIT_NAMESPACE
	GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_SHALLOW_FILE GIT_GRAFT_FILE
	GIT_CONFIG GIT_ATTR_SOURCE GIT_DIFF_OPTS GIT_EXTERNAL_DIFF GIT_AUTHOR_DATE GIT_COMMITTER_DATE
	GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS GIT_ICASE_PATHSPECS GPG_TTY`)

func environment(environ []string) []string {
	env := slices.DeleteFunc(slices.Clone(environ), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(droppedVariables, name)
	})
	return append(env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1")
}

// command holds the directory, environment and settings with which git is run. Its methods return modified
// copies.
type command struct {
	place    proc.Place
	settings []string
	stdin    string
	timeout  time.Duration
	backup   backup
	// trees has the id of the tree of recent commits.
	trees *memo
	// observer, if set, also gets all that git prints.
	observer io.Writer
}

func (c command) env(env ...string) command {
	c.place = c.place.With(env...)
	return c
}

func (c command) set(settings ...string) command {
	c.settings = slices.Concat(c.settings, settings)
	return c
}

func (c command) input(text string) command {
	c.stdin = text
	return c
}

// literal makes git take paths as names, never as patterns.
func (c command) literal() command { return c.env("GIT_LITERAL_PATHSPECS=1") }

// stream runs git with its output going to stdout, and returns its warnings.
func (c command) stream(ctx context.Context, stdout io.Writer, args ...string) (string, error) {
	argv := []string{"git"}
	for _, setting := range slices.Concat(alwaysSet, c.settings) {
		argv = append(argv, "-c", setting)
	}
	var stderr bytes.Buffer
	call := proc.Command{Place: c.place, Args: append(argv, args...), Stdout: stdout, Stderr: &stderr, Timeout: c.timeout}
	if c.observer != nil {
		call.Stdout, call.Stderr = io.MultiWriter(stdout, c.observer), io.MultiWriter(&stderr, c.observer)
	}
	if c.stdin != "" {
		call.Stdin = strings.NewReader(c.stdin)
	}
	exit, err := proc.Direct(ctx, call)
	warnings := strings.TrimSpace(stderr.String())
	switch {
	case err != nil:
		return warnings, err
	case exit.Stopped:
		return warnings, fmt.Errorf("git %s: %w", args[0], ctx.Err())
	case !exit.OK():
		return warnings, &exitError{verb: args[0], exit: exit, stderr: warnings}
	}
	return warnings, nil
}

// output returns what git printed, even when it fails.
func (c command) output(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	_, err := c.stream(ctx, &out, args...)
	return out.String(), err
}

func (c command) run(ctx context.Context, args ...string) error {
	_, err := c.stream(ctx, nil, args...)
	return err
}

func (c command) line(ctx context.Context, args ...string) (string, error) {
	out, err := c.output(ctx, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// list runs a git command that ends each item with a NUL, and returns the items.
func (c command) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := c.output(ctx, args...)
	return splitNUL(out), err
}

func splitNUL(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
}

func joinNUL(items []string) string { return strings.Join(items, "\x00") + "\x00" }

type exitError struct {
	verb   string
	exit   proc.Exit
	stderr string
}

func (e *exitError) Error() string {
	return fmt.Sprintf("git %s: %s", e.verb, cmp.Or(e.stderr, e.exit.String()))
}

// answeredNo reports whether git exited with status 1, which several commands use to answer "no".
func answeredNo(err error) bool {
	e, ok := errors.AsType[*exitError](err)
	return ok && e.exit.Code == 1
}

// failedWith reports whether git failed with a message that contains text.
func failedWith(err error, text string) bool {
	e, ok := errors.AsType[*exitError](err)
	return ok && strings.Contains(e.stderr, text)
}
