package app

import (
	"context"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check/secret"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Folder describes a folder that a person has been given.
type Folder = engine.Folder

// TakeFolder stops a task's agent, and returns the folder in which the user goes on with its work. It resumes
// nothing. Calling it again brings the same folder up to date with the run's branch, and keeps its edits.
func (a *App) TakeFolder(ctx context.Context, id run.ID, task plan.ID) (Folder, error) {
	log, err := a.Store.Find(ctx, id)
	if err != nil {
		return Folder{}, err
	}
	user, _ := a.Repo.Author()
	return a.engine.Take(ctx, a.Store, log, task, user)
}

// Submit hands in the files of a taken task's folder, and resumes the run unless it is live. It does not wait for the
// checks. With toAgent, the task's agent goes on from the files. A run that could not be resumed refuses the work.
func (h *Host) Submit(ctx context.Context, id run.ID, task plan.ID, note string, toAgent bool) error {
	log, err := h.Store.Find(ctx, id)
	if err != nil {
		return err
	}
	if err := h.requireResumable(ctx, id); err != nil {
		return err
	}
	if err := h.engine.Submit(ctx, log, task, note, toAgent); err != nil {
		return err
	}
	return h.resumeIfNeeded(ctx, id)
}

// Diff returns the change of a task as it is now, or that of the run against its base if task is empty.
// [App.Patch] then masks the secrets in that change.
func (a *App) Diff(ctx context.Context, id run.ID, task plan.ID) (change.Change, error) {
	log, err := a.Store.Find(ctx, id)
	if err != nil {
		return change.Change{}, err
	}
	return a.engine.WorkSoFar(ctx, log, task)
}

// WholeDiff returns all of [App.Diff] as text, with secrets masked.
func (a *App) WholeDiff(ctx context.Context, id run.ID, task plan.ID, form git.PatchForm) (string, error) {
	edit, err := a.Diff(ctx, id, task)
	if err != nil {
		return "", err
	}
	patch, err := a.Repo.WholePatch(ctx, edit, form)
	return maskPatch(patch, a.Masker.SecretsIn(patch)), err
}

// maskPatch masks a secret of several lines line by line, so that the patch keeps its form.
func maskPatch(patch string, secrets []string) string {
	var pairs []string
	for _, text := range secrets {
		masked := secret.Masked
		for _, line := range strings.Split(text, "\n")[1:] {
			masked += "\n" + line[:min(1, len(line))] // That is the line's +, - or space.
		}
		pairs = append(pairs, text, masked)
	}
	return strings.NewReplacer(pairs...).Replace(patch)
}

// PreviewFolder returns a throwaway folder with the files of [App.Diff], and with setup done.
func (a *App) PreviewFolder(ctx context.Context, id run.ID, task plan.ID) (Folder, error) {
	log, err := a.Store.Find(ctx, id)
	if err != nil {
		return Folder{}, err
	}
	return a.engine.Preview(ctx, log, task)
}
