package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// Submit hands in the files of a taken task's folder. It does not resume the run.
func (e *Engine) Submit(ctx context.Context, log *store.Log, task plan.ID, note string, toAgent bool) error {
	var t *run.Task
	var refusal error
	if err := log.View(ctx, func(s *run.State) {
		if t, refusal = s.TakenTask(task); refusal == nil {
			t = t.Copy()
		}
	}); err != nil || refusal != nil {
		return cmp.Or(err, refusal)
	}
	f, err := e.taskFolder(ctx, log, task)
	if err != nil {
		return err
	}
	defer f.Release()
	if !f.Exists() {
		return run.Refusal(fmt.Sprintf("task %s has no folder on this machine: `symphony take %s %[1]s` makes one from the last saved work", task, log.ID))
	}
	r, err := e.saveFolder(ctx, log.ID, task, f)
	if err != nil {
		return err
	}
	if len(r.Submodules) > 0 {
		return run.Refusal(fmt.Sprintf("changes inside a submodule cannot land: undo those in %s, in %s", english.List(r.Submodules), f.Dir))
	}
	files, err := e.Repo.Changed(ctx, r.Change)
	if err != nil {
		return err
	}
	switch {
	case len(files) > 0 || t.Merge != nil || toAgent:
	case len(t.Writes) == 0 && strings.TrimSpace(note) == "": // The person may have stashed the work, or edited another folder.
		return run.Refusal(fmt.Sprintf("no file has changed in %s: edit the files there, give the answer to task %s in a note, or give the task back to its agent", f.Dir, task))
	case len(t.Writes) > 0:
		return run.Refusal(fmt.Sprintf("no file has changed in %s, and task %s is to write %s: edit the files there, or give the task back to its agent", f.Dir, task, english.List(t.Writes)))
	}
	if _, secrets, err := e.Exchange.Redact(ctx, log, r.Change); err != nil {
		return err
	} else if len(secrets) > 0 {
		return run.Refusal("the work would be pushed for other machines, and it holds a secret:\n" + e.Checker.Mask(strings.Join(secrets, "\n")))
	}
	if _, err := e.learnSecrets(ctx, r.Change); err != nil { // The note may repeat one.
		return err
	}
	if err := e.Repo.SetRef(ctx, runref.Submitted(log.ID, task, r.After), r.After); err != nil {
		return err
	}
	env := &runEnv{Engine: e, log: log, poster: log}
	return f.Submit(ctx, r, func() error {
		_, err := env.submit(ctx, run.Submission{Task: task, Change: r.Change, Note: e.Checker.Mask(note), ToAgent: toAgent})
		return err
	})
}

// checkSubmission is the attempt for a person's work. It runs no agent, and treats the files as an agent's.
func (a *attempt) checkSubmission(ctx context.Context) (run.Input, error) {
	work := a.order.Submission.Change
	a.start.Tree = work
	inBase, err := a.Repo.Changed(ctx, change.Change{Before: a.order.Onto, After: work.Before})
	if err != nil {
		return nil, err
	}
	for _, file := range inBase {
		text, err := a.Repo.ReadFile(ctx, work.Before, file)
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case !git.HasMarker(text):
		case a.order.Merge != nil:
			a.start.MarkedInBase = append(a.start.MarkedInBase, file)
		default:
			a.start.BaseConflicts = append(a.start.BaseConflicts, file)
		}
	}
	if err := a.Repo.SetRef(ctx, a.ref, work.After); err != nil {
		return nil, err
	}
	turn := run.Turn{Ending: run.Stopped}
	if !a.order.Submission.ToAgent {
		turn = run.Turn{Ending: run.Finished, Report: run.Report{Summary: "The user did this task in place of an agent."}}
		if files, err := a.Repo.Changed(ctx, work); err != nil {
			return nil, err
		} else if len(files) > 0 {
			turn.Report.Summary += " The work changes " + english.List(files) + "."
		}
	}
	return a.outcome(ctx, turn, savedFiles{commit: work.After, place: proc.Place{Env: a.checkouts.Env}})
}
