package delivery

import (
	"context"

	"github.com/symphony/symphony/internal/change"
)

// Forge holds pull requests, and the checks on commits.
type Forge interface {
	DefaultBranch(ctx context.Context) (string, error)
	// OpenPull opens a pull request, unless the branch has one that is open or has the mark.
	OpenPull(ctx context.Context, p PullSpec) (PullRequest, error)
	// Pull returns a pull request with its feedback and checks.
	Pull(ctx context.Context, number int) (PullRequest, error)
	// UpdatePull brings the body, and whether it is a draft, up to date.
	UpdatePull(ctx context.Context, pull PullRequest, p PullSpec) error
	// PostPullComment adds a comment, to a thread if one is named. If the comment has an ID, it replaces that one's text.
	PostPullComment(ctx context.Context, pull PullRequest, thread string, c Comment) error
	// Merge merges a pull request if its head has not moved.
	Merge(ctx context.Context, pull PullRequest, method string) error
	CIChecks(ctx context.Context, c change.Commit) ([]CICheck, error)
	// CILog returns what matters of a failed check's output.
	CILog(ctx context.Context, c CICheck) (string, error)
}

// PullSpec is what we want a pull request to be.
type PullSpec struct {
	Branch, Base string
	Title, Body  string
	Marker       Marker
	Draft        bool
}

// PullRequest is a pull request as it stands.
type PullRequest struct {
	Number int
	// ID is the forge's own.
	ID, URL string
	Base    string
	// BaseTip is the commit of the base that it was last compared with.
	BaseTip, Head change.Commit
	Draft         bool
	Closed        bool
	// Merged is the commit that it became, if it has been merged.
	Merged change.Commit
	// Conflicts and Clean are both false while the forge has not found out, or has other objections.
	Conflicts, Clean bool
	// ChangesRequested says that someone's latest review asks for changes.
	ChangesRequested bool
	// Comments are its comments and reviews of all kinds.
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
	// Resolved marks an approval, a dismissed review, or a comment in a resolved thread.
	Resolved bool
}

// CICheck is a check run or a commit status.
type CICheck struct {
	Name string
	// One that was cancelled, or awaits approval, is none of these.
	Pending, Passed, Failed bool
	// Summary is what it said of itself, and ID how its log is found.
	Summary string
	ID      int64
	HasLog  bool
}
