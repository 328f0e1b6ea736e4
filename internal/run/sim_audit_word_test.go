package run_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/run"
)

// wordRecord is what the person has said, by the world's own account.
type wordRecord struct {
	words int // It counts the words made up so far, whether or not the rules took them.
	said  []saying
	// checked is how many of the sayings the last prompt was searched for, by the kind of prompt.
	checked map[string]int
}

// saying is a person's word. If it is part of an amendment, it stands only if that amendment does.
type saying struct {
	word      string
	amendment *amendmentRecord
}

var (
	personsWord = regexp.MustCompile(`word\d+x`)
	personsText = regexp.MustCompile(`^(word\d+x( done)?)?$`)
)

// word returns a word that nobody has said before, and that no agent says.
func (w *world) word() string {
	w.words++
	return fmt.Sprintf("word%dx", w.words)
}

func (w *world) note() string {
	if w.chance(0.5) {
		return ""
	}
	return w.word()
}

// noteWords records the words of a person's input, which the rules have accepted.
func (w *world) noteWords(in run.Input, events []run.Event) {
	var text string
	var part *amendmentRecord
	switch in := in.(type) {
	case run.Amend:
		if text, part = in.Text+in.Goal, w.amendments[len(w.amendments)-1]; in.Goal == w.goal {
			return // It takes back an edit.
		}
	case run.SendMail:
		text = in.Text
	case run.Submission:
		text = in.Note
	case run.Answer:
		answered, ok := events[0].Body.(run.PersonAnswered)
		if text = in.Note; !ok || answered.Question.Kind == run.ConfirmAmendment { // It withdraws, rejects or approves.
			part = w.openAmendment()
		}
	}
	if word := personsWord.FindString(text); word != "" && !slices.ContainsFunc(w.said, func(s saying) bool { return s.word == word }) {
		w.said = append(w.said, saying{word, part})
	}
}

func (w *world) auditDirection(d run.Direction) {
	w.reach("direction: "+string(d.Kind), true)
	w.require(personsText.MatchString(d.Text), "last word: %q passes for a person's words", d.Text)
}

// auditPrompt searches the real brief of a turn that starts now for all that the person has said. Briefs are
// slow to write, so it looks at the first of each kind after a new word, and at a few others.
func (w *world) auditPrompt(j *job) {
	asked, asksRole := j.order.(run.RoleAsked)
	kind := string(asked.Verdict.Kind) + when(asksRole && j.task == "", " of the run")
	isNews := !asksRole && w.task(j.task).isNews
	if j.stop != "" || len(w.said) == w.checked[kind] && !isNews && (len(w.said) == 0 || !w.chance(0.02)) {
		return
	}
	w.checked[kind] = len(w.said)
	var prompts []string
	if t := w.state.Task(j.task); asksRole {
		roles := role.Registry{asked.Role: {Name: asked.Role}}
		prompts = []string{brief.ForRoleRequest(w.state, t, brief.RoleRequest{Asked: asked, Roles: roles}).Prompt}
	} else {
		b := brief.ForAttempt(w.state, t, brief.Attempt{Role: role.Role{Name: t.Role}})
		prompts = []string{b.Prompt, b.FollowUp}
		// A person's attempt ends the agent's conversation, so no follow-up is sent after it.
		w.require(!isNews || t.LastEnded().Author.Person != "" || strings.Contains(b.FollowUp, t.Goal), "last word: the agent of %s does not hear that its task has changed", t.ID)
	}
	for _, prompt := range prompts {
		w.auditWordsIn(prompt, j, asked.Amendment)
	}
	w.reach("a prompt has a person's word: "+reservationOf(j.order).Role, len(w.said) > 0)
}

func (w *world) auditWordsIn(prompt string, j *job, plans int) {
	position := 0
	for _, s := range w.said {
		a := s.amendment
		switch {
		case a == nil || a.outcome == run.AmendmentApplied || plans > 0 && j.stop == "" && a.outcome == "":
			after := strings.Index(prompt[position:], s.word)
			w.require(strings.Contains(prompt, s.word), "last word: the prompt of job %d lacks %s", j.id, s.word)
			w.require(after >= 0, "last word: the prompt of job %d has %s before an earlier word", j.id, s.word)
			position += after
		case a.outcome != "":
			w.require(!strings.Contains(prompt, s.word), "last word: the prompt of job %d has %s, of an amendment that was %s", j.id, s.word, a.outcome)
			w.reach("a prompt leaves out an amendment that was not applied", true)
		default: // The job was ordered before the amendment came.
		}
	}
}
