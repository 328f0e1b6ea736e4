package toolchain

import (
	"regexp"
	"slices"
	"strings"
)

// A behaviour is what makes a command unfit for a gate. The values are in order of severity.
type behaviour int

const (
	// formats means that the command rewrites source files, and passes whatever their format was.
	formats behaviour = iota
	// fixes means that the command rewrites files, and can also fail.
	fixes
	neverEnds
)

// A misuse is a way to call a tool that makes the tool unfit for a gate. The lists in its fields are
// separated by spaces.
type misuse struct {
	behaviour behaviour
	programs  string
	// subcommands, if any, are the subcommands that have the behaviour. "-" stands for no subcommand.
	subcommands string
	// flags, if any, are the flags that cause the behaviour. A corrected command drops them.
	flags string
	// unless are the flags that prevent the behaviour.
	unless string
	// correction is a flag to add, or a subcommand to use instead. A misuse with no flags and no correction
	// cannot be corrected.
	correction string
}

// misuses are the known misuses, given that gates run with CI=1 and no terminal. Plain `vitest` and
// `react-scripts test` are not listed, since they then run only once.
var misuses = []misuse{
	{behaviour: formats, programs: "prettier", flags: "--write -w", correction: "--check"},
	{behaviour: formats, programs: "biome", subcommands: "format", flags: "--write --fix"},
	{behaviour: formats, programs: "gofmt gofumpt goimports shfmt", flags: "-w", correction: "-d"},
	{behaviour: formats, programs: "clang-format", flags: "-i", correction: "--dry-run"},
	{behaviour: formats, programs: "black isort rustfmt", unless: "--check --check-only -c --diff --version", correction: "--check"},
	{behaviour: formats, programs: "cargo deno ruff", subcommands: "fmt format", unless: "--check --diff", correction: "--check"},
	{behaviour: formats, programs: "terraform tofu", subcommands: "fmt", unless: "-check", correction: "-check"},
	{behaviour: formats, programs: "dprint", subcommands: "fmt", correction: "check"},
	{behaviour: formats, programs: "go golangci-lint", subcommands: "fmt", unless: "-n -d --diff"},

	{behaviour: fixes, programs: "eslint eslint_d tslint stylelint standard ts-standard xo markdownlint markdownlint-cli2 golangci-lint", flags: "--fix"},
	{behaviour: fixes, programs: "oxlint", flags: "--fix --fix-suggestions --fix-dangerously"},
	{behaviour: fixes, programs: "next ng expo deno", subcommands: "lint", flags: "--fix"},
	{behaviour: fixes, programs: "vue-cli-service", subcommands: "lint", unless: "--no-fix", correction: "--no-fix"},
	{behaviour: fixes, programs: "biome", subcommands: "check lint", flags: "--write --fix --apply --apply-unsafe --unsafe"},
	{behaviour: fixes, programs: "ruff", flags: "--fix", unless: "--diff --no-fix", correction: "--no-fix"},
	{behaviour: fixes, programs: "cargo", subcommands: "clippy", flags: "--fix --allow-dirty --allow-staged"},
	{behaviour: fixes, programs: "cargo", subcommands: "fix"},
	{behaviour: fixes, programs: "rubocop", flags: "-a -A --autocorrect --autocorrect-all"},
	{behaviour: fixes, programs: "jest react-scripts craco", flags: "-u --updateSnapshot --update-snapshot"},
	{behaviour: fixes, programs: "vitest ava playwright bun", flags: "-u --update --update-snapshots"},
	{behaviour: fixes, programs: "pytest", flags: "--snapshot-update"},

	{behaviour: neverEnds, programs: "jest react-scripts craco", flags: "--watch --watchAll", unless: "--watch=false --watchAll=false --no-watch --no-watchAll"},
	{behaviour: neverEnds, programs: "vitest", subcommands: "watch dev", unless: "--run", correction: "run"},
	{behaviour: neverEnds, programs: "vitest", flags: "--watch -w", unless: "run --run --watch=false --no-watch", correction: "--run"},
	{behaviour: neverEnds, programs: "tsc vue-tsc mocha ava rollup webpack vite babel swc tsup ng nest", flags: "--watch -w", unless: "--watch=false --no-watch false"},
	{behaviour: neverEnds, programs: "node bun deno svelte-check", flags: "--watch"},
	{behaviour: neverEnds, programs: "playwright", flags: "--ui"},
	{behaviour: neverEnds, programs: "pytest", flags: "--looponfail"},
	{behaviour: neverEnds, programs: "karma", subcommands: "start", flags: "--no-single-run", correction: "--single-run"},
	{behaviour: neverEnds, programs: "karma", subcommands: "start", unless: "--single-run --singleRun --single-run=true --singleRun=true", correction: "--single-run"},
	{behaviour: neverEnds, programs: "ng", subcommands: "test", unless: "--watch --watch=false --no-watch -c --configuration", correction: "--watch=false"},
	{behaviour: neverEnds, programs: "nodemon ts-node-dev webpack-dev-server ptw pytest-watch", unless: "--version --help"},
	{behaviour: neverEnds, programs: "next vite", subcommands: "- dev start serve preview", unless: "--version --help"},
	{behaviour: neverEnds, programs: "nuxt nuxi astro storybook ng webpack parcel react-scripts vue-cli-service", subcommands: "dev start serve preview watch"},
	{behaviour: neverEnds, programs: "cargo tsx turbo", subcommands: "watch"},
	{behaviour: neverEnds, programs: "cypress", subcommands: "open"},
}

