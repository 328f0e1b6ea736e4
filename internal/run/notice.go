package run

import (
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

// Notice is something that a person should know, and that changes no decision.
type Notice struct {
	Text string `json:"text"`
	// About is empty for a fact that stays true. Any other notice ends when [SetNotices] no longer lists it, or
	// when an event makes it obsolete: see [State.dropObsoleteNotices].
	About NoticeTopic `json:"about,omitempty"`
	// Repeat is filled in by the rules. It is true if a notice on another topic already says the same.
	Repeat bool `json:"repeat,omitempty"`
}

// NoticeTopic names a condition that can change, such as whether an MCP server works.
type NoticeTopic string

const aboutNoGates NoticeTopic = "no gates"

// AboutWork is the topic for what was found in a task's latest attempt. The next attempt ends such a notice.
func AboutWork(task plan.ID) NoticeTopic { return NoticeTopic("work of " + task) }

// AboutCandidate is the topic for what was found in the merged work of a task, or of the group that it leads.
// The next attempt, or the next merge, ends such a notice.
func AboutCandidate(task plan.ID) NoticeTopic { return NoticeTopic("candidate of " + task) }

// IsNews reports whether the run has no notice with the same text and topic.
func (b Notice) IsNews(s *State) bool { return !slices.Contains(s.NoticesAbout(b.About), b.Text) }

func (b Notice) decide(d *decider) error {
	if b.IsNews(d.State) {
		b.Repeat = slices.Contains(d.Notices, b.Text)
		d.emit("", b)
	}
	return nil
}

func (b Notice) apply(s *State, _ Event) { s.setNotices(append(s.notices, b)) }

// NoticesAbout returns the texts of the notices on a topic.
func (s *State) NoticesAbout(topic NoticeTopic) (texts []string) {
	for _, n := range s.notices {
		if n.About == topic {
			texts = append(texts, n.Text)
		}
	}
	return texts
}

// SetNotices is the input that gives all that is true about a topic now. Any other notice on that topic ends.
type SetNotices struct {
	About NoticeTopic
	Texts []string
}

// IsNews reports whether the input would change the run's notices.
func (b SetNotices) IsNews(s *State) bool {
	distinct := func(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
	return !slices.Equal(distinct(b.Texts), distinct(s.NoticesAbout(b.About)))
}

func (b SetNotices) decide(d *decider) error {
	for _, text := range d.NoticesAbout(b.About) {
		if !slices.Contains(b.Texts, text) {
			d.emit("", NoticeEnded{Text: text, About: b.About})
		}
	}
	for _, text := range b.Texts {
		_ = Notice{Text: text, About: b.About}.decide(d) // A notice is never refused.
	}
	return nil
}

// NoticeEnded records that a notice no longer holds.
type NoticeEnded struct {
	Text  string      `json:"text"`
	About NoticeTopic `json:"about"`
}

func (b NoticeEnded) apply(s *State, _ Event) {
	s.setNotices(slices.DeleteFunc(s.notices, func(n Notice) bool { return n.About == b.About && n.Text == b.Text }))
}

// dropObsoleteNotices ends the notices that an event has made obsolete. The event has been applied already.
func (s *State) dropObsoleteNotices(e Event) {
	drop := func(topics ...NoticeTopic) {
		s.setNotices(slices.DeleteFunc(s.notices, func(n Notice) bool { return slices.Contains(topics, n.About) }))
	}
	switch b := e.Body.(type) {
	case AttemptStarted:
		drop(AboutWork(e.Task), AboutCandidate(e.Task))
	case VerifyStarted:
		drop(AboutCandidate(e.Task))
	case TaskEnded:
		if b.Phase != Done { // The task's work will not land.
			drop(AboutWork(e.Task), AboutCandidate(e.Task))
		}
	case MergeOrdered:
		if b.Base {
			drop(aboutBaseBranch)
		}
	case Opened, BaselineEnded, Landed:
		if len(s.GateSet.Gates) > 0 || !s.Rules.FindGates {
			drop(aboutNoGates)
		}
	}
}

func (s *State) setNotices(notices []Notice) {
	s.notices, s.Notices = notices, nil
	for _, n := range notices {
		if !slices.Contains(s.Notices, n.Text) {
			s.Notices = append(s.Notices, n.Text)
		}
	}
}
