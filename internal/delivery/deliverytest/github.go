package deliverytest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/sjson"
)

// Repo is the fake GitHub's only repository.
const Repo = "acme/shop"

// GitHub is a fake GitHub on top of a real bare repository, whose default branch is main. A user whose name
// begins with "guest" has no write access.
type GitHub struct {
	service
	Dir string
	// Issues holds pull requests too, since they share their numbers.
	Issues []*Issue
	// CIChecks returns the CI checks of a commit.
	CIChecks func(commit string) []CICheck

	ids  int
	logs []string
}

// Issue is an issue or, if it has a Head, a pull request. Change it within Do.
type Issue struct {
	Title, Body, Author string
	Closed              bool
	Labels              []string
	BlockedBy           []int
	Comments            []Comment

	Head, Base      string
	Draft           bool
	Merged          string
	Inline, Reviews []Comment

	number  int
	events  []object
	edits   []object // the newest first
	created time.Time

	// compared holds the tips of both branches when mergeable was last computed.
	compared, baseTip string
	mergeable         bool
}

// CICheck is a GitHub Actions job or, without a Log, a commit status. State is "pending", or its conclusion.
type CICheck struct{ Name, State, Log string }

// NewGitHub starts a fake GitHub with an empty repository.
func NewGitHub(t testing.TB, record *Record) *GitHub {
	g := &GitHub{Dir: t.TempDir(), CIChecks: func(string) []CICheck { return nil }}
	g.listen(t, record, "github", g.routes())
	g.Git("init", "-q", "--bare", "-b", "main")
	return g
}

// Git runs git in the repository, and returns its output, or "" if it fails.
func (g *GitHub) Git(args ...string) string {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = g.Dir, []string{
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=GitHub", "GIT_AUTHOR_EMAIL=hub@example.com", "GIT_COMMITTER_NAME=GitHub", "GIT_COMMITTER_EMAIL=hub@example.com",
	}
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

// Add files an issue, and returns its number.
func (g *GitHub) Add(issue Issue) (number int) {
	g.Do(func() { number = g.add(&issue) })
	return number
}

func (g *GitHub) add(issue *Issue) int {
	g.Issues = append(g.Issues, issue)
	issue.number, issue.created = len(g.Issues), g.now()
	return issue.number
}

// Change runs a function on an issue or a pull request.
func (g *GitHub) Change(number int, change func(*Issue)) { g.Do(func() { change(g.Issues[number-1]) }) }

// Issue returns a copy of an issue or a pull request, which is empty if there is none yet.
func (g *GitHub) Issue(number int) (issue Issue) {
	g.Do(func() {
		if number <= len(g.Issues) {
			issue = *g.Issues[number-1]
			issue.Comments, issue.Inline, issue.Labels = slices.Clone(issue.Comments), slices.Clone(issue.Inline), slices.Clone(issue.Labels)
		}
	})
	return issue
}

// Pulls returns the numbers of the pull requests.
func (g *GitHub) Pulls() (numbers []int) {
	g.Do(func() {
		for _, issue := range g.Issues {
			if issue.Head != "" {
				numbers = append(numbers, issue.number)
			}
		}
	})
	return numbers
}

// Label puts the label "symphony" on an issue, as the user by.
func (g *GitHub) Label(number int, by string) {
	g.Change(number, func(issue *Issue) {
		issue.unlabel("symphony")
		issue.Labels = append(issue.Labels, "symphony")
		issue.events = append(issue.events, object{"event": "labeled", "actor": object{"login": by}, "label": object{"name": "symphony"}, "created_at": g.now()})
	})
}

// Unlabel removes the label "symphony" from an issue.
func (g *GitHub) Unlabel(number int) {
	g.Change(number, func(issue *Issue) { issue.unlabel("symphony") })
}

func (issue *Issue) unlabel(name string) {
	issue.Labels = slices.DeleteFunc(issue.Labels, func(label string) bool { return label == name })
}

// Edit changes an issue's body, as the user by.
func (g *GitHub) Edit(number int, by, body string) {
	g.Change(number, func(issue *Issue) {
		issue.Body, issue.edits = body, slices.Insert(issue.edits, 0, object{"editedAt": g.now(), "editor": object{"login": by}})
	})
}

// Comment adds several comments at once. Each goes to the conversation, the reviews or the comments on the
// code, according to its fields.
func (g *GitHub) Comment(number int, comments ...Comment) {
	g.Change(number, func(issue *Issue) {
		for _, c := range comments {
			g.comment(issue, c)
		}
	})
}

func (g *GitHub) comment(issue *Issue, c Comment) Comment {
	g.ids++
	c.created = time.Now().UTC().Add(-c.Age).Truncate(time.Second)
	switch c.ID = strconv.Itoa(g.ids); {
	case c.State != "":
		issue.Reviews = append(issue.Reviews, c)
	case c.Path != "":
		issue.Inline = append(issue.Inline, c)
	default:
		issue.Comments = append(issue.Comments, c)
	}
	return c
}

// Merge merges a pull request with a merge commit.
func (g *GitHub) Merge(number int) { g.Change(number, g.merge) }

func (g *GitHub) merge(pull *Issue) {
	tree := g.Git("merge-tree", "--write-tree", pull.Base, pull.Head)
	if tree == "" {
		g.t.Errorf("pull request %d was merged, though it conflicts", pull.number)
		return
	}
	pull.Closed, pull.Merged = true, g.Git("commit-tree", "-p", pull.Base, "-p", pull.Head, "-m", fmt.Sprint("Merge pull request #", pull.number), tree)
	g.Git("update-ref", "refs/heads/"+pull.Base, pull.Merged)
}

// Send posts GitHub's own example of an event as a webhook, after setting the given JSON paths in it. It
// returns the status of the response.
func (g *GitHub) Send(address, event string, set map[string]any) int {
	body, _ := sjson.SetBytes(g.record.Examples[event][0], "repository.full_name", Repo)
	for path, value := range set {
		body, _ = sjson.SetBytes(body, path, value)
	}
	return Post(address+"/webhooks/github", body, map[string]string{
		"X-GitHub-Event": event, "X-GitHub-Delivery": rand.Text(), "X-Hub-Signature-256": "sha256=" + Sign(Secret, body),
	})
}

// GitHubLimit responds as GitHub does when a token has exceeded a secondary rate limit.
func GitHubLimit(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Retry-After", "1")
	reply(w, http.StatusForbidden, object{"message": "You have exceeded a secondary rate limit."})
}
