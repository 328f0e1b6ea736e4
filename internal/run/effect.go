package run

import "slices"

// Effect is a call of an idempotent tool, which changes something outside the run.
type Effect struct {
	Job JobID
	// Done is true once the call has succeeded, with this Result. If the job is gone and Done is false,
	// nobody knows whether the call had its effect.
	Done   bool
	Result string
}

// EffectStarted asks for permission to call a tool that is idempotent or needs approval, and records that
// the call goes ahead. If the decision has no such event, then the calling task was parked, or the result is
// already in [State.Effects].
type EffectStarted struct {
	Job JobID `json:"job"`
	// Call is the tool and its arguments. An approval holds for exactly this call.
	Call     string `json:"call"`
	Approval bool   `json:"approval,omitempty"`
	// Key is empty unless the tool is idempotent.
	Key string `json:"key,omitempty"`
}

func (b EffectStarted) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	if err != nil {
		return err
	}
	earlier, granted := d.Effects[b.Key], slices.Contains(t.approvedCalls, b.Call)
	switch {
	case earlier != nil && earlier.Done:
	case earlier != nil && d.Jobs[earlier.Job] != nil:
		return refuse("a call with the same key is under way: call again shortly for its result")
	case earlier != nil && !granted:
		d.askAndPark(t, Question{
			Kind: ToolCall, Call: b.Call, Evidence: b.Call,
			Text: "an earlier call with this key was cut short, and may have had its effect; approve to call again",
		})
	case b.Approval && !granted:
		d.askAndPark(t, Question{Kind: ToolCall, Call: b.Call, Evidence: b.Call, Text: "it wants to call a tool that needs approval"})
	default:
		d.emit(t.ID, b)
	}
	return nil
}

func (b EffectStarted) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.approvedCalls = slices.DeleteFunc(t.approvedCalls, func(call string) bool { return call == b.Call })
	if b.Key != "" {
		s.Effects[b.Key] = &Effect{Job: b.Job}
	}
}

// EffectEnded records how the call of an idempotent tool went. It is accepted
// even from an attempt that has ended, since the effect is real either way.
type EffectEnded struct {
	Key    string `json:"key"`
	Result string `json:"result,omitempty"`
	// Failed calls are not remembered.
	Failed bool `json:"failed,omitempty"`
}

func (b EffectEnded) decide(d *decider) error {
	if effect := d.Effects[b.Key]; effect == nil || effect.Done {
		return ErrLate
	}
	d.emit("", b)
	return nil
}

func (b EffectEnded) apply(s *State, _ Event) {
	if b.Failed {
		delete(s.Effects, b.Key)
		return
	}
	s.Effects[b.Key].Done, s.Effects[b.Key].Result = true, b.Result
}
