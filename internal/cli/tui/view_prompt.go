package tui

import (
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/symphony/symphony/internal/report"
)

// prompt asks for a line of text or, if it has choices, for one key.
type prompt struct {
	label, text string
	// option, if set, names something that Tab turns on and off.
	option  string
	on      bool
	submit  func(text string, on bool) tea.Cmd
	choices map[string]func() tea.Cmd
}

// ask opens a prompt. If the last request from the same prompt has failed, the prompt has its text again.
func (v *view) ask(p prompt) tea.Cmd {
	if d := v.draft; d != nil && d.label == p.label {
		p.text, p.on, v.draft = d.text, d.on, nil
	}
	v.prompt = &p
	return nil
}

// confirm opens a prompt that calls yes if the person presses y.
func (v *view) confirm(question string, yes func() tea.Cmd) tea.Cmd {
	return v.ask(prompt{label: question + "  y yes", choices: map[string]func() tea.Cmd{"y": yes}})
}

// write appends to the prompt's text. It does nothing unless a prompt asks for text.
func (p *prompt) write(text string) {
	if p != nil && p.submit != nil {
		p.text += report.Inert(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	}
}

func (v *view) reply(key tea.KeyPressMsg) (cmd tea.Cmd) {
	p := v.prompt
	switch name := key.String(); {
	case p.choices[name] != nil:
		cmd = p.choices[name]()
	case p.choices != nil, name == "esc":
	case name == "enter":
		cmd = p.submit(strings.TrimSpace(p.text), p.on)
	default:
		p.edit(key)
		return nil
	}
	if v.prompt == p { // A reply may have opened the next prompt.
		v.prompt = nil
	}
	return cmd
}

func (p *prompt) edit(key tea.KeyPressMsg) {
	switch key.String() {
	case "tab":
		p.on = p.option != "" && !p.on
	case "backspace":
		_, size := utf8.DecodeLastRuneInString(p.text)
		p.text = p.text[:len(p.text)-size]
	case "ctrl+u":
		p.text = ""
	default:
		p.write(key.Text)
	}
}

// keys names the keys that work in the prompt.
func (p *prompt) keys() string {
	switch {
	case p.submit == nil:
		return "any other key goes back"
	case p.option == "":
		return "Enter send  Esc back"
	case p.on:
		return "Enter send  Esc back  Tab [x] " + p.option
	}
	return "Enter send  Esc back  Tab [ ] " + p.option
}