// misuseOf returns the first misuse that matches a call.
func misuseOf(c call) (misuse, bool) {
	program, args := programName(c.words[0]), c.words[1:]
	if program == persistentTask {
		return misuse{behaviour: neverEnds}, true
	}
	if program == "node" || program == "bun" && first(args) != "test" {
		// The arguments after the script's name belong to the script, and not to the runtime.
		args = args[:len(args)-len(afterOwnArguments(args))]
	}
	for _, m := range misuses {
		if m.matches(program, args) && !m.disabledByConfig(program, args, c.in) {
			return m, true
		}
	}
	return misuse{}, false
}

func (m misuse) matches(program string, args []string) bool {
	subcommand := "-"
	if words := operands(args); len(words) > 0 {
		subcommand = words[0]
	}
	return isOneOf(program, m.programs) &&
		(m.subcommands == "" || isOneOf(subcommand, m.subcommands)) &&
		(m.flags == "" || slices.ContainsFunc(args, m.causedBy)) &&
		!hasAny(args, m.unless)
}

func (m misuse) causedBy(arg string) bool { return isOneOf(strings.TrimSuffix(arg, "=true"), m.flags) }

var karmaRunsOnce = regexp.MustCompile(`singleRun["']?\s*:\s*true`)

// disabledByConfig reports whether the program is karma, and karma's own settings make it run only once.
func (m misuse) disabledByConfig(program string, args []string, in folder) bool {
	if program != "karma" || m.flags != "" {
		return false
	}
	return slices.ContainsFunc(append(operands(args), "karma.conf.js", "karma.conf.cjs", "karma.conf.ts"),
		func(file string) bool { return karmaRunsOnce.Match(in.read(file)) })
}

func (m misuse) correctable() bool { return m.flags != "" || m.correction != "" }

// corrected returns a command's words with the misuse removed. The words may be shell code, and are not
// quoted again.
func (m misuse) corrected(words []string) []string {
	words = slices.DeleteFunc(slices.Clone(words), m.causedBy)
	switch i := slices.IndexFunc(words, func(word string) bool { return isOneOf(word, m.subcommands) }); {
	case m.correction == "":
	case !isFlag(m.correction) && i >= 0:
		words[i] = m.correction
	case m.behaviour == formats && m.subcommands == "":
		words = slices.Insert(words, 1, m.correction)
	default:
		words = append(words, m.correction)
	}
	return words
}
