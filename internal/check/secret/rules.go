package secret

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// ruleFile is the content of a gitleaks.toml. The loader of gitleaks is not used, because it compiles every
// rule in advance, keeps global state, and panics or exits on a bad file.
type ruleFile struct {
	Extend struct{ DisabledRules []string }
	Rules  []*rule
	exceptions
}

type rule struct {
	ID, Regex, Path string
	SecretGroup     int
	Entropy         float64
	Keywords        []string
	// Required and SkipReport mark composite rules, which are not supported and are skipped.
	Required   []struct{}
	SkipReport bool
	exceptions

	// local is set if every match begins on the line of a keyword and ends near it. Only those lines are then
	// searched.
	local    bool
	compiled func() (gitleaks.Rule, error)
}

type exceptions struct {
	Allowlist  *allowlist
	Allowlists []allowlist
}

type allowlist struct {
	Condition, RegexTarget                          string
	Commits, Paths, Regexes, StopWords, TargetRules []string
}

func (e exceptions) all() []allowlist {
	if e.Allowlist != nil {
		return append(slices.Clip(e.Allowlists), *e.Allowlist)
	}
	return e.Allowlists
}

// byPathAlone reports whether the list exempts whole files.
func (a allowlist) byPathAlone() bool { return len(a.Paths) > 0 && !a.needsAll() }

func (a allowlist) needsAll() bool {
	return strings.EqualFold(a.Condition, "and") || a.Condition == "&&"
}

// goChecksum matches the end of a line of go.sum. That looks like a key if the module's name contains "auth"
// or "api".
const goChecksum = ` h1:[\w+/]{43}=\s*$`

// urlCredential finds a long and random password in an address, such as that of a private registry in a lockfile.
var urlCredential = &rule{
	ID: "url-credential", Regex: `://[^/\s:@"']*:([\w.~+=-]{20,})@`, Entropy: 3.5, Keywords: []string{"://"}, local: true,
	exceptions: exceptions{Allowlists: []allowlist{{Regexes: []string{`^\D+\d*$`}}}},
}

// anyNamePrefix begins the regex of the rules of the form NAME = VALUE. Those rules, and the rules whose
// keywords are so short that any text has them, take nearly all the time. So both kinds are made local.
const anyNamePrefix = `[\w.-]{0,50}?`

var builtinRules = sync.OnceValue(func() ruleFile {
	var rules ruleFile
	if _, err := toml.Decode(gitleaks.DefaultConfig, &rules); err != nil {
		panic(err) // The text is embedded in the binary.
	}
	// gitleaks skips lockfiles, vendored code, images and more. Here only the user exempts a path.
	rules.Allowlist.Paths = nil
	rules.Allowlists = append(rules.Allowlists, allowlist{RegexTarget: "match", Regexes: []string{goChecksum}})
	for _, r := range rules.Rules {
		r.Allowlists = slices.DeleteFunc(r.Allowlists, allowlist.byPathAlone)
		r.local = strings.Contains(r.Regex, anyNamePrefix) || slices.ContainsFunc(r.Keywords, func(k string) bool { return len(k) <= 2 })
	}
	rules.Rules = append(rules.Rules, urlCredential)
	return rules
})

// mergeRules returns the built-in rules plus a repository's own. A repository's rule with a built-in rule's
// id replaces that rule if it has a regex, and otherwise adds exceptions to it.
func mergeRules(builtin []*rule, own ruleFile) []*rule {
	rules := slices.Clone(builtin)
	for _, r := range own.Rules {
		i := slices.IndexFunc(rules, func(b *rule) bool { return b.ID == r.ID })
		switch {
		case len(r.Required) > 0 || r.SkipReport:
		case i < 0:
			rules = append(rules, r)
		case r.Regex != "":
			rules[i] = r
		default:
			merged := *rules[i]
			merged.Allowlists = slices.Concat(merged.Allowlists, r.all())
			merged.Entropy = max(merged.Entropy, r.Entropy)
			rules[i] = &merged
		}
	}
	return slices.DeleteFunc(rules, func(r *rule) bool { return slices.Contains(own.Extend.DisabledRules, r.ID) })
}

// compile returns the rule in gitleaks' form, with all allowlists that apply to it. It leaves out the
// keywords, since the scanner looks for those itself.
func (r *rule) compile(shared func() ([]*gitleaks.Allowlist, error), lists []allowlist) (gitleaks.Rule, error) {
	var c compiler
	compiled := gitleaks.Rule{
		RuleID: r.ID, Regex: c.pattern(r.Regex), Path: c.pattern(r.Path), SecretGroup: r.SecretGroup, Entropy: r.Entropy,
		Allowlists: c.allowlists(r.all()),
	}
	targeted := slices.DeleteFunc(slices.Clone(lists), func(a allowlist) bool { return !slices.Contains(a.TargetRules, r.ID) })
	compiled.Allowlists = append(compiled.Allowlists, c.allowlists(targeted)...)
	if c.err != nil {
		return compiled, fmt.Errorf("rule %q: %w", r.ID, c.err)
	}
	everywhere, err := shared()
	compiled.Allowlists = append(compiled.Allowlists, everywhere...)
	return compiled, err
}

// A compiler compiles many patterns, and keeps the first error.
type compiler struct{ err error }

func (c *compiler) pattern(source string) *regexp.Regexp {
	if source == "" || c.err != nil {
		return nil
	}
	var compiled *regexp.Regexp
	compiled, c.err = regexp.Compile(source)
	return compiled
}

func (c *compiler) patterns(sources []string) (all []*regexp.Regexp) {
	for _, source := range sources {
		if compiled := c.pattern(source); compiled != nil {
			all = append(all, compiled)
		}
	}
	return all
}

func (c *compiler) allowlists(lists []allowlist) (all []*gitleaks.Allowlist) {
	for _, a := range lists {
		compiled := &gitleaks.Allowlist{
			Commits: a.Commits, Paths: c.patterns(a.Paths), RegexTarget: a.RegexTarget, Regexes: c.patterns(a.Regexes),
		}
		for _, word := range a.StopWords {
			compiled.StopWords = append(compiled.StopWords, strings.ToLower(word))
		}
		if a.needsAll() {
			compiled.MatchCondition = gitleaks.AllowlistMatchAnd
		}
		all = append(all, compiled)
	}
	return all
}
