package workspace

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// usualInputs are the names, in any folder, of the files that say what to install.
var usualInputs = wordSet(`
	package.json package-lock.json npm-shrinkwrap.json .npmrc .nvmrc .node-version
	pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.cjs yarn.lock .yarnrc .yarnrc.yml
	bun.lock bun.lockb bunfig.toml deno.json deno.jsonc deno.lock schema.prisma
	go.mod go.sum go.work go.work.sum Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml
	pyproject.toml uv.lock uv.toml poetry.lock pdm.lock Pipfile Pipfile.lock setup.py setup.cfg
	constraints.txt environment.yml .python-version Gemfile Gemfile.lock .ruby-version
	composer.json composer.lock mix.exs mix.lock pubspec.yaml pubspec.lock Package.swift Package.resolved
	pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts gradle.lockfile libs.versions.toml
	packages.lock.json Directory.Packages.props Makefile GNUmakefile justfile Taskfile.yml
	.tool-versions mise.toml .gitmodules`)

func isUsualInput(name string) bool {
	switch path.Ext(name) {
	case ".patch", ".gemspec", ".csproj":
		return true
	case ".txt", ".in":
		if strings.Contains(name, "requirements") {
			return true
		}
	}
	return usualInputs[path.Base(name)]
}

// inputs returns the path, mode and blob id of each file that a step is expected to read.
func (l layout) inputs(step Step) []string {
	words := strings.FieldsFunc(step.Run, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;&|<>()="'`, r) })
	var inputs []string
	for name, e := range l.entries() {
		var read bool
		if step.Inputs != nil {
			read = step.Inputs.Match(name)
		} else {
			read = e.Submodule || isUsualInput(name) || strings.Contains(step.Run, name) ||
				slices.ContainsFunc(words, func(word string) bool { return mayName(word, name) })
		}
		if read {
			inputs = append(inputs, name, e.Mode, e.ID)
		}
	}
	return inputs
}

// mayName reports whether a word of a command may name a file. The command may have changed directory, so
// only base names are compared.
func mayName(word, file string) bool {
	word, file = word[strings.LastIndexByte(word, '/')+1:], path.Base(file)
	if !strings.Contains(word, "*") {
		return word == file
	}
	matched, _ := path.Match(word, file)
	return matched
}

// wordSet returns the set of the words that spaces separate.
func wordSet(words string) map[string]bool {
	s := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}
