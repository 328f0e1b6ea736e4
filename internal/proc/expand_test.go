package proc_test

import (
	"slices"
	"testing"

	"github.com/symphony/symphony/internal/proc"
)

func TestExpandFollowsTheUsersVariables(t *testing.T) {
	env := []string{"HOME=/home/ada", "GOPATH=/first:/second", "XDG_CACHE_HOME=relative", "CODEX_HOME=/srv/codex"}
	got := proc.ExpandAll(env, "/repo", "~", "~/x", "$GOMODCACHE", "$XDG_CACHE_HOME", "$CODEX_HOME", "$UNSET/x", "build", "/abs")
	if want := []string{"/home/ada", "/home/ada/x", "/first/pkg/mod", "/home/ada/.cache", "/srv/codex", "/repo/build", "/abs"}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if got := proc.ExpandAll(nil, "/", "~/.cache", "$XDG_CACHE_HOME"); len(got) > 0 {
		t.Errorf("with no home, got %v", got)
	}
}
