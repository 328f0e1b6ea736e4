package memory_test

import (
	"slices"
	"testing"

	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/memory"
)

func TestRecallKeepsWhatFitsTheGoal(t *testing.T) {
	onBoth(t, func(t *testing.T, place func(*testing.T) memory.Location) {
		const (
			prose    = "Passwords are hashed with a salt."
			decision = "We chose argon2 for every password.\n\nIt resists graphics cards."
		)
		f := gittest.New(t)
		for name, content := range map[string]string{
			"docs/auth.md":      "# Accounts\n\nAn account has a name.\n\n" + prose + "\n\n```go\nhash(password, salt)\n\nhash(salt, password)\n```\n",
			"docs/copy.md":      prose,
			"docs/indented.rst": "Like this::\n\n    hash(password, salt)\n",
			"docs/one-word.md":  "Salt the soup.",
			"docs/common.md":    "Add users, and update them.",
			"CHANGELOG.md":      "Hash each password with a salt.",
		} {
			f.Write(name, content)
		}
		m := open(t, place(t), f.Open())
		must(t, m.Index(t.Context(), f.Commit("")))
		must(t, m.Learn(t.Context(), []memory.Entry{
			{Kind: memory.Decision, Run: "r", Text: decision},
			{Kind: memory.Report, Run: "r", Text: "Added a list of users."},
		}))
		for goal, want := range map[string][]string{
			"Add a salt when hashing the passwords of users": {prose, decision},
			// One shared word counts only if few docs have it, and the goal is short.
			"Serve soup":                        {"Salt the soup."},
			"Serve salt":                        nil,
			"Serve soup, bread, wine and fruit": nil,
		} {
			found, err := m.Recall(t.Context(), goal, 6)
			must(t, err)
			if got := slices.Sorted(slices.Values(textsOf(found))); !slices.Equal(got, want) {
				t.Errorf("%s: got %q, want %q", goal, got, want)
			}
		}
	})
}
