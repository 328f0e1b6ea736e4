package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/memory"
)

func (a *invocation) memoryCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "memory",
		Short: "List, search or forget what runs have learned",
		Example: `  symphony memory
  symphony memory search "how are passwords hashed"
  symphony memory forget 3f9c2a7be410`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("`symphony memory` cannot %.40q: use `memory search \"TEXT\"` or `memory forget ID`", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withMemory(cmd.Context(), config.Memory{}, func(m *memory.Memory) error {
				entries, err := m.Learned(cmd.Context())
				if err != nil {
					return err
				}
				return a.showEntries(entries, asJSON, "Nothing is remembered yet. Runs leave their decisions, reports and lessons here.")
			})
		},
	}
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(a.memorySearchCommand(&asJSON), a.memoryForgetCommand(&asJSON))
	return cmd
}

func (a *invocation) memorySearchCommand(asJSON *bool) *cobra.Command {
	var limit int
	var settingsFile string
	cmd := &cobra.Command{
		Use:   `search "TEXT"`,
		Short: "Search what runs have learned, and the docs and comments of HEAD",
		Args:  between(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			query := strings.TrimSpace(strings.Join(args, " "))
			if query == "" {
				return errors.New("the text is empty: say what to search for")
			}
			if limit < 1 || limit > 1000 {
				return fmt.Errorf("--limit is %d, and must be from 1 to 1000", limit)
			}
			entries, err := a.searchMemory(cmd.Context(), settingsFile, query, limit)
			if errors.Is(err, memory.ErrKeywordsOnly) {
				tui.NewScreen(a.err, a.environ).Note(err.Error())
			} else if err != nil {
				return err
			}
			return a.showEntries(entries, *asJSON, "Nothing matches.")
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 10, "how many entries to show")
	settingsFlag(cmd, &settingsFile)
	return cmd
}

func (a *invocation) searchMemory(ctx context.Context, settingsFile, query string, limit int) (entries []memory.Entry, err error) {
	repo, err := a.repo(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := a.project(settingsFile).ReadSettings(repo)
	if err != nil {
		return nil, err
	}
	err = a.withMemory(ctx, settings.Memory, func(m *memory.Memory) error {
		head, err := repo.Resolve(ctx, "HEAD")
		if err == nil {
			err = m.Index(ctx, head)
		}
		// After the embeddings server fails, Search returns ErrKeywordsOnly too, so that error is reported
		// only once.
		if err != nil && !errors.Is(err, memory.ErrKeywordsOnly) {
			tui.NewScreen(a.err, a.environ).Note("docs and comments may be missing or out of date: " + err.Error())
		}
		entries, err = m.Search(ctx, query, limit)
		return err
	})
	return entries, err
}

func (a *invocation) memoryForgetCommand(asJSON *bool) *cobra.Command {
	return &cobra.Command{
		Use:   "forget ID...",
		Short: "Remove entries, so that no agent is told of them again",
		Args:  between(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, ids []string) error {
			return a.withMemory(cmd.Context(), config.Memory{}, func(m *memory.Memory) error {
				entries, err := m.Forget(cmd.Context(), ids)
				if err != nil {
					return err
				}
				if *asJSON {
					return printJSON(a.out, entries)
				}
				tui.NewScreen(a.out, a.environ).Forgotten(entries)
				return nil
			})
		},
	}
}

// withMemory calls do with the repository's memory. The caller passes the settings, since only a search
// needs any.
func (a *invocation) withMemory(ctx context.Context, settings config.Memory, do func(*memory.Memory) error) error {
	repo, err := a.repo(ctx)
	if err != nil {
		return err
	}
	at := memory.Location{Dir: app.StoreDir(repo)}
	if project := a.project(""); project.Shared() {
		s, err := project.OpenStore(ctx, repo)
		if err != nil {
			return err
		}
		defer s.Close()
		at.Server = s.Server()
	}
	m := memory.Open(at, repo, settings, a.environ)
	defer m.Close()
	return do(m)
}

func (a *invocation) showEntries(entries []memory.Entry, asJSON bool, ifNone string) error {
	if asJSON {
		return printJSON(a.out, entries)
	}
	tui.NewScreen(a.out, a.environ).Entries(entries, ifNone)
	return nil
}
