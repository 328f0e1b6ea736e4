// Package tmux keeps a set of panes open in the tmux window that this process is in.
package tmux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/proc"
)

// Pane is a program to show. Its title identifies it.
type Pane struct {
	Title string
	Args  []string
}

// Window is the tmux window that this process runs in.
type Window struct {
	place   proc.Place
	ownPane string // this process's pane
	// panes maps each title to tmux's id for the pane. The id is empty if there was no room for the pane.
	panes map[string]string
}

// ErrOutside is returned if this process does not run in a tmux pane.
var ErrOutside = errors.New("this is not a pane of tmux")

// Open finds this process's window. The panes' programs will start in dir. Close the window when done.
func Open(ctx context.Context, dir string, environ []string) (*Window, error) {
	w := &Window{place: proc.Place{Dir: dir, Env: environ}, panes: map[string]string{}}
	server, _ := proc.LookupEnv("TMUX", environ)
	if w.ownPane, _ = proc.LookupEnv("TMUX_PANE", environ); server == "" || w.ownPane == "" {
		return nil, ErrOutside
	}
	_, err := w.tmux(ctx, "set-option", "-w", "-t", w.ownPane, "pane-border-status", "top")
	return w, err
}

// Show opens and closes panes until exactly the given panes are open. A pane that finds no room causes one
// error, and is tried again when another pane closes.
func (w *Window) Show(ctx context.Context, panes []Pane) error {
	var errs []error
	for title, id := range w.panes {
		if slices.ContainsFunc(panes, func(p Pane) bool { return p.Title == title }) {
			continue
		}
		if delete(w.panes, title); id != "" {
			_, _ = w.tmux(ctx, "kill-pane", "-t", id) // The pane's program may have ended first.
			maps.DeleteFunc(w.panes, func(_, id string) bool { return id == "" })
			errs = append(errs, w.tile(ctx))
		}
	}
	for _, p := range panes {
		if _, known := w.panes[p.Title]; !known {
			errs = append(errs, w.open(ctx, p))
		}
	}
	return errors.Join(errs...)
}

func (w *Window) open(ctx context.Context, p Pane) error {
	// Given several arguments, tmux starts the program without a shell. With -f it takes room from the whole
	// window, and puts the pane last.
	id, err := w.tmux(ctx, append([]string{"split-window", "-d", "-f", "-t", w.ownPane, "-P", "-F", "#{pane_id}", "--"}, p.Args...)...)
	if w.panes[p.Title] = id; err != nil {
		return fmt.Errorf("no pane for %s: %w", p.Title, err)
	}
	_, _ = w.tmux(ctx, "select-pane", "-t", id, "-T", strings.ReplaceAll(p.Title, "#", "##")) // The pane's program may have ended first.
	return w.tile(ctx)
}

func (w *Window) tile(ctx context.Context) error {
	_, err := w.tmux(ctx, "select-layout", "-t", w.ownPane, "tiled")
	return err
}

// Close closes the panes that are still open.
func (w *Window) Close(ctx context.Context) error {
	shown := w.Show(ctx, nil)
	_, err := w.tmux(ctx, "set-option", "-w", "-u", "-t", w.ownPane, "pane-border-status")
	return cmp.Or(shown, err)
}

// tmux runs a tmux command. It ignores the end of ctx, so that no pane is opened without its id being
// recorded.
func (w *Window) tmux(ctx context.Context, args ...string) (string, error) {
	var out, stderr strings.Builder
	exit, err := proc.Direct(context.WithoutCancel(ctx), proc.Command{
		Place: w.place, Args: append([]string{"tmux"}, args...), Stdout: &out, Stderr: &stderr, Timeout: 30 * time.Second,
	})
	if err == nil && !exit.OK() {
		err = fmt.Errorf("tmux %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), exit.String()))
	}
	return strings.TrimSpace(out.String()), err
}
