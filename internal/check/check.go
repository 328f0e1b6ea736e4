// Package check makes the checks that every diff must pass, with no model. Only
// what a diff adds or takes away counts, never what was wrong before it.
package check

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check/secret"
	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/proc"
)

// Checker makes the checks that settings ask for. It is safe for concurrent use.
type Checker struct {
	// followed, if set, returns the settings of [Checker.Follow].
	followed func() []string

	settings  config.Checks
	protected glob.Set
	rules     []rule
	masker    secret.Masker
	scanners  sync.Map // by the text of a .gitleaks.toml
	// credentials names the variables that the user gives to tools, and not to agents.
	credentials []string
}

// New compiles the rules, and refuses a broken one by its line in the settings.
func New(s config.Settings) (*Checker, error) {
	rules, err := compileRules(s)
	if err != nil {
		return nil, err
	}
	c := &Checker{settings: s.Checks, protected: s.Protected, credentials: s.Credentials()}
	c.rules = slices.DeleteFunc(rules, func(r rule) bool { return !c.on(r.CheckName()) })
	return c, nil
}

// Input is a change, and what is known around it.
type Input struct {
	Repo   *git.Repo
	Change change.Change
	Diff   git.Diff
	Gates  []gatespec.Gate
	// Base, if set, replaces the change's start as the commit whose settings for gitleaks count.
	// A secret that Base or any commit in Public holds already is no finding.
	Base   change.Commit
	Public []change.Commit
	// Text is published with the change, such as its commit's message.
	Text string
	// Graph returns the packages after the change. It is called at most once, and
	// only for rules and licences. Without it, no package is known by name.
	Graph func() (manifest.Graph, error)
	// ChangesTests says that the task was planned to delete or skip tests, or change
	// how they are run.
	ChangesTests bool
	// Trusted says that a person answers for the change, so that its comments may
	// waive any check. An agent's may waive only those that guess.
	Trusted bool
	// Installed is where added dependencies may be found, for their licences: the
	// author's workspace, and its environment. It is only read. If Dir is empty,
	// the user's checkout serves.
	Installed proc.Place
}

// Run makes every check but [Checker.Audit], and returns the findings by file
// and line. It runs no program but git.
func (c *Checker) Run(ctx context.Context, in Input) ([]Finding, error) {
	e := c.examine(ctx, in)
	e.completeLines()
	for _, step := range []struct {
		check string
		make  func()
	}{
		{config.CheckSecret, e.secrets},
		{config.CheckMarker, e.markers},
		{config.CheckLargeFile, e.largeFiles},
		{config.CheckMassDeletion, e.massDeletion},
		{config.CheckProtected, e.protectedPaths},
		{config.CheckLicence, e.licences},
	} {
		if c.on(step.check) {
			step.make()
		}
	}
	e.placement()
	e.declaredLibraries()
	e.sources()
	if !in.ChangesTests {
		e.tests()
		e.testScripts()
	}
	return e.conclude()
}

func (e *exam) conclude() ([]Finding, error) {
	findings := slices.DeleteFunc(e.findings, func(f Finding) bool { return !e.on(f.Check) })
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Check, b.Check))
	})
	findings = slices.Compact(findings)
	e.waive(findings)
	for i, f := range findings {
		// Each can quote the diff.
		findings[i].Message, findings[i].Waived = e.Mask(f.Message), e.Mask(f.Waived)
		if f.Check == config.CheckSecret {
			findings[i].File = e.Mask(f.File)
		}
	}
	if e.err != nil {
		return nil, e.err
	}
	return findings, nil
}

// LearnSecrets has the secrets that a change adds masked from now on, even where they
// stand bare. It says whether there are any.
func (c *Checker) LearnSecrets(ctx context.Context, in Input) (bool, error) {
	e := c.examine(ctx, in)
	e.completeLines()
	e.secrets()
	return len(e.leaked) > 0, e.err
}

// RememberSecrets has the secrets among NAME=value settings masked, and refused in changes, from now on.
func (c *Checker) RememberSecrets(settings []string) {
	c.masker.Remember(secret.InSettings(settings)...)
	c.masker.Remember(secret.InCredentials(proc.Named(settings, c.credentials...))...)
}

// FollowSecrets is [Checker.Know] for settings that change, such as a login. They are read now, and
// again for each change. Call it before the checker is in use.
func (c *Checker) FollowSecrets(settings func() []string) {
	c.followed = settings
	c.RememberSecrets(settings())
}

// ContainsSecret reports whether a file's content has a learned secret.
func (c *Checker) ContainsSecret(content []byte) bool { return c.masker.Contains(content) }

// Scrub overwrites the learned secrets in a file, and says whether it held any.
func (c *Checker) Scrub(file string) (bool, error) { return c.masker.Scrub(file) }

func (c *Checker) on(check string) bool { return !slices.Contains(c.settings.Off, check) }

// Mask replaces every secret that gitleaks finds in text, and those that
// it has learned or reported. No setting turns it off.
func (c *Checker) Mask(text string) string { return c.masker.Mask(text) }

// SecretsIn returns the parts of a text that [Checker.Mask] replaces, the longest first.
func (c *Checker) SecretsIn(text string) []string { return c.masker.SecretsIn(text) }

// MaskWriter masks what is written to w, a line at a time. Close writes what is
// held back, and leaves w open.
func (c *Checker) MaskWriter(w io.Writer) io.WriteCloser { return c.masker.Writer(w) }
