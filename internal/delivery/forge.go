package delivery

import (
	"context"

	"github.com/symphony/symphony/internal/change"
)

// Forge is a service that hosts pull requests and CI checks, such as GitHub.
type Forge interface {
	DefaultBranch(ctx context.Context) (string, error)
	// OpenPull opens a pull request. If the branch already has a pull request that is open or has the marker,
	// OpenPull returns that pull request instead.
	OpenPull(ctx context.Context, p PullSpec) (PullRequest, error)
	// Pull returns a pull request with its comments and CI checks.
	Pull(ctx context.Context, number int) (PullRequest, error)
	// UpdatePull sets a pull request's title and body, and whether it is a draft.
	UpdatePull(ctx context.Context, pull PullRequest, p PullSpec) error
	// PostPullComment adds a comment, as a reply if thread is not empty. If c has an ID, PostPullComment
	// edits that comment instead.
	PostPullComment(ctx context.Context, pull PullRequest, thread string, c Comment) error
	// Merge merges a pull request, but only if its head is still pull.Head.
	Merge(ctx context.Context, pull PullRequest, method string) error
	CIChecks(ctx context.Context, c change.Commit) ([]CICheck, error)
	// CILog returns the useful part of a failed CI check's output.
	CILog(ctx context.Context, c CICheck) (string, error)
}

// PullSpec is the content that Symphony wants a pull request to have.
type PullSpec struct {
	Branch, Base string
	Title, Body  string
	Marker       Marker
	Draft        bool
}

// PullRequest is the current state of a pull request.
type PullRequest struct {
	Number int
	// ID is the forge's internal id.
	ID, URL string
	Title   string
	Base    string
	// BaseTip is the commit of the base branch with which the forge last compared Head.
	BaseTip, Head change.Commit
	Draft         bool
	Closed        bool
	// Merged is the commit that the merge made. It is empty until the pull request is merged.
	Merged change.Commit
	// Conflicts is true if there is a conflict with the base. Clean is true if the forge would merge the pull
	// request. Both are false while the forge is still computing, or if something else blocks the merge.
	Conflicts, Clean bool
	// ChangesRequested reports whether a trusted person's latest review asks for changes.
	ChangesRequested bool
	// Comments holds the conversation, the reviews, and the comments on the code.
	Comments []PullComment
	CIChecks []CICheck
}

// PullComment is a comment or a review on a pull request.
type PullComment struct {
	Comment
	// Thread, File and Line are set on a comment about the code.
	Thread string
	File   string
	Line   int
	// Resolved is set on an approval, a dismissed review, or a comment in a resolved thread. None of these
	// asks for work.
	Resolved bool
}

// CICheck is one result of continuous integration for a commit: on GitHub, a check run or a commit status.
type CICheck struct {
	Name string
	// All three are false for a CI check that was cancelled or awaits approval.
	Pending, Passed, Failed bool
	// Summary is the CI check's own description of its result. ID and HasLog tell [Forge.CILog] where to find more.
	Summary string
	ID      int64
	HasLog  bool
}
