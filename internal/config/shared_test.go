package config_test

import (
	"slices"
	"testing"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/glob"
)

func TestChangelogsAreSharedUnlessGuarded(t *testing.T) {
	s := config.Settings{Shared: glob.Set{"routes.ts"}, Guarded: glob.Set{"core"}}
	got := s.SharedAmong([]string{"CHANGELOG.md", "NEWS", "a/CHANGELOG.md", "a/history.go", "core/NEWS"})
	if want := (glob.Set{"routes.ts", "**/CHANGELOG.md", "NEWS"}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
