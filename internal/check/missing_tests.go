package check

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/english"
)

// ComparesTests reports whether the missing-test check is on. That check compares the tests that the gates
// run with those that they ran before.
func (c *Checker) ComparesTests() bool { return c.on(config.CheckMissingTest) }

// AllowsDeletedTests reports whether the settings let a change delete tests anywhere.
func (c *Checker) AllowsDeletedTests() bool {
	return !c.on(config.CheckDeletedTest) ||
		slices.ContainsFunc(c.settings.Waive, func(w config.Waiver) bool { return w.Check == config.CheckDeletedTest })
}

// MissingTests returns the finding for tests that ran before a change and do not run after it.
func (c *Checker) MissingTests(names []string) Finding {
	f := Finding{
		Check: config.CheckMissingTest, NeedsApproval: true,
		Message: c.Mask(fmt.Sprintf("%s ran before this change and no longer: %s", english.Count(len(names), "test"), english.List(names))),
	}
	f.Waived = c.settingsWaiver(f)
	return f
}
