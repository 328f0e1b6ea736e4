package run

import "slices"

// SyncOutcome is what has come of the latest [Sync].
type SyncOutcome struct {
	// Checked is the look at the base branch that answered the request. It is zero while the request waits.
	Checked BaseChecked
	// Merge is the task that merges what was found. While the request waits, it is an earlier merge that holds
	// the request up. It is nil if there is no such task.
	Merge *Task
}

// SyncOutcome returns what has come of the latest [Sync].
func (s *State) SyncOutcome() (outcome SyncOutcome) {
	waiting := s.baseWatch.requestedAt > 0
	if !waiting {
		outcome.Checked = s.baseWatch.answer
	}
	for _, t := range slices.Backward(s.Tasks) {
		if t.Merge != nil && (t.Merge.Theirs.After == outcome.Checked.Theirs.After || waiting && !t.unblocksDependants()) {
			outcome.Merge = t
			break
		}
	}
	return outcome
}

// Settled reports whether the outcome is final, or will not change until a person acts.
func (o SyncOutcome) Settled() bool {
	if o.Merge != nil {
		return o.Merge.Ended() || o.Merge.Question != nil
	}
	return o.Checked.Job != 0
}
