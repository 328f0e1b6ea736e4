package run

import "slices"

// maxCheckpoints limits the reviews that one task can ask for while it works.
const maxCheckpoints = 10

// Checkpointed records a finished part of a task's work. Reviewers look at that part while the agent goes
// on, and the test writers of its group are shown it.
type Checkpointed struct {
	Job  JobID `json:"job"`
	Work Work  `json:"work"`
	// Patch is what has changed since the last checkpoint.
	Patch string `json:"-"`
}

func (b Checkpointed) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	switch {
	case err != nil:
		return err
	case len(b.Work.Files) == 0 || t.Latest().Checkpoint != nil && t.Latest().Checkpoint.Digest == b.Work.Digest:
		return refuse("nothing has changed since you began, or since your last checkpoint")
	case t.checkpointCount() >= maxCheckpoints:
		return refuse("a task has at most %d checkpoints: go on, and the rest is reviewed when you finish", maxCheckpoints)
	}
	patch := b.Patch
	b.Patch = ""
	d.emit(t.ID, b)
	d.announce(t, b.Work, patch)
	return nil
}

func (b Checkpointed) apply(s *State, e Event) {
	t := s.byID[e.Task]
	a := t.Latest()
	a.Checkpoint, a.LiveSnapshot = &b.Work, &b.Work
	a.checkpoints++
	t.Mail = slices.DeleteFunc(t.Mail, func(m *Mail) bool { return m.onCheckpoint && !m.Delivered })
}

// reviewCheckpoints asks reviewers about checkpoints. It runs after dispatch, so
// it uses only slots that no task wants.
func (d *decider) reviewCheckpoints() {
	for _, t := range d.active {
		a := t.Latest()
		if t.Phase != Working || a.Checkpoint == nil {
			continue
		}
		for _, role := range d.Rules.TaskReviewers {
			subject := Subject{Task: t.ID, Verdict: VerdictKey{Kind: FromReviewer, About: role}}
			// After an unusable answer, the reviewer is not asked again until the work is finished.
			if d.reviewsFiles(role, a.Checkpoint.Files) && a.Reviews[role].Digest != a.Checkpoint.Digest && d.Unusable[subject].Problem == "" {
				d.askRole(subject, role, *a.Checkpoint)
			}
		}
	}
}

func (t *Task) checkpointCount() (n int) {
	for _, a := range t.Attempts {
		n += a.checkpoints
	}
	return n
}
