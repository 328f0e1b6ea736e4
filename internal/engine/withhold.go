package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
)

// Where machines share commits, an attempt's work has to reach the remote, and its secrets
// must not. So the log names a copy of the work without them, and the original stays here.

// withheldRef names the sibling of ref that keeps the original. It is never pushed.
func withheldRef(ref string) string { return ref + "-withheld" }

// redact returns work that may be pushed, and a line about each secret that it took out.
func (j *job) redact(ctx context.Context, edit change.Change) (after change.Commit, withheld []string, err error) {
	if j.Exchange == nil {
		return edit.After, nil, nil
	}
	after, findings, err := j.Checker.Redact(ctx, check.Input{Repo: j.Repo, Change: edit, Base: j.origin(ctx).Base})
	for _, f := range findings {
		f.Remedy = "Read it from the environment; in a test, use a value that is plainly not real. Only `checks.waive` in the settings can allow it"
		withheld = append(withheld, f.String())
	}
	return after, withheld, err
}

// withhold is redact for an attempt's last snapshot, which is saved at ref.
func (j *job) withhold(ctx context.Context, ref string, edit change.Change) (after change.Commit, withheld []string, err error) {
	if after, withheld, err = j.redact(ctx, edit); err != nil || len(withheld) == 0 {
		return after, nil, err
	}
	j.notice(ctx, j.here(fmt.Sprintf("the work of %s holds a secret, so only a copy without it is pushed; the original is kept at %s", j.Task, withheldRef(ref))))
	return after, withheld, j.Repo.SetRef(ctx, withheldRef(ref), edit.After)
}

// withholdLeftovers keeps on this machine the side branches and stash entries that hold a secret.
func (j *job) withholdLeftovers(ctx context.Context, leftovers []change.Leftover, stash change.Commit) (change.Commit, error) {
	for i, l := range leftovers {
		if j.Exchange == nil || l.Commit == "" {
			continue
		}
		if clean, err := j.mayLeave(ctx, l.Ref, l.Commit); err != nil {
			return "", err
		} else if !clean {
			if leftovers[i].Commit = ""; stash == l.Commit {
				stash = ""
			}
		}
	}
	return stash, nil
}

func withheldNote(withheld []string) string {
	return "Your last attempt wrote secrets, and Symphony has taken them out. In a text file, `[secret]` now stands in the place of each. " +
		"Any other file that held one is as it was before your task. Finish those files without the secrets:\n" + strings.Join(withheld, "\n")
}
