package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/agent/acp"
	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/starter"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

func (a *invocation) initCommand() *cobra.Command {
	var printOnly bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first symphony.yaml, from what the repository holds",
		Args:  between(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.init(cmd.Context(), printOnly) },
	}
	cmd.Flags().BoolVar(&printOnly, "print", false, "print it, and write no file")
	return cmd
}

func (a *invocation) init(ctx context.Context, printOnly bool) error {
	repo, err := a.repo(ctx)
	if err != nil {
		return err
	}
	facts, err := a.gatherFacts(ctx, repo)
	if err != nil {
		return err
	}
	text, err := starter.Settings(facts)
	if err == nil && !printOnly {
		err = createSettings(filepath.Join(repo.Root, config.FileName), text)
	}
	if err == nil {
		_, err = io.WriteString(a.out, report.Inert(text))
	}
	if err == nil && !printOnly {
		fmt.Fprintln(a.err)
		screen := tui.NewScreen(a.err, a.environ)
		screen.Field("wrote", filepath.Join(repo.Root, config.FileName))
		screen.Field("next", "symphony doctor")
	}
	return err
}

func (a *invocation) gatherFacts(ctx context.Context, repo *git.Repo) (f starter.Facts, err error) {
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return f, err
	}
	files, err := repo.FS(ctx, head)
	if err != nil {
		return f, err
	}
	graph, err := app.CodeMap(repo).Packages(ctx, head)
	if err != nil {
		return f, err
	}
	untracked, err := repo.Untracked(ctx)
	f.Toolchain, f.Packages = toolchain.Find(files), graph.Packages
	f.Copy = slices.DeleteFunc(untracked, func(name string) bool {
		return !slices.Contains([]string{".env", ".env.local", ".env.test"}, path.Base(name))
	})
	f.Agent, _ = acp.Find(a.environ)
	return f, err
}

func createSettings(file, text string) error {
	if err := config.RejectYMLExtension(file); err != nil {
		return err
	}
	f, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is: `symphony init --print` shows what would be written", file)
	} else if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}
