package doctor

import (
	"slices"
	"sync"

	"github.com/symphony/symphony/internal/run"
)

// refusals collects what the sandbox refuses during an examination.
type refusals struct {
	mu  sync.Mutex
	all []run.SandboxRefusal
}

func (r *refusals) add(refused run.SandboxRefusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.all, refused.Same) {
		r.all = append(r.all, refused)
	}
}

// listRefusals reports everything that the sandbox refused, even to commands that succeeded anyway.
func (d *Doctor) listRefusals() {
	d.refused.mu.Lock()
	defer d.refused.mu.Unlock()
	for _, r := range run.Foreground(d.refused.all) {
		d.report("refused", Warning, "%s\n%s", r, r.Advice())
	}
	if hosts := run.BackgroundHosts(d.refused.all); hosts != "" {
		d.report("refused", OK, "%s", hosts)
	}
}
