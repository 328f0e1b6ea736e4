package union

import (
	"path"
	"slices"
	"strings"
)

// language describes the imports of a programming language, by regular expressions.
type language struct {
	extensions string
	// comment matches one comment, with the end of its line if that ends the comment.
	comment string
	// preamble matches what else may stand before or among the imports, such as the name of the package.
	preamble string
	// statement matches one import statement, which may have several lines.
	statement string
	// opening matches the first line of a statement that lists its members on separate lines. member matches such a line.
	opening, member string
	// name finds the names that a statement or member defines. The group that matches holds the name.
	name string
	// order finds the text by which the language's usual tools sort a statement. Its groups hold that text.
	order string
}

const (
	slashComment = `//[^\n]*\n|/\*(?:[^*]|\*+[^*/])*\*+/`
	shebang      = `#![^\n]*\n`
	quoted       = `(?:"[^"\n]*"|'[^'\n]*')`
	// listedNames is a line such as "a, b as c,". Without its last comma, no other line could follow it.
	listedNames = `(?:[\w$:*]+(?: +[\w$]+)*, *)+`
	// lastWord finds the last word of each item in a list.
	lastWord = `(\w+)\s*(?:[,;})]|$)`
	goMember = `(?:[\w.]+ +)?"[^"\n]+"`
)

var languages = []language{
	{
		extensions: ".go", comment: slashComment, preamble: `package \w+`,
		statement: `import +` + goMember + `|import *\((?:\s|` + slashComment + `|` + goMember + `)*\)`,
		opening:   `import *\(`, member: goMember,
		name:  `import\b|[_.] +"[^"]*"|(\w+) +"[^"]*"|"(?:[^"]*?/)??([^"/]+)(?:/v\d+)?"`,
		order: `"(.*?)"`,
	},
	{
		extensions: ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte", comment: slashComment,
		preamble: shebang + `|["']use [\w ]+["'];?|<script[^>]*>`,
		statement: `(?:import *` + quoted + `|(?:import|export)\b[\w$*, ]*(?:\{[^{}]*\})? *from *` + quoted +
			`|const +(?:[\w$]+|\{[^{}]*\}) *= *require\(` + quoted + `\));?`,
		opening: `(?:import[\w$, ]*|export(?: type)? *)\{`, member: listedNames,
		name:  quoted + `|([\w$]+)\s*(?:[,}=]|\sfrom\b)`,
		order: `["'](.*?)["']`,
	},
	{
		extensions: ".py .pyi", comment: `#[^\n]*\n`,
		preamble:  `r?"""(?:"{0,2}[^"])*"""|r?'''(?:'{0,2}[^'])*'''`,
		statement: `import +\w[\w., ]*|from +[\w.]+ +import +(?:[\w*][\w, ]*|\([^()]*\))`,
		opening:   `from +[\w.]+ +import +\(`, member: listedNames,
		name:  `([\w.]+)\s*(?:[,)]|$)`,
		order: `^from +__future__|^import( .*)|^(from .*)`, // The three kinds sort in this order.
	},
	{
		extensions: ".rs", comment: slashComment, preamble: `#!?\[[^\n]*\]`,
		statement: `(?:pub(?:\(\w+\))? +)?(?:use +[\w\s:{},*]+|mod +\w+|extern crate +[\w ]+);`,
		opening:   `(?:pub(?:\(\w+\))? +)?use +[\w:]*\{`, member: listedNames,
		name:  `\bself\b|\b_\b|` + lastWord,
		order: `(?:use|mod|crate) +([^;]*)`,
	},
	{
		extensions: ".java .kt .kts .scala .groovy .swift", comment: slashComment, preamble: `package +[\w.]+;?|@file:[^\n]*\n`,
		statement: `import +(?:static +)?[\w.]+(?:\*|\{[^{}\n]*\}| +as +\w+)?;?`,
		name:      `\b_\b|` + lastWord,
		order:     `import +([^;]*)`,
	},
	{
		extensions: ".cs", comment: slashComment, preamble: `namespace +[\w.]+;|#nullable[^\n]*\n`,
		statement: `(?:global +)?using +(?:static +|\w+ *= *)?[\w.]+;`,
		name:      `(\w+) *=`,
		order:     `using +([^;]*)`,
	},
	{
		extensions: ".php", comment: slashComment, preamble: `<\?php|declare\([^()]*\);|namespace +[\w\\]+;`,
		statement: `use +[\w\\ ]+;`,
		name:      lastWord,
		order:     `use +([^;]*)`,
	},
	{
		extensions: ".c .h .cc .cpp .cxx .hh .hpp", comment: slashComment, preamble: `#(?:pragma|ifndef|define) [^\n\\]*\n`,
		statement: `#include *(?:"[^"\n]+"|<[^>\n]+>)`,
		name:      `^$`,
		order:     `["<](.*)[">]`,
	},
}

func languageOf(file string) (language, bool) {
	i := slices.IndexFunc(languages, func(l language) bool { return slices.Contains(strings.Fields(l.extensions), path.Ext(file)) })
	if i < 0 {
		return language{}, false
	}
	return languages[i], true
}
