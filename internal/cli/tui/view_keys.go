package tui

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

var answerKeys = []struct {
	key  string
	verb run.Verb
}{{"a", run.Approve}, {"x", run.Reject}, {"r", run.Retry}, {"s", run.Skip}}

func (v *view) press(key tea.KeyPressMsg) tea.Cmd {
	v.steered, v.outcome = true, outcome{}
	name := key.String()
	switch {
	case name == "ctrl+c":
		v.err = ErrInterrupted
		return tea.Quit
	case name == "ctrl+z":
		return tea.Suspend
	case v.prompt != nil:
		return v.reply(key)
	case name == "q":
		return tea.Quit
	}
	v.move(name)
	return v.act(name)
}

func (v *view) move(key string) {
	rows := v.rows()
	at := v.indexIn(rows)
	switch page := max(v.paneRoom()-1, 1); key {
	case "up", "k":
		v.choose(rows[max(at-1, 0)].ID)
	case "down", "j":
		v.choose(rows[min(at+1, len(rows)-1)].ID)
	case "tab":
		v.choose(slices.MinFunc(slices.Concat(rows[at+1:], rows[:at+1]), byUrgency).ID)
	case "pgup":
		v.scroll = max(len(v.paneTail(v.scroll+page+v.paneRoom()))-v.paneRoom(), 0)
	case "pgdown":
		v.scroll = max(v.scroll-page, 0)
	case "end":
		v.scroll = 0
	}
}

func (v *view) act(key string) tea.Cmd {
	r := v.current()
	for _, answer := range answerKeys {
		if key == answer.key && slices.Contains(r.verbs(), answer.verb) {
			return v.answer(r, answer.verb)
		}
	}
	switch {
	case key == "m" && r.unfinished():
		v.prompt = &prompt{label: fmt.Sprintf("To %s:", r.ID), submit: func(text string) tea.Cmd {
			return v.send(run.SendMail{To: r.ID, Text: text}, "sent to "+r.name())
		}}
	case key == "c" && !v.State.Over():
		v.prompt = &prompt{label: "Cancel, and keep the work?  y the run", choices: map[string]tea.Cmd{
			"y": v.send(run.Cancel{Reason: "a person cancelled it"}, "cancelled the run"),
		}}
		if r.unfinished() {
			v.prompt.label += "  t only " + r.name()
			v.prompt.choices["t"] = v.send(run.Answer{Verb: run.CancelTask, Task: r.ID}, "cancelled "+r.name())
		}
	}
	return nil
}

// answer sends approve and retry at once. For an answer that discards work, it first asks for a reason.
func (v *view) answer(r row, verb run.Verb) tea.Cmd {
	submit := func(note string) tea.Cmd {
		return v.send(run.Answer{Verb: verb, Task: r.ID, Note: note}, fmt.Sprintf("%s: answered %s", r.name(), verb))
	}
	if verb == run.Approve || verb == run.Retry {
		return submit("")
	}
	v.prompt = &prompt{label: fmt.Sprintf("Why %s %s?", verb, r.name()), submit: submit}
	return nil
}

func (v *view) send(in run.Input, done string) tea.Cmd {
	return func() tea.Msg {
		if err := v.post(in); err != nil {
			return outcome{text: err.Error(), failed: true}
		}
		return outcome{text: done}
	}
}

// prompt asks for a line of text or, if it has choices, for one key.
type prompt struct {
	label, text string
	submit      func(text string) tea.Cmd
	choices     map[string]tea.Cmd
}

// write appends to the prompt's text. It does nothing unless a prompt asks for text.
func (p *prompt) write(text string) {
	if p != nil && p.submit != nil {
		p.text += report.Inert(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	}
}

func (v *view) reply(key tea.KeyPressMsg) tea.Cmd {
	p := v.prompt
	switch name := key.String(); {
	case p.choices != nil, name == "esc":
		v.prompt = nil
		return p.choices[name]
	case name == "enter":
		v.prompt = nil
		return p.submit(strings.TrimSpace(p.text))
	case name == "backspace":
		_, size := utf8.DecodeLastRuneInString(p.text)
		p.text = p.text[:len(p.text)-size]
	case name == "ctrl+u":
		p.text = ""
	default:
		p.write(key.Text)
	}
	return nil
}
