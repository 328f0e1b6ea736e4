package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/github/go-spdx/v2/spdxexp"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
)

// The names of the built-in checks, as settings, waivers and findings spell them.
const (
	CheckSecret       = "secret"
	CheckMarker       = "conflict-marker"
	CheckLargeFile    = "large-file"
	CheckMassDeletion = "mass-deletion"
	CheckSQL          = "sql-string"
	CheckLog          = "sensitive-log"
	CheckLoop         = "query-in-loop"
	CheckLicence      = "licence"
	CheckAudit        = "audit"
	CheckProtected    = "protected"
	CheckDeletedTest  = "deleted-test"
	CheckSkippedTest  = "skipped-test"
	CheckTestScript   = "test-script"
	CheckMissingTest  = "missing-test"
	CheckProof        = "test-proof"
)

var builtinChecks = []string{
	CheckSecret, CheckMarker, CheckLargeFile, CheckMassDeletion, CheckSQL, CheckLog, CheckLoop,
	CheckLicence, CheckAudit, CheckProtected, CheckDeletedTest, CheckSkippedTest, CheckTestScript, CheckMissingTest, CheckProof,
}

// Checks tunes the built-in checks. A limit of zero means the default.
type Checks struct {
	Off []string `json:"off"`
	// Licences are the SPDX names of those that an added dependency may have.
	// Without them, licences are not looked at.
	Licences        []string `json:"licences"`
	MaxFileMB       float64  `json:"maxFileMB"`
	MaxDeletedFiles int      `json:"maxDeletedFiles"`
	MaxDeletedLines int      `json:"maxDeletedLines"`
	Waive           []Waiver `json:"waive"`
}

// Waiver lets the findings of one check through, in Paths or else everywhere.
type Waiver struct {
	Check  string   `json:"check" required:"true"`
	Paths  glob.Set `json:"paths"`
	Reason string   `json:"reason" required:"true"`
}

// Rules are the architecture rules.
type Rules []Rule

// Rule constrains the files that Paths matches, or else all files.
type Rule struct {
	Name  string   `json:"name" required:"true"`
	Paths glob.Set `json:"paths"`
	// Message says why, and what to do instead.
	Message string `json:"message"`

	// Allow and Ban name libraries, with * for any text. An empty Allow allows none.
	Allow []string `json:"allow"`
	Ban   []string `json:"ban"`
	// MayImport and MayNotImport hold paths in the repository, or its packages'
	// names. An empty MayImport allows nothing outside Paths.
	MayImport    glob.Set `json:"mayImport"`
	MayNotImport glob.Set `json:"mayNotImport"`
	// LiveIn is where such files belong.
	LiveIn glob.Set `json:"liveIn"`
	// Pattern is a tree-sitter query for code in Language that must not be written.
	Language string `json:"language"`
	Pattern  string `json:"pattern"`
}

// CheckName is the rule's name among the checks.
func (r Rule) CheckName() string { return "rule:" + r.Name }

// TurnOff adds to the checks that are off.
func (s *Settings) TurnOff(names []string) error {
	known := slices.Clone(builtinChecks)
	for _, r := range s.Rules {
		known = append(known, r.CheckName())
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no check is called %.60q%s", name, document.SuggestOrList(name, known))
		}
	}
	s.Checks.Off = append(s.Checks.Off, names...)
	return nil
}

func (c *checker) checks() {
	known := slices.Clone(builtinChecks)
	for i, r := range c.Rules {
		at := c.source.At("rules").Item(i)
		if slices.Contains(known, r.CheckName()) {
			c.Addf(at.At("name"), "rule name %.60q is repeated; give each rule its own", r.Name)
		}
		known = append(known, r.CheckName())
		c.rule(at, r)
	}
	at := c.source.At("checks")
	named := func(at document.Position, name string) {
		if !slices.Contains(known, name) {
			c.Addf(at, "no check is called %.60q%s", name, document.SuggestOrList(name, known))
		}
	}
	for i, name := range c.Checks.Off {
		named(at.At("off").Item(i), name)
	}
	for i, w := range c.Checks.Waive {
		at := at.At("waive").Item(i)
		named(at.At("check"), w.Check)
		c.scope(at, w.Paths)
		if blank(w.Reason) {
			c.Addf(at.At("reason"), `a waiver needs a "reason", which the run's summary shows`)
		}
	}
	c.licences(at.At("licences"))
	for key, limit := range map[string]float64{
		"maxFileMB": c.Checks.MaxFileMB, "maxDeletedFiles": float64(c.Checks.MaxDeletedFiles), "maxDeletedLines": float64(c.Checks.MaxDeletedLines),
	} {
		if at.Has(key) && limit <= 0 {
			c.Addf(at.At(key), `%q must be more than zero; for no limit, list the check under "off"`, key)
		}
	}
}

func (c *checker) licences(at document.Position) {
	if c.Checks.Licences != nil && len(c.Checks.Licences) == 0 {
		c.Addf(at, `"licences" is empty; list those that you allow, or leave it out to allow all`)
	}
	for i, name := range c.Checks.Licences {
		if ok, _ := spdxexp.ValidateLicensesWithOptions([]string{name}, spdxexp.ValidateLicensesOptions{FailComplexExpressions: true}); !ok {
			c.Addf(at.Item(i), "%.60q is not the SPDX name of one licence, such as MIT, Apache-2.0 or BSD-3-Clause", name)
		}
	}
}

func (c *checker) rule(at document.Position, r Rule) {
	if !plainName.MatchString(r.Name) {
		c.Addf(at.At("name"), `rule %.60q: a name has only letters, digits, "_", "-" and "."`, r.Name)
	}
	c.scope(at, r.Paths)
	c.patterns(at, "mayImport", r.MayImport)
	c.patterns(at, "mayNotImport", r.MayNotImport)
	c.patterns(at, "liveIn", r.LiveIn)
	for _, library := range slices.Concat(r.Allow, r.Ban) {
		if blank(library) || strings.ContainsAny(library, " \t\n,") {
			c.Addf(at, "rule %.60q: %.60q is not one library's name; write a list such as [moment, lodash]", r.Name, library)
		}
	}
	switch {
	case (r.Language == "") != blank(r.Pattern):
		c.Addf(at, `rule %.60q needs both a "language" and a "pattern", or neither`, r.Name)
	case r.Language != "" && blank(r.Message):
		c.Addf(at, `rule %.60q needs a "message" that says in words what its pattern forbids`, r.Name)
	case r.Paths == nil && (r.LiveIn != nil || r.MayImport != nil):
		c.Addf(at, `rule %.60q needs "paths", to say which files it is about`, r.Name)
	case r.Language == "" && r.Allow == nil && r.MayImport == nil && len(r.Ban)+len(r.MayNotImport)+len(r.LiveIn) == 0:
		c.Addf(at, "rule %.60q forbids nothing; give it allow, ban, mayImport, mayNotImport, liveIn or a pattern", r.Name)
	}
}

// scope checks "paths" that stand for every file when they are left out.
func (c *checker) scope(owner document.Position, paths glob.Set) {
	c.patterns(owner, "paths", paths)
	if paths != nil && len(paths) == 0 {
		c.Addf(owner.At("paths"), `"paths" is empty and matches nothing; leave it out to mean every file`)
	}
}
