package workspace

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/glob"
)

// This file decides which ignored files an agent wrote as part of its task ("work"), and which files a tool
// left. A false positive costs the agent one turn, and a false negative loses a file.

const (
	sampleSize = 1024
	// An agent does not write larger files than this, or more files than this in one ignored folder.
	maxWorkFileSize = 1 << 20
	maxWorkFiles    = 50
)

var (
	// toolFolders hold installed packages or caches, at any depth.
	toolFolders = wordSet(`__pycache__ .pytest_cache .tox .nox .hypothesis .cache .next .nuxt .svelte-kit .yarn .pnpm-store
		.terraform .dart_tool site-packages bower_components`)
	// outputFolders hold a tool's output when they are at the top of a package.
	outputFolders = wordSet(`build _build dist out output target bin obj public site _site gen generated`)
	// scratchFolders never hold work when they are at the top of a package.
	scratchFolders = wordSet(`tmp temp log logs cache coverage htmlcov reports test-results playwright-report vendor deps Pods env scratch`)
	manifests      = wordSet(`package.json Cargo.toml go.mod pyproject.toml setup.py pom.xml build.gradle build.gradle.kts
		CMakeLists.txt Makefile Gemfile composer.json mix.exs conf.py`)

	// authored are the extensions of files that people write, and that compilers and test runners rarely
	// write.
	authored = wordSet(`.md .mdx .rst .adoc .go .py .rs .ts .tsx .jsx .vue .svelte .java .kt .scala .swift .c .h .cc .cpp .hpp .cs
		.rb .php .ex .exs .erl .hs .lua .dart .zig .sh .bash .ps1 .sql .proto .graphql .tf .scss .less .yaml .yml .toml .example .sample`)
	// ambiguous are the extensions of files that both people and tools write.
	ambiguous = wordSet(`.js .mjs .cjs .css .html .json .xml .txt .csv .svg .ini .cfg .conf .properties .snap .golden`)
	// images are the extensions of binary files that are no evidence of a tool's output.
	images = wordSet(`.png .jpg .jpeg .gif .webp .ico`)

	generatedName   = regexp.MustCompile(`\.(log|map|lock|pid|tsbuildinfo|buildinfo|d\.[cm]?ts|min\.(js|css))$|[-.]lock\.(json|yaml)$|(^|/)(CACHEDIR\.TAG|CMakeCache\.txt|pyvenv\.cfg|PKG-INFO|(coverage|junit)[^/]*\.(xml|json|txt|html))$`)
	generatedHeader = regexp.MustCompile(`(?i)@generated|do not edit|auto-?generated|automatically generated|(code|file|file (is|was)) generated|name="generator"`)
	secretName      = regexp.MustCompile(`(?i)^\.env|\.env$|^\.(npmrc|netrc|pypirc|pgpass|dev\.vars)$|^id_(rsa|dsa|ecdsa|ed25519)|\.(pem|key|p12|pfx|jks|keystore|tfvars|tfstate)$|` +
		`(^|[._-])(secrets?|credentials?|local)([._-].*)?\.(json|ya?ml|toml|ini|txt|properties)$`)
	templateName = regexp.MustCompile(`\.(example|sample|template)$`)
)

// mayHoldSecrets reports whether a file has a name that people give to files of passwords and keys.
func mayHoldSecrets(name string) bool {
	return secretName.MatchString(path.Base(name)) && !templateName.MatchString(name)
}

// sample is a file's size and first bytes.
type sample struct {
	size int64
	head string
}

// project is what ignored files are compared with: the files that will land, and the paths that the task
// writes.
type project struct {
	// folders has an entry for each folder with a file somewhere beneath it. The entry lists the files
	// directly in that folder.
	folders map[string][]string
	// byStem has the files' paths, by file name without the extension.
	byStem map[string][]string
	writes glob.Set
	sample func(path string) sample
}

