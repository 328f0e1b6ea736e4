package app

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/symphony/symphony/internal/run"
)

// findExisting looks for the request's run in the store. It refuses a request that would lose a part of itself
// by resuming that run.
func (l *launch) findExisting(ctx context.Context) (exists bool, err error) {
	l.log = l.Store.Log(l.created.ID)
	var refusal error
	err = l.log.View(ctx, func(s *run.State) {
		if exists = s.Seq > 0; exists {
			l.created = s.Created
			refusal = l.refuseMismatch(s)
			l.opened.PlanOnly = l.opened.PlanOnly || s.PlanOnly && l.request.OnlyIfNeeded
			if l.keepsParallel && s.Rules.ParallelAsked {
				l.setParallel(s.Rules.Parallel)
			}
		}
	})
	if err != nil || !exists || refusal != nil {
		return exists, cmp.Or(err, refusal)
	}
	return true, cmp.Or(l.refuseOtherBase(ctx), l.refuseNewAttachments(ctx))
}

// refuseMismatch refuses a request that an existing run cannot be given in full. The run may change while agents
// are verified, so the transaction that gives it the request calls refuseMismatch again.
func (l *launch) refuseMismatch(s *run.State) error {
	switch {
	case l.accepted:
		return nil
	case l.request.Key != "":
		return idInUse(s.ID)
	case l.namesBase() && l.created.BaseName != s.BaseName && l.created.Base != s.Base: // Another process has just created the run.
		return otherBase(s.Created, l.request.Base)
	}
	return cmp.Or(l.refuseOtherGoal(s), l.refuseLateConfirm(s), l.refuseLateOptions(s))
}

// suggestAmending adds the command to a refusal that ends by advising an amendment.
func suggestAmending(id run.ID, refusal error) error {
	return withHint(refusal, " with `symphony amend %s \"TEXT\"`", id)
}

// refuseOtherGoal accepts any goal that the run has had. The request's goal outranks that of its plan, as it does
// for a new run.
func (l *launch) refuseOtherGoal(s *run.State) error {
	switch r, written := l.request, l.opened.Plan; {
	case r.FromTicket:
	case r.Goal != "" && !s.HasHadGoal(r.Goal):
		return suggestAmending(s.ID, refuse("run %s exists with another goal: choose another id for a new run, or amend this one", s.ID))
	case r.Goal == "" && r.Plan != nil && written != nil && written.Goal != "" && !s.HasHadGoal(written.Goal):
		return suggestAmending(s.ID, refuse("run %s exists with another goal than %s has: remove the plan's `goal` to apply its tasks, or amend the run", s.ID, r.Plan.Name))
	}
	return nil
}

// refuseLateConfirm keeps tasks from starting without the approval that the request asks for. A run asks for
// approval of its first plan only.
func (l *launch) refuseLateConfirm(s *run.State) error {
	switch written := l.opened.Plan; {
	case !l.request.Confirm:
	case !s.Confirm:
		return withHint(refuse("run %s exists, and its plan waits for no approval: choose another id for a new run, or read its plan and resume it", s.ID),
			" (`symphony plan --id %s`, then leave out --confirm)", s.ID)
	case written != nil && len(s.Tasks) > 0 && !s.Asks(run.ConfirmPlan) && s.ChangedBy(*written):
		return withHint(refuse("run %s exists with a plan that is approved already, so this changed plan would not wait for approval: choose another id for a new run, or apply it without approval", s.ID),
			" (leave out --confirm)")
	}
	return nil
}

// refuseLateOptions refuses the options that a run takes only when it is opened, if the run is live without them.
func (l *launch) refuseLateOptions(s *run.State) error {
	switch r := l.request; {
	case !s.Live:
	case r.Parallel > 0 && r.Parallel != s.Rules.Parallel:
		return refuse("run %s is at work with parallel %d, which cannot change until the run stops: leave that option out, or cancel the run first", s.ID, s.Rules.Parallel)
	case r.AllowRed && !s.AllowsRed():
		return refuse("run %s is at work, and was not told to allow red gates: leave that option out, and the run asks if a gate fails on its base", s.ID)
	}
	return nil
}

// namesBase reports whether the request asks for a base other than the default.
func (l *launch) namesBase() bool { return l.request.Base != "" && l.request.Base != "HEAD" }

func (l *launch) refuseOtherBase(ctx context.Context) error {
	base, created := l.request.Base, l.created
	if !l.namesBase() || base == created.BaseName {
		return nil
	}
	if commit, err := l.Repo.Resolve(ctx, base); err != nil || commit == created.Base {
		return err
	}
	return otherBase(created, base)
}

func otherBase(created run.Created, asked string) error {
	return suggestAmending(created.ID, refuse("run %s exists with the base %s, which cannot become %s: choose another id for a new run, or amend this one", created.ID, created.BaseName, asked))
}

func (l *launch) refuseNewAttachments(ctx context.Context) error {
	added := slices.Clone(l.request.Attachments)
	for i := 0; i < len(l.created.Attachments) && len(added) > 0; i++ {
		f, err := l.log.Open(ctx, l.log.Files().Attachment(l.created.Attachments[i]))
		if err != nil {
			return err
		}
		stored, err := io.ReadAll(io.NewSectionReader(f, 0, MaxAttachment))
		if err = errors.Join(err, f.Close()); err != nil {
			return err
		}
		added = slices.DeleteFunc(added, func(file File) bool { return bytes.Equal(file.Data, stored) })
	}
	if len(added) > 0 {
		return suggestAmending(l.created.ID, refuse("run %s exists without the image %s, and takes no new images: choose another id for a new run, or describe the image in an amendment", l.created.ID, added[0].Name))
	}
	return nil
}

// reviseLive gives the request, with its written plan if there is one, to a run that this launch does not open.
func (l *launch) reviseLive(ctx context.Context) error {
	request := run.Provided{Check: l.refuseMismatch}
	if l.opened.Plan != nil {
		request.Input = run.RevisePlan{Plan: *l.opened.Plan}
	}
	_, err := l.log.Post(ctx, request)
	l.opened.Plan = nil
	return err
}
