package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/runref"
)

// Where machines share commits, an attempt's work has to reach the remote, and its secrets
// must not. So the log names a copy of the work without them, and the original stays here.

// withhold is redact for an attempt's last snapshot, which is saved at ref.
func (j *job) withhold(ctx context.Context, ref string, edit change.Change) (after change.Commit, withheld []string, err error) {
	if after, withheld, err = j.Exchange.Redact(ctx, j.log.Log, edit); err != nil || len(withheld) == 0 {
		return after, nil, err
	}
	j.notice(ctx, j.here(fmt.Sprintf("the work of %s holds a secret, so only a copy without it is pushed; the original is kept at %s", j.Task, runref.Unredacted(ref))))
	return after, withheld, j.Repo.SetRef(ctx, runref.Unredacted(ref), edit.After)
}

func withheldNote(withheld []string) string {
	return "Your last attempt wrote secrets, and Symphony has taken them out. In a text file, `[secret]` now stands in the place of each. " +
		"Any other file that held one is as it was before your task. Finish those files without the secrets:\n" + strings.Join(withheld, "\n")
}