func newProject(files []string, writes glob.Set, sample func(string) sample) project {
	p := project{map[string][]string{".": nil}, map[string][]string{}, writes, sample}
	for _, name := range files {
		dir := path.Dir(name)
		p.folders[dir], p.byStem[stem(name)] = append(p.folders[dir], path.Base(name)), append(p.byStem[stem(name)], name)
		for dir = path.Dir(dir); !p.hasFolder(dir); dir = path.Dir(dir) {
			p.folders[dir] = nil
		}
	}
	return p
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

func (p project) hasFolder(dir string) bool {
	_, ok := p.folders[dir]
	return ok
}

// workAmong returns the ignored files that look like the agent's own work, sorted. The files of a wholly
// ignored folder are classified together.
func workAmong(ignored []string, p project) []string {
	groups := map[string][]string{}
	for _, name := range ignored {
		top := name
		for !p.hasFolder(path.Dir(top)) {
			top = path.Dir(top)
		}
		groups[top] = append(groups[top], name)
	}
	var work []string
	for _, top := range slices.Sorted(maps.Keys(groups)) {
		work = append(work, p.workIn(top, groups[top])...)
	}
	if len(work) > 4*maxWorkFiles { // So many files mean that a generator wrote one beside each source file.
		work = slices.DeleteFunc(work, func(name string) bool { return !p.namedInWrites(name) })
	}
	slices.Sort(work)
	return work
}

// workIn returns the work among the files of top, which is a wholly ignored folder or a single file.
func (p project) workIn(top string, files []string) []string {
	byHand := len(files) <= maxWorkFiles && !slices.ContainsFunc(files, p.generated) &&
		slices.ContainsFunc(files, func(name string) bool { return p.handwritten(top, name) })
	return slices.DeleteFunc(files, func(name string) bool {
		return !p.namedInWrites(name) && (!byHand || mayHoldSecrets(name))
	})
}

// namedInWrites reports whether the task's writes name exactly this file, and the file is not too large.
func (p project) namedInWrites(name string) bool {
	return slices.Contains(p.writes, glob.Literal(name)) && p.sample(name).size <= 16*maxWorkFileSize
}

// generated reports whether a tool made a file. The evidence is the file's name, size or content, or that it
// is a copy or the compiled form of a file that will land.
func (p project) generated(name string) bool {
	if generatedName.MatchString(name) {
		return true
	}
	s, ext := p.sample(name), path.Ext(name)
	if s.size > maxWorkFileSize || !images[ext] && strings.Contains(s.head, "\x00") || generatedHeader.MatchString(s.head) {
		return true
	}
	return slices.ContainsFunc(p.byStem[stem(name)], func(source string) bool {
		if path.Ext(source) == ext {
			return s.size > 0 && p.sample(source) == s
		}
		return slices.Contains(compiledFrom[ext], path.Ext(source))
	})
}

// compiledFrom maps the extension of a compiled file to the extensions that its source may have.
var compiledFrom = map[string][]string{
	".js":   {".ts", ".tsx", ".jsx", ".vue", ".svelte"},
	".mjs":  {".mts", ".ts"},
	".cjs":  {".cts", ".ts"},
	".css":  {".scss", ".sass", ".less"},
	".html": {".md", ".rst", ".adoc"},
	".c":    {".pyx", ".y", ".l"},
}

// handwritten reports whether a file's type and location suggest that the agent wrote it.
func (p project) handwritten(top, name string) bool {
	ext, base, beside := path.Ext(name), path.Base(top), p.folders[path.Dir(top)]
	topOfPackage := path.Dir(top) == "." || slices.ContainsFunc(beside, func(file string) bool { return manifests[file] })
	switch {
	case mayHoldSecrets(name):
		return false
	case p.writes.Match(name) && slices.ContainsFunc(p.writes, func(pattern string) bool { return hasPathPrefix(pattern, top) }):
		return true // The task's writes name this folder.
	case strings.HasPrefix(base, ".") && !templateName.MatchString(base), topOfPackage && scratchFolders[base]:
		return false
	case authored[ext]:
		return true
	case topOfPackage && (outputFolders[base] || top == name):
		return false
	}
	return ambiguous[ext] && (p.writes.Match(name) || slices.ContainsFunc(beside, func(file string) bool { return path.Ext(file) == ext }))
}
