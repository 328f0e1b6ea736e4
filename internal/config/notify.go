package config

import "strings"

// Notify is what to do when a person is needed, and when a run ends. In the
// file, text alone stands for the URL if it looks like one, or else the command.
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

func (c *checker) notify() {
	at := c.source.At("notify")
	if len(c.Notify.Env) > 0 && blank(c.Notify.Command) {
		c.Addf(at.At("env"), `"notify": "env" has no effect without a "command"`)
	}
	c.url(at, c.Notify.URL)
	c.env(at, c.Notify.Env)
}
