package run

import (
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// Person is the sender of a person's messages.
const Person = "a person"

// Symphony is the sender of the messages that the rules write.
const Symphony = "Symphony"

// Limits on what agents and people write to one another.
const (
	maxText       = 32 << 10
	maxMailToTask = 200
)

// Mail is one message to a task.
type Mail struct {
	From, Text, About string
	// Delivered is true once the working attempt has been shown the message. Read becomes true only when that
	// attempt finishes, so a crash loses no mail.
	Delivered, Read bool

	expires      bool // It expires when the attempt ends, as a [ChangeWarning] does.
	onCheckpoint bool
}

// sender returns the From of the task's mail, which cannot be mistaken for [Symphony].
func (t *Task) sender() string {
	if t.ID == Symphony {
		return "the task named " + Symphony
	}
	return string(t.ID)
}

// Unread returns the mail that no finished attempt has seen.
func (t *Task) Unread() []*Mail {
	return slices.DeleteFunc(slices.Clone(t.Mail), func(m *Mail) bool { return m.Read })
}

func (t *Task) deliverMail() {
	for _, m := range t.Mail {
		m.Delivered = true
	}
}

func (t *Task) acknowledgeMail(finished bool) {
	for _, m := range t.Mail {
		m.Read = m.Read || m.expires || m.Delivered && finished
		m.Delivered = m.Read
	}
}

// unreadMail returns a setback if the task's agent has mail to read. A person's work is not held up by mail.
func unreadMail(t *Task) *Setback {
	if t.Takeover != nil || !slices.ContainsFunc(t.Mail, func(m *Mail) bool { return !m.Read }) {
		return nil
	}
	return &Setback{Cause: NewMail, Summary: "mail has arrived that it must read before it lands"}
}

func validateText(text string) error {
	if strings.TrimSpace(text) == "" {
		return refuse("the text is empty")
	}
	if len(text) > maxText {
		return refuse("the text has %d bytes, and at most %d are allowed: say it more briefly, or put it in a file", len(text), maxText)
	}
	return nil
}

// validateNote is validateText for a text that may be left out.
func validateNote(note string) error {
	if len(note) > maxText {
		return validateText(note)
	}
	return nil
}

// SendMail is mail from the agent of a job or, if Job is zero, from a person. It answers no question. If the
// task waits for an answer, its agent reads the mail in its next attempt, before the task lands.
type SendMail struct {
	Job  JobID
	To   plan.ID
	Text string
	// About quotes the line of a change that a person comments on. See [Direction.About].
	About string
}

func (in SendMail) decide(d *decider) error {
	from := Person
	if in.Job != 0 {
		sender, err := d.callingTask(in.Job)
		if err != nil {
			return err
		}
		from = sender.sender()
	}
	to, err := d.Lookup(in.To)
	switch {
	case err != nil:
		return err
	case from == Person && (to.Ended() || d.isLanding(to)):
		return refuse("task %s is %s, and reads no more mail: to change the work, use `symphony amend %s \"TEXT\"`", to.ID, to.Phase, d.ID)
	case to.Ended():
		return refuse("task %s is %s, and reads no more mail", to.ID, to.Phase)
	case to.Phase == Queued && from != Person:
		return refuse("task %s has finished and is being merged, so it reads no more mail", to.ID)
	case len(to.Mail) >= maxMailToTask && from != Person:
		return refuse("task %s has had %d messages, which is the limit", to.ID, maxMailToTask)
	}
	if err := validateText(in.Text); err != nil {
		return err
	}
	if from == Person {
		d.direct(Direction{Kind: ByMessage, Task: to.ID, Text: in.Text, About: in.About})
	}
	d.emit(to.ID, MailSent{From: from, Text: in.Text, About: in.About})
	return nil
}

// MailSent records mail to a task.
type MailSent struct {
	From string `json:"from"`
	Text string `json:"text"`
	// About has the same meaning as in [SendMail].
	About string `json:"about,omitempty"`
	// OnCheckpoint is true if the mail is about the task's latest checkpoint. If the mail has not been delivered by
	// the next checkpoint, it is deleted, because the next review says which findings still hold.
	OnCheckpoint bool `json:"onCheckpoint,omitempty"`
}

func (b MailSent) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.Mail = append(t.Mail, &Mail{From: b.From, Text: b.Text, About: b.About, expires: b.OnCheckpoint, onCheckpoint: b.OnCheckpoint})
}

// CollectMail asks for the mail that a working agent has not been shown. If there is any, the decision has a
// [MailDelivered] event that holds it.
type CollectMail struct{ Job JobID }

func (in CollectMail) decide(d *decider) error {
	t, err := d.callingTask(in.Job)
	if err != nil {
		return err
	}
	var fresh []MailSent
	for _, m := range t.Mail {
		if !m.Delivered {
			fresh = append(fresh, MailSent{From: m.From, Text: m.Text, About: m.About})
		}
	}
	if len(fresh) > 0 {
		d.emit(t.ID, MailDelivered{Mail: fresh})
	}
	return nil
}

// MailDelivered records that a working agent was shown its mail.
type MailDelivered struct {
	Mail []MailSent `json:"mail"`
}

func (MailDelivered) apply(s *State, e Event) { s.byID[e.Task].deliverMail() }
