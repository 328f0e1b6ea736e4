package app

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/symphony/symphony/internal/run"
)

// ErrOtherGoal matches the error for a request whose run exists with another goal, base or attachments.
var ErrOtherGoal = errors.New("the run exists with another goal")

// A mismatch says what a request asks for that its run cannot be given any more, and what to do instead.
type mismatch string

func (m mismatch) Error() string      { return string(m) }
func (mismatch) Is(target error) bool { return target == ErrOtherGoal }

func mismatchf(format string, args ...any) error { return mismatch(fmt.Sprintf(format, args...)) }

// findExisting looks for the request's run in the store. It refuses a request that would lose a part of itself
// by resuming that run.
func (l *launch) findExisting(ctx context.Context) (exists bool, err error) {
	l.log = l.Store.Log(l.created.ID)
	var refusal error
	err = l.log.View(ctx, func(s *run.State) {
		if exists = s.Seq > 0; exists {
			l.created, refusal = s.Created, cmp.Or(l.refuseOtherGoal(s), l.refuseLateConfirm(s))
			l.opened.PlanOnly = l.opened.PlanOnly || s.PlanOnly && l.request.OnlyIfNeeded
		}
	})
	if err != nil || !exists {
		return exists, err
	}
	return true, cmp.Or(refusal, l.refuseOtherBase(ctx), l.refuseNewAttachments(ctx))
}

// refuseOtherGoal accepts any goal that the run has had. The request's goal outranks that of its plan, as it does
// for a new run.
func (l *launch) refuseOtherGoal(s *run.State) error {
	switch r, written := l.request, l.opened.Plan; {
	case r.FromTicket:
	case r.Goal != "" && !s.HasHadGoal(r.Goal):
		return mismatchf("run %s exists with another goal: to add to it or change it, use `symphony amend %[1]s \"TEXT\"`; for a new run, choose another id", s.ID)
	case r.Goal == "" && r.Plan != nil && written.Goal != "" && !s.HasHadGoal(written.Goal):
		return mismatchf("run %s exists with another goal than %s has: remove the plan's `goal` to apply its tasks, or change the goal with `symphony amend %[1]s \"TEXT\"`", s.ID, r.Plan.Name)
	}
	return nil
}

// refuseLateConfirm keeps a first task from starting without the approval that the request asks for.
func (l *launch) refuseLateConfirm(s *run.State) error {
	if l.request.Confirm && !s.Confirm && !slices.ContainsFunc(s.Tasks, func(t *run.Task) bool { return t.AttemptCount() > 0 }) {
		return mismatchf("run %s exists, and its plan waits for no approval: read the plan with `symphony plan --id %[1]s`, then resume the run without --confirm", s.ID)
	}
	return nil
}

func (l *launch) refuseOtherBase(ctx context.Context) error {
	base, created := l.request.Base, l.created
	if base == "" || base == "HEAD" || base == created.BaseName {
		return nil
	}
	if commit, err := l.Repo.Resolve(ctx, base); err != nil || commit == created.Base {
		return err
	}
	return mismatchf("run %s exists with the base %s, which cannot become %s: for a new run, choose another id; to change the goal, use `symphony amend %[1]s \"TEXT\"`", created.ID, created.BaseName, base)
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
		return mismatchf("run %s exists without the image %s, and takes no new images: describe it with `symphony amend %[1]s \"TEXT\"`; for a new run, choose another id", l.created.ID, added[0].Name)
	}
	return nil
}

// reviseLive gives the request's written plan, if there is one, to a run that this launch does not open.
func (l *launch) reviseLive(ctx context.Context) error {
	if l.opened.Plan == nil {
		return nil
	}
	_, err := l.log.Post(ctx, run.RevisePlan{Plan: *l.opened.Plan})
	l.opened.Plan = nil
	return err
}
