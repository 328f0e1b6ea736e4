package run

import (
	"slices"
)

// External holds what has reached a run from its ticket, its pull request and other runs. Repeating an input
// that adds to it has no effect. Its lists only grow, so a copy stays valid while the state changes.
type External struct {
	Feedback []Feedback
	// Rounds counts the rounds of feedback since a person last told the run to continue.
	Rounds   int
	Relayed  []Relayed
	Overlaps []OverlapsRun
	// Obstacles has the history of each kind of obstacle. The map is replaced, and never changed.
	Obstacles map[QuestionKind]ObstacleHistory
}

// HasTaskFor reports whether a task was added for the feedback item with that key.
func (x External) HasTaskFor(key string) bool {
	return slices.ContainsFunc(x.Feedback, func(f Feedback) bool {
		return slices.ContainsFunc(f.Items, func(r FeedbackItem) bool { return r.Key == key })
	})
}

// WasRelayed reports whether the command with that key has been relayed.
func (x External) WasRelayed(key string) bool {
	return slices.ContainsFunc(x.Relayed, func(r Relayed) bool { return r.Key == key })
}

// Relayed is a person's command that was given elsewhere, such as in a comment on a ticket.
type Relayed struct {
	Key   string `json:"key"`
	From  string `json:"from"`
	Input Input  `json:"-"`
	// Refusal says why the rules refused the command. It is stored so that the person can be told later.
	Refusal string `json:"refusal,omitempty"`
	// Amendment is the number of the amendment that the command opened, if any.
	Amendment int `json:"amendment,omitempty"`
}

func (b Relayed) decide(d *decider) error { //nolint:unparam // It is an Input.
	if d.External.WasRelayed(b.Key) {
		return nil
	}
	d.from = b.From
	amendments := len(d.Amendments)
	if err := b.Input.decide(d); err != nil {
		b.Refusal = err.Error()
	} else if len(d.Amendments) > amendments {
		b.Amendment = len(d.Amendments)
	}
	b.Input = nil
	d.emit("", b)
	return nil
}

func (b Relayed) apply(s *State, _ Event) { s.External.Relayed = append(s.External.Relayed, b) }

// Continued is a person's command to go on with a run that has stopped, or to allow more rounds of feedback.
type Continued struct{}

func (b Continued) decide(d *decider) error {
	if d.Halt != nil {
		return d.refuseWhileStopping()
	}
	d.emit("", b)
	if d.End.Status != RunDone {
		d.wake()
	}
	return nil
}

func (Continued) apply(s *State, _ Event) {
	s.External.Rounds = 0
	s.stayOpen()
}
