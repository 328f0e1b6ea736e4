package config

import "strings"

// Notify says how to send a notification when a person is needed, and when a run ends. The file may give a
// single text instead, which is the URL if it looks like one, and otherwise the command.
type Notify struct {
	Command string   `json:"command"`
	URL     string   `json:"url"`
	Env     []string `json:"env"`
}

// FromShorthand reads a URL or a command.
func (n *Notify) FromShorthand(text string) error {
	if strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
		n.URL = text
	} else {
		n.Command = text
	}
	return nil
}

func (v *validator) notify() {
	at := v.source.At("notify")
	if len(v.Notify.Env) > 0 && blank(v.Notify.Command) {
		v.Addf(at.At("env"), `"notify": "env" has no effect without a "command"`)
	}
	v.url(at, v.Notify.URL)
	v.env(at, v.Notify.Env)
}
