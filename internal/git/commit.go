package git

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
)

// signingTimeout is a variable so that tests can shorten it.
var signingTimeout = 20 * time.Second

// Commit makes a commit for people to see, with the user as its author. The commit has the files of tree.
// Its parents are parent and merges. If commit.gpgsign is set, the commit is signed, and Commit fails if
// signing does.
func (r *Repo) Commit(ctx context.Context, tree, parent change.Commit, message string, merges ...change.Commit) (change.Commit, error) {
	return r.CommitAs(ctx, "", tree, parent, message, merges...)
}

// CommitAs is [Repo.Commit] with an author in the form "Name <email>". An empty author means the user.
func (r *Repo) CommitAs(ctx context.Context, author string, tree, parent change.Commit, message string, merges ...change.Commit) (change.Commit, error) {
	name, email, _ := strings.Cut(strings.TrimSuffix(author, ">"), " <")
	git := r.git.withIdentity(identity{name, email}.withDefaults(r.author()), r.configuredIdentity("committer").withDefaults(r.author()))
	if !r.config.enabled("commit.gpgsign") {
		return git.commit(ctx, treeOf(tree), parent, message, "--no-gpg-sign", merges...)
	}
	git.timeout = signingTimeout
	c, err := git.commit(ctx, treeOf(tree), parent, message, "--gpg-sign", merges...)
	failure, ok := errors.AsType[*exitError](err)
	if !ok {
		return c, err
	}
	if failure.exit.TimedOut {
		err = fmt.Errorf("the signer gave no answer in %v", signingTimeout)
	}
	return "", fmt.Errorf("sign the commit, as commit.gpgsign asks: %w; signing must need no terminal, "+
		"so unlock the key in its agent, or turn signing off with `git config commit.gpgsign false`", err)
}

func treeOf(c change.Commit) string { return string(c) + "^{tree}" }

// scratchCommit makes an unsigned commit that only carries a tree from one step to the next.
func (c command) scratchCommit(ctx context.Context, tree string, parent change.Commit, message string) (change.Commit, error) {
	return c.withIdentity(symphonyIdentity, symphonyIdentity).commit(ctx, tree, parent, message, "--no-gpg-sign")
}

// commitIndex makes a scratch commit of the index.
func (c command) commitIndex(ctx context.Context, parent change.Commit, message string) (change.Commit, error) {
	tree, err := c.writingToBackup().line(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return c.scratchCommit(ctx, tree, parent, message)
}

func (c command) commit(ctx context.Context, tree string, parent change.Commit, message, signing string, merges ...change.Commit) (change.Commit, error) {
	id, err := c.commitTree(ctx, tree, parent, message, signing, merges...)
	if err != nil {
		return "", err
	}
	return id, c.recordCommit(ctx, id)
}

// commitTree makes a commit that exists only in the backup. No ref may point at such a commit.
func (c command) commitTree(ctx context.Context, tree string, parent change.Commit, message, signing string, merges ...change.Commit) (change.Commit, error) {
	args := []string{"commit-tree", signing}
	for _, p := range append([]change.Commit{parent}, merges...) {
		if p != "" {
			args = append(args, "-p", string(p))
		}
	}
	message = strings.ToValidUTF8(strings.ReplaceAll(message, "\x00", ""), "\uFFFD")
	c = c.writingToBackup().set("i18n.commitEncoding=UTF-8").input(strings.TrimSpace(message) + "\n")
	id, err := c.line(ctx, append(args, "--end-of-options", tree)...)
	return change.Commit(id), err
}

// Message returns the message of a commit.
func (r *Repo) Message(ctx context.Context, c change.Commit) (string, error) {
	out, err := r.git.output(ctx, "cat-file", "commit", "--end-of-options", string(c))
	_, message, _ := strings.Cut(out, "\n\n")
	return message, err
}
