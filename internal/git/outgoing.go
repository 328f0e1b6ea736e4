package git

import (
	"context"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// Outgoing is what one push would send.
type Outgoing struct {
	// Refs maps the full name of each ref on the remote to its new commit.
	Refs map[string]change.Commit
	UserCommits
}

// UserCommits are the tips of a run's history that come from the user, and not from the run's agents.
type UserCommits struct {
	// Base is where the run began.
	Base change.Commit
	// Merged are the tips of the branches that the run merges in.
	Merged []change.Commit
}

// Screen inspects a push before anything is sent. An error stops the push.
type Screen func(context.Context, Outgoing) error

// Unsent is a commit that a push may send.
type Unsent struct {
	Commit  change.Commit
	Parents []change.Commit
	// Text is the commit's message, with the names and addresses of its author and its committer.
	Text string
}

// Unsent returns the commits in the history of a push's refs, oldest first. It leaves out the history of the
// push's [UserCommits], of all remote-tracking branches, and of the refs that match the patterns in sent.
func (r *Repo) Unsent(ctx context.Context, push Outgoing, sent ...string) ([]Unsent, error) {
	var tips strings.Builder
	for _, c := range push.Refs {
		fmt.Fprintln(&tips, c)
	}
	for _, c := range append([]change.Commit{push.Base}, push.Merged...) {
		fmt.Fprintf(&tips, "^%s\n", c)
	}
	args := []string{"rev-list", "--reverse", "--topo-order", "--no-commit-header", "--format=%H %P%x00%an %ae%n%cn %ce%n%B%x00", "--stdin", "--not", "--remotes"}
	for _, pattern := range sent {
		args = append(args, "--glob="+pattern)
	}
	out, err := r.git.input(tips.String()).output(ctx, append(args, "--")...)
	var commits []Unsent
	for fields := strings.Split(out, "\x00"); len(fields) > 2; fields = fields[2:] {
		var ids []change.Commit
		for id := range strings.FieldsSeq(fields[0]) {
			ids = append(ids, change.Commit(id))
		}
		commits = append(commits, Unsent{ids[0], ids[1:], fields[1]})
	}
	return commits, err
}

// ContainsText reports whether any file of these commits contains text. If text has several lines, a single
// file must contain all of them.
func (r *Repo) ContainsText(ctx context.Context, text string, commits ...change.Commit) (bool, error) {
	args := []string{"grep", "--quiet", "--fixed-strings", "--all-match", "--no-textconv", "--no-recurse-submodules", "-f", "-"}
	for _, c := range commits {
		args = append(args, string(c))
	}
	// The text goes through standard input, since anyone can read a command line.
	err := r.git.input(text+"\n").run(ctx, append(args, "--")...)
	if answeredNo(err) {
		return false, nil
	}
	return err == nil, err
}
