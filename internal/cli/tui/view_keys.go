package tui

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// bounceTime is how soon a second press of a key counts as part of the first.
const bounceTime = 500 * time.Millisecond

func (v *view) press(key tea.KeyPressMsg) tea.Cmd {
	v.steered = true
	name := key.String()
	bounced := name == v.lastKey && time.Since(v.lastKeyAt) < bounceTime
	v.lastKey, v.lastKeyAt = name, time.Now()
	switch {
	case name == "ctrl+c":
		v.err = ErrInterrupted
		return tea.Quit
	case name == "ctrl+z":
		return tea.Suspend
	case v.prompt != nil:
		return v.reply(key)
	case v.page != nil:
		v.turnPage(name)
		return nil
	case bounced && (name == "a" || name == "r"): // These answer at once, and the next question may have taken the place.
		return nil
	case name == "q":
		return tea.Quit
	case name == "?":
		v.page = v.help()
		return nil
	case name != "y": // That key copies from the outcome.
		v.outcome = outcome{}
	}
	v.move(name)
	r := v.current()
	for _, a := range v.actions(r) {
		if a.key == name && a.offered {
			return a.do(r)
		}
	}
	return nil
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

// keys names the keys that do something now, as far as there is room. The help has all of them.
func (v *view) keys() string {
	if v.prompt != nil {
		return v.paint(faint, v.prompt.keys())
	}
	var names []string
	for _, a := range v.actions(v.current()) {
		if a.offered {
			names = append(names, a.key+" "+a.name)
		}
	}
	const last = "? help  q leave"
	var text strings.Builder
	for _, name := range append(names, "↑↓ select", "Tab next", "PgUp scroll") {
		if ansi.StringWidth(text.String()+name+"  "+last) > v.width {
			break
		}
		text.WriteString(name + "  ")
	}
	return v.paint(faint, text.String()+last)
}

// help returns the page that explains every key. A key that does nothing for the selected row is faint.
func (v *view) help() *page {
	p := &page{title: "keys"}
	add := func(colour tone, key, name, help string) {
		p.lines = append(p.lines, line{colour, " " + pad(key, 2) + pad(name, 15) + help})
	}
	for _, a := range v.actions(v.current()) {
		if a.offered {
			add(plain, a.key, a.name, a.help)
		} else {
			add(faint, a.key, a.name, a.help)
		}
	}
	p.lines = append(p.lines,
		line{plain, " ↑↓ or k j        select a row"},
		line{plain, " Tab              select the next row that needs you"},
		line{plain, " PgUp PgDn End    scroll the transcript, or follow it again"},
		line{plain, " q                leave the view, without stopping the run"},
	)
	return p
}
