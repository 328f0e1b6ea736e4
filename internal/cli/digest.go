package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/store"
)

func (a *invocation) digestCommand() *cobra.Command {
	var asJSON bool
	var period string
	cmd := &cobra.Command{
		Use:   "digest",
		Short: "List reviewers' minor findings of the past week, by file",
		Args:  between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			since, err := periodStart("--since", period, time.Now())
			if err != nil {
				return err
			}
			return a.withStore(cmd.Context(), func(s *store.Store) error {
				all, err := a.minorFindings(cmd.Context(), s, since)
				if err != nil {
					return err
				}
				digest := report.NewDigest(all, since)
				if asJSON {
					return printJSON(a.out, digest)
				}
				tui.NewScreen(a.out, a.environ).Digest(digest)
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&period, "since", "7d", "how far back to look: 36h, 7d, 2w, or a date such as 2026-01-31")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// minorFindings reads the logs of only those runs that have changed since a time. The store may be nil.
func (a *invocation) minorFindings(ctx context.Context, s *store.Store, since time.Time) (all []report.MinorFinding, err error) {
	if s == nil {
		return nil, nil
	}
	runs, err := s.ChangedSince(ctx, since)
	for _, r := range runs {
		findings, err := report.MinorFindings(r.ID, s.Log(r.ID).Events(ctx, 0, false))
		if err != nil {
			a.noteUnreadable(err.Error())
		}
		all = append(all, findings...)
	}
	return all, err
}

// periodStart reads a date, or a length of time that ends now.
func periodStart(flag, period string, now time.Time) (time.Time, error) {
	if date, err := time.ParseInLocation(time.DateOnly, period, now.Location()); err == nil {
		return date, nil
	}
	for unit, days := range map[string]int{"d": 1, "w": 7} {
		number, has := strings.CutSuffix(period, unit)
		if n, err := strconv.ParseUint(number, 10, 16); has && err == nil {
			return now.AddDate(0, 0, -int(n)*days), nil
		}
	}
	var length document.Duration
	if err := length.UnmarshalText([]byte(period)); err != nil || length < 0 {
		return now, fmt.Errorf("%s %.40q is no period: write 36h, 7d, 2w, or a date such as 2026-01-31", flag, period)
	}
	return now.Add(-time.Duration(length)), nil
}
