package cli

import (
	"context"
	"errors"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// maxViewedDiff is how many bytes of a diff the view shows.
const maxViewedDiff = 1 << 20

// viewSteering is the [tui.Steering] of one run. A stopped run is resumed only if the host may do that.
type viewSteering struct {
	log    *store.Log
	screen *tui.Screen
	host   func() (*app.Host, error)
	// syncAndMerge, if set, leaves the view and goes on as `symphony merge`.
	syncAndMerge func()
}

func (s viewSteering) with(do func(*app.Host) error) error {
	host, err := s.host()
	if err != nil {
		return err
	}
	return do(host)
}

// Post needs no host, so that a person can answer or cancel although the settings are broken.
func (s viewSteering) Post(ctx context.Context, in run.Input) error {
	_, err := s.log.Post(ctx, in)
	return err
}

func (s viewSteering) Amend(ctx context.Context, amend run.Amend) error {
	return s.with(func(h *app.Host) error { _, err := h.Amend(ctx, s.log.ID, amend); return err })
}

func (s viewSteering) Take(ctx context.Context, task plan.ID) (tui.Folder, error) {
	return s.folder(ctx, task, (*app.App).TakeFolder)
}

func (s viewSteering) Preview(ctx context.Context, task plan.ID) (tui.Folder, error) {
	return s.folder(ctx, task, (*app.App).PreviewFolder)
}

func (s viewSteering) folder(ctx context.Context, task plan.ID, open func(*app.App, context.Context, run.ID, plan.ID) (app.Folder, error)) (tui.Folder, error) {
	h, err := s.host()
	if err != nil {
		return tui.Folder{}, err
	}
	folder, err := open(h.App, ctx, s.log.ID, task)
	shown := tui.Folder{Path: folder.Path, Notes: folder.Notes}
	var conflicts []string
	for _, c := range folder.Conflicts {
		conflicts = append(conflicts, c.Path)
	}
	if len(conflicts) > 0 {
		shown.Notes = append(shown.Notes, "these files conflict with the run's branch: "+english.List(conflicts))
	}
	return shown, err
}

func (s viewSteering) Submit(ctx context.Context, task plan.ID, note string, toAgent bool) error {
	return s.with(func(h *app.Host) error { return h.Submit(ctx, s.log.ID, task, note, toAgent) })
}

func (s viewSteering) Diff(ctx context.Context, task plan.ID) (string, error) {
	h, err := s.host()
	if err != nil {
		return "", err
	}
	patch, err := h.WholeDiff(ctx, s.log.ID, task, git.ForReading)
	if len(patch) > maxViewedDiff {
		patch = change.CutPatch(patch, maxViewedDiff) + "[`symphony diff` prints all of the diff.]\n"
	}
	return patch, err
}

func (s viewSteering) Sync(ctx context.Context) error {
	return s.with(func(h *app.Host) error { return h.Sync(ctx, s.log.ID) })
}

func (s viewSteering) Merge(ctx context.Context) (string, error) {
	h, err := s.host()
	if err != nil {
		return "", err
	}
	switch move, err := h.MoveBase(ctx, s.log.ID); {
	case errors.Is(err, app.ErrNeedsSync) && s.syncAndMerge != nil:
		s.syncAndMerge()
		return "the base branch has moved, so the run merges it first", nil
	case err != nil:
		return "", err
	default:
		showBaseMove(s.screen, s.log.ID, move)
		return move.Branch + " has the run's work", nil
	}
}
