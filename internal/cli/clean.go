package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/proc/scratch"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

func (a *invocation) cleanCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove idle workspaces and previews, after saving what agents left, and empty the caches",
		Args:  between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			repo, err := a.repo(cmd.Context())
			if err != nil {
				return err
			}
			home, err := a.project("").Home()
			if err != nil {
				return err
			}
			pool, err := workspace.NewPool(repo, home)
			if err != nil {
				return err
			}
			scratch.Sweep()
			cleaned, err := pool.Clean(cmd.Context())
			screen := tui.NewScreen(a.out, a.environ)
			for _, saved := range cleaned.Saved {
				screen.Field("saved", fmt.Sprintf("%s: %s", saved.Ref, cmp.Or(english.List(saved.Files), "no changes")))
				if len(saved.SubmoduleChanges) > 0 {
					screen.Field("saved", fmt.Sprintf("%s: %s", workspace.SubmodulesRef(saved.Ref), english.List(saved.SubmoduleChanges)))
				}
			}
			showCleaned(screen, cleaned, "workspace")
			if previews := pool.CleanPreviews(cmd.Context()); previews.Removed+len(previews.Kept) > 0 {
				showCleaned(screen, previews, "preview")
			}
			return cmp.Or(err, app.CodeMap(repo).ClearCache(), a.withStore(cmd.Context(), func(s *store.Store) error {
				folders, err := app.CleanFolders(cmd.Context(), pool, s)
				if folders.Removed+len(folders.Kept) > 0 {
					showCleaned(screen, folders, "task folder")
				}
				if err != nil || s == nil {
					return err
				}
				return s.ForgetPasses(cmd.Context())
			}))
		},
	}
}

func showCleaned(screen *tui.Screen, cleaned workspace.Cleaned, noun string) {
	for _, kept := range cleaned.Kept {
		screen.Field("kept", kept.Dir+": "+kept.Reason)
	}
	screen.Field("removed", english.Count(cleaned.Removed, noun))
}
