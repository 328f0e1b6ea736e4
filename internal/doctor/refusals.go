package doctor

import (
	"slices"

	"github.com/symphony/symphony/internal/run"
)

func (d *Doctor) noteRefusal(r run.SandboxRefusal) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.ContainsFunc(d.refused, r.Same) {
		d.refused = append(d.refused, r)
	}
}

// refusals lists all that the sandbox refused, also to the commands that worked without it.
func (d *Doctor) refusals() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, r := range run.Foreground(d.refused) {
		d.say("refused", Warning, "%s\n%s", r, r.Advice())
	}
	if hosts := run.BackgroundHosts(d.refused); hosts != "" {
		d.say("refused", OK, "%s", hosts)
	}
}
