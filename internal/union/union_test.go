package union_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/union"
)

// keepBoth merges two insertions at the place that around marks with "@@".
func keepBoth(path, around, landed, yours string) (string, bool) {
	before, after, _ := strings.Cut(around, "@@")
	file := union.File{Path: path, Shared: strings.HasPrefix(path, "shared"), Created: around == "@@", Versions: union.Versions{
		Base: before + after, Landed: before + landed + after, Yours: before + yours + after,
	}}
	return file.KeepBoth([]union.Hunk{{Clean: before, Conflict: union.Versions{Landed: landed, Yours: yours}}, {Clean: after}})
}

func TestKeepBoth(t *testing.T) {
	const refused = ""
	for _, c := range []struct{ path, around, landed, yours, want string }{
		{"CHANGELOG.md", "## New\n@@- old\n", "- b\n", "- a\n- b\n", "- b\n- a\n"},
		{
			"CHANGELOG.md", "@@## 1\n", "## Unreleased\n\n### Added\n\n- a\n\n### Fixed\n\n- f\n\n", "## Unreleased\n\n### Added\n\n- b\n\n",
			"## Unreleased\n\n### Added\n\n- a\n- b\n\n### Fixed\n\n- f\n\n",
		},
		{"CHANGELOG.md", "@@", "# Log\n\nIntro.\n\n## Added\n\n- a\n", "# Log\n\nIntro.\n\n## Fixed\n\n- b\n", "# Log\n\nIntro.\n\n## Added\n\n- a\n\n## Fixed\n\n- b\n"},
		{"CHANGELOG.md", "# Log\n@@", "\n## Added\n\n- a\n", "\n## Added\n\n- b\n", "\n## Added\n\n- a\n- b\n"},
		{"CHANGELOG.md", "## Unreleased\n\n@@## 1\n", "- a\n\n", "- b\n\n", "- a\n- b\n\n"},
		{"CHANGELOG.md", "## Unreleased\n@@\n## 1\n", "\n- a\n", "\n- b\n", "\n- a\n- b\n"},
		{"CHANGELOG.md", "## Unreleased\n\n@@- old\n", "## 2\n\n", "- b\n", "- b\n\n## 2\n\n"},
		{"CHANGELOG.md", "@@## 1\n", "## 2\n- a\n\n", "## Unreleased\n- b\n\n", "## Unreleased\n- b\n\n## 2\n- a\n\n"},
		{"CHANGELOG.md", "@@- old\n", "## 2\n", "## 3\n", refused},
		{"CHANGELOG.md", "- old\n@@", "- a\n", "  more about old\n", refused},
		{"CHANGELOG.md", "@@- old\n", "- a\n  - x\n", "- b\n  - x\n", "- a\n  - x\n- b\n  - x\n"},
		{"CHANGELOG.md", "@@## 1\n", "- a\n```\n# x\n- y\n```\n", "- b\n```\n# x\n- y\n```\n", "- a\n```\n# x\n- y\n```\n- b\n```\n# x\n- y\n```\n"},
		{"a/CHANGES.rst", "@@V1\n---\n", "V2\n---\n\n- a\n\n", "V2\n---\n\n- b\n\n", "V2\n---\n\n- a\n- b\n\n"},
		{"NEWS", "Old.\n@@", "\nOne.\n", "\nTwo.\n", "\nOne.\n\nTwo.\n"},
		{"history.go", "package p\n@@", "var a int\n", "var b int\n", refused},

		{"a.go", "package p\n\nimport (\n@@\t\"sort\"\n)\n", "\t\"fmt\"\n\t\"os\"\n", "\t\"fmt\"\n\t// Why.\n\tz \"io\"\n", "\t\"fmt\"\n\t// Why.\n\tz \"io\"\n\t\"os\"\n"},
		{"a.go", "package p\n\nimport (\n\t\"io\"\n@@)\n", "\n\t\"x.org/b\"\n", "\t\"os\"\n\n\t\"x.org/a\"\n", "\t\"os\"\n\n\t\"x.org/a\"\n\t\"x.org/b\"\n"},
		{"a.go", "package p\n\n@@var v int\n", "import (\n\t\"fmt\"\n\t\"os\"\n)\n\n", "import (\n\t\"fmt\"\n\t\"io\"\n)\n\n", "import (\n\t\"fmt\"\n\t\"io\"\n\t\"os\"\n)\n\n"},
		{"a.go", "package p\n\nimport (\n@@)\n", "\t\"math/rand/v2\"\n", "\t\"crypto/rand\"\n", refused},
		{"a.go", "package p\n\nvar s = `\nimport (\n@@)`\n", "\t\"a\"\n", "\t\"b\"\n", refused},
		{"a.ts", "'use client';\n@@f();\n", "import { z } from './z';\n", "import type A from './a';\nimport './b.css';\n", "import type A from './a';\nimport './b.css';\nimport { z } from './z';\n"},
		{"a.ts", "import {\n  a,\n@@} from 'x';\n", "  c,\n", "  b as d,\n  c,\n", "  b as d,\n  c,\n"},
		{"a.ts", "import {\n@@  z,\n} from 'z';\n", "  b,\n} from 'b';\nimport {\n", "  a,\n} from 'a';\nimport {\n", "  a,\n} from 'a';\nimport {\n  b,\n} from 'b';\nimport {\n"},
		{"index.js", "export * from './a';\n@@", "export * from './c';\n", "export { b } from './b';\n", "export { b } from './b';\nexport * from './c';\n"},
		{"a.ts", "@@f();\n", "import { a, b } from 'x';\n", "import { a, c } from 'x';\n", refused},
		{"a.ts", "/* a */ f(); /* b */\n@@", "import a from 'a';\n", "import b from 'b';\n", refused},
		{"a.ts", "import a from 'a';\nconst list = {\n@@};\n", "  b,\n", "  c,\n", refused},
		{"a.py", "\"\"\"Doc.\"\"\"\n@@x = 1\n", "from a import b\n", "import os  # why\n", "import os  # why\nfrom a import b\n"},
		{"a.py", "@@x = 1\n", "import a\n", "from __future__ import annotations\n", "from __future__ import annotations\nimport a\n"},
		{"a.py", "from a import (\n@@)\n", "    c,\n", "    b,\n", "    b,\n    c,\n"},
		{"a.py", "\"\"\"Doc.\n@@\"\"\"\n", "import a\n", "import b\n", refused},
		{"a.py", "import a\n@@", "import b\n", "import c\nc.start()\n", refused},
		{"shared.py", "import a\n@@", "from b import parse\n", "from c import parse\n", refused},
		{"a.rs", "use a::A;\n@@", "use c::C;\n", "pub use b::{self, B};\n", "pub use b::{self, B};\nuse c::C;\n"},
		{"a.rs", "#[cfg(test)]\n@@use z::Z;\n", "use a::A;\n#[cfg(test)]\n", "use b::B;\n#[cfg(test)]\n", refused},
		{"A.java", "package p;\n\n@@class A {}\n", "import b.B;\r\n\r\n", "import a.*;\r\n\r\n", "import a.*;\r\nimport b.B;\r\n\r\n"},
		{"A.kt", "package p\n@@", "import a.List\n", "import b.List\n", refused},
		{"A.cs", "using A;\n@@", "using C;\n", "using B;\n", "using B;\nusing C;\n"},
		{"a.php", "<?php\n@@", "use B\\B;\n", "use A\\A;\n", "use A\\A;\nuse B\\B;\n"},
		{"a.h", "#pragma once\n@@", "#include <b.h>\n", "#include <a.h>\n", "#include <a.h>\n#include <b.h>\n"},

		{"shared.ts", "f();\n@@", "on({\n  b,\n});\n", "on({\n  a,\n});\n", "on({\n  b,\n});\non({\n  a,\n});\n"},
		{"shared.go", "package p\n\nvar m = T{\n@@}\n", "\tA: 1,\n", "\tLong: 2,\n", "\tA:    1,\n\tLong: 2,\n"},
		{"shared.txt", "x\n@@", "a\nb\n", "b\n", refused},
		{"shared.txt", "@@", "a\n", "b\n", refused},
		{"shared.json", "[\n@@]\n", "1\n", "2\n", refused},
		{"other.txt", "x\n@@", "a\n", "b\n", refused},
	} {
		got, ok := keepBoth(c.path, c.around, c.landed, c.yours)
		if want := strings.Replace(c.around, "@@", c.want, 1); ok != (c.want != refused) || ok && got != want {
			t.Errorf("%s, %q and %q in %q:\n got %q, %v\nwant %q", c.path, c.landed, c.yours, c.around, got, ok, c.want)
		}
	}
}

