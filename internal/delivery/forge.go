package delivery

import (
	"context"

	"github.com/symphony/symphony/internal/change"
)

// Forge holds pull requests, and the checks on commits.
type Forge interface {
	DefaultBranch(ctx context.Context) (string, error)
	// Propose opens a pull request, unless the branch has one that is open or has the mark.
	Propose(ctx context.Context, p Proposal) (Pull, error)
	// Pull returns a pull request with its feedback and checks.
	Pull(ctx context.Context, number int) (Pull, error)
	// Revise brings the body, and whether it is a draft, up to date.
	Revise(ctx context.Context, pull Pull, p Proposal) error
	// Reply adds a comment, to a thread if one is named. If the comment has an ID, it replaces that one's text.
	Reply(ctx context.Context, pull Pull, thread string, c Comment) error
	// Merge merges a pull request if its head has not moved.
	Merge(ctx context.Context, pull Pull, method string) error
	Checks(ctx context.Context, c change.Commit) ([]Check, error)
	// Log returns what matters of a failed check's output.
	Log(ctx context.Context, c Check) (string, error)
}

// Proposal is what we want a pull request to be.
type Proposal struct {
	Branch, Base string
	Title, Body  string
	Mark         Mark
	Draft        bool
}

// Pull is a pull request as it stands.
type Pull struct {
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
	// Notes are its comments and reviews of all kinds.
	Notes  []Note
	Checks []Check
}

// Note is a comment or a review on a pull request.
type Note struct {
	Comment
	// Thread, File and Line are set on a comment about the code.
	Thread string
	File   string
	Line   int
	// Settled marks an approval, a dismissed review, or a comment in a resolved thread.
	Settled bool
}

// Check is a check run or a commit status.
type Check struct {
	Name string
	// One that was cancelled, or awaits approval, is none of these.
	Pending, Passed, Failed bool
	// Summary is what it said of itself, and ID how its log is found.
	Summary string
	ID      int64
	HasLog  bool
}
