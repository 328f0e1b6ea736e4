package toolchain

import (
	"regexp"
	"slices"
	"strings"
)

// A habit is a behaviour that makes a command unfit for a gate.
type habit int

const (
	// formats means that it rewrites source files, and passes whatever their format was.
	formats habit = iota
	// fixes means that it rewrites files, and also has a verdict of its own.
	fixes
	neverEnds
)

// A misuse is a way to call a tool that gives it a habit. Its lists are separated by spaces.
type misuse struct {
	habit    habit
	programs string
	// subcommands, if any, are those that have the habit. "-" stands for no subcommand.
	subcommands string
	// flags, if any, are those that cause the habit. The cure drops them.
	flags string
	// unless are the flags that prevent the habit.
	unless string
	// cure is a flag to add or a subcommand to use instead. Without flags or a cure, the habit has no remedy.
	cure string
}

// misuses assumes what gates get: CI=1 and no terminal. So plain `vitest` and
// `react-scripts test` are not here, since they then run once.
var misuses = []misuse{
	{habit: formats, programs: "prettier", flags: "--write -w", cure: "--check"},
	{habit: formats, programs: "biome", subcommands: "format", flags: "--write --fix"},
	{habit: formats, programs: "gofmt gofumpt goimports shfmt", flags: "-w", cure: "-d"},
	{habit: formats, programs: "clang-format", flags: "-i", cure: "--dry-run"},
	{habit: formats, programs: "black isort rustfmt", unless: "--check --check-only -c --diff --version", cure: "--check"},
	{habit: formats, programs: "cargo deno ruff", subcommands: "fmt format", unless: "--check --diff", cure: "--check"},
	{habit: formats, programs: "terraform tofu", subcommands: "fmt", unless: "-check", cure: "-check"},
	{habit: formats, programs: "dprint", subcommands: "fmt", cure: "check"},
	{habit: formats, programs: "go golangci-lint", subcommands: "fmt", unless: "-n -d --diff"},

	{habit: fixes, programs: "eslint eslint_d tslint stylelint standard ts-standard xo markdownlint markdownlint-cli2 golangci-lint", flags: "--fix"},
	{habit: fixes, programs: "oxlint", flags: "--fix --fix-suggestions --fix-dangerously"},
	{habit: fixes, programs: "next ng expo deno", subcommands: "lint", flags: "--fix"},
	{habit: fixes, programs: "vue-cli-service", subcommands: "lint", unless: "--no-fix", cure: "--no-fix"},
	{habit: fixes, programs: "biome", subcommands: "check lint", flags: "--write --fix --apply --apply-unsafe --unsafe"},
	{habit: fixes, programs: "ruff", flags: "--fix", unless: "--diff --no-fix", cure: "--no-fix"},
	{habit: fixes, programs: "cargo", subcommands: "clippy", flags: "--fix --allow-dirty --allow-staged"},
	{habit: fixes, programs: "cargo", subcommands: "fix"},
	{habit: fixes, programs: "rubocop", flags: "-a -A --autocorrect --autocorrect-all"},
	{habit: fixes, programs: "jest react-scripts craco", flags: "-u --updateSnapshot --update-snapshot"},
	{habit: fixes, programs: "vitest ava playwright bun", flags: "-u --update --update-snapshots"},
	{habit: fixes, programs: "pytest", flags: "--snapshot-update"},

	{habit: neverEnds, programs: "jest react-scripts craco", flags: "--watch --watchAll", unless: "--watch=false --watchAll=false --no-watch --no-watchAll"},
	{habit: neverEnds, programs: "vitest", subcommands: "watch dev", unless: "--run", cure: "run"},
	{habit: neverEnds, programs: "vitest", flags: "--watch -w", unless: "run --run --watch=false --no-watch", cure: "--run"},
	{habit: neverEnds, programs: "tsc vue-tsc mocha ava rollup webpack vite babel swc tsup ng nest", flags: "--watch -w", unless: "--watch=false --no-watch false"},
	{habit: neverEnds, programs: "node bun deno svelte-check", flags: "--watch"},
	{habit: neverEnds, programs: "playwright", flags: "--ui"},
	{habit: neverEnds, programs: "pytest", flags: "--looponfail"},
	{habit: neverEnds, programs: "karma", subcommands: "start", flags: "--no-single-run", cure: "--single-run"},
	{habit: neverEnds, programs: "karma", subcommands: "start", unless: "--single-run --singleRun --single-run=true --singleRun=true", cure: "--single-run"},
	{habit: neverEnds, programs: "ng", subcommands: "test", unless: "--watch --watch=false --no-watch -c --configuration", cure: "--watch=false"},
	{habit: neverEnds, programs: "nodemon ts-node-dev webpack-dev-server ptw pytest-watch", unless: "--version --help"},
	{habit: neverEnds, programs: "next vite", subcommands: "- dev start serve preview", unless: "--version --help"},
	{habit: neverEnds, programs: "nuxt nuxi astro storybook ng webpack parcel react-scripts vue-cli-service", subcommands: "dev start serve preview watch"},
	{habit: neverEnds, programs: "cargo tsx turbo", subcommands: "watch"},
	{habit: neverEnds, programs: "cypress", subcommands: "open"},
}

// misuseOf returns the first misuse that a call makes.
func misuseOf(c call) (misuse, bool) {
	program, args := programName(c.words[0]), c.words[1:]
	if program == persistentTask {
		return misuse{habit: neverEnds}, true
	}
	if program == "node" || program == "bun" && first(args) != "test" {
		// What follows the script's name is the script's own business.
		args = args[:len(args)-len(afterOwnArguments(args))]
	}
	for _, m := range misuses {
		if m.matches(program, args) && !m.configuredAway(program, args, c.in) {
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

// configuredAway reports whether karma's own settings make it run once.
func (m misuse) configuredAway(program string, args []string, in folder) bool {
	if program != "karma" || m.flags != "" {
		return false
	}
	return slices.ContainsFunc(append(operands(args), "karma.conf.js", "karma.conf.cjs", "karma.conf.ts"),
		func(file string) bool { return karmaRunsOnce.Match(in.read(file)) })
}

func (m misuse) curable() bool { return m.flags != "" || m.cure != "" }

// cured returns a command's words without the habit. They may be shell code, which is kept as it is.
func (m misuse) cured(words []string) []string {
	words = slices.DeleteFunc(slices.Clone(words), m.causedBy)
	switch i := slices.IndexFunc(words, func(word string) bool { return isOneOf(word, m.subcommands) }); {
	case m.cure == "":
	case !isFlag(m.cure) && i >= 0:
		words[i] = m.cure
	case m.habit == formats && m.subcommands == "":
		words = slices.Insert(words, 1, m.cure)
	default:
		words = append(words, m.cure)
	}
	return words
}