func TestIsChangelog(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "CHANGELOG CHANGELOG.md a/b/changelog.md ChangeLog CHANGELOG-2.x.md CHANGES.rst History.md NEWS NEWS-1.2 RELEASE_NOTES.txt release-notes.md",
		false: "history.go History.java NEWS.py CHANGELOG.sh changelog_test.go bin/changelog docs/history.md NEWSLETTER.md CHANGELOG/a.c Changeset.md",
	} {
		for name := range strings.FieldsSeq(names) {
			if union.IsChangelog(name) != want {
				t.Errorf("IsChangelog(%q) is %v", name, !want)
			}
		}
	}
}

// Each entry names the headings that it stands under, so a misplaced entry shows.
func TestChangelogEntriesStayUnderTheirHeadings(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		block := func(side string) (text string) {
			gap := []string{"", "\n"}[r.IntN(2)]
			for _, release := range r.Perm(3)[:1+r.IntN(2)] {
				text += fmt.Sprintf("## %d\n%s", release, gap)
				for _, kind := range r.Perm(3)[:1+r.IntN(3)] {
					text += fmt.Sprintf("### %d\n%s", kind, gap)
					for n := range 1 + r.IntN(3) {
						text += fmt.Sprintf("- %d %d %s%d\n", release, kind, []string{side, "both"}[r.IntN(2)], n)
					}
					text += gap
				}
			}
			return text
		}
		landed, yours := block("landed"), block("yours")
		got, ok := keepBoth("CHANGELOG.md", "@@", landed, yours)
		var release, kind string
		var entries, headings []string
		for line := range strings.Lines(got) {
			switch words := strings.Fields(line); {
			case len(words) == 0:
			case words[0] == "##":
				release, headings = words[1], append(headings, words[1])
			case words[0] == "###":
				kind, headings = words[1], append(headings, release+" "+words[1])
			default:
				entries, ok = append(entries, line), ok && words[1] == release && words[2] == kind
			}
		}
		want := slices.DeleteFunc(slices.Sorted(strings.Lines(landed+yours)), func(line string) bool { return line[0] != '-' })
		slices.Sort(entries)
		slices.Sort(headings)
		if !ok || !slices.Equal(entries, slices.Compact(want)) || len(slices.Compact(headings)) != len(headings) {
			t.Fatalf("seed %d: landed:\n%s\nyours:\n%s\ngot:\n%s", seed, landed, yours, got)
		}
	}
}
