package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Build a feature in a sample repository, with scripted agents and no key",
		Args:  between(0, 1),
		RunE:  func(*cobra.Command, []string) error { return errors.New("this build has no demo") },
	}
}
