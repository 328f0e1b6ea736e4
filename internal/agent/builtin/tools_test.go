package builtin_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/run"
)

func TestOnlyAllowedToolsAreOfferedOrRun(t *testing.T) {
	withEachProvider(t, func(r *rig) {
		for offer, policy := range map[string]agent.Policy{
			"": {}, "read_file search": {Read: true}, "read_file search shell": {Read: true, Shell: true},
		} {
			r.req.Policy = policy
			r.try(use{"write_file", args{"path": "a", "content": ""}, `…you have no tool "write_file"…`})
			r.expect(strings.Join(r.lastRequest().Tools, " "), offer)
		}
		r.repo.Sh("test ! -e a")
	})
}

func TestBadCallsGetAdvice(t *testing.T) {
	t.Parallel()
	r := newRig(t, "openai")
	r.try(
		use{"readfile", nil, `Error: …did you mean "read_file"?)`},
		use{"read_file", args{"file_path": "a"}, `Error: …unknown key "file_path"; choose from path, line, count…"path" is missing`},
		use{"read_file", args{"path": "a", "line": "top"}, `Error: …"line" must be a whole number…`},
		use{"write_file", args{"path": "a"}, `Error: …"content" is missing`},
		use{"write_file", args{"path": "a\x00b", "content": ""}, `Error: …`},
		use{"shell", args{"command": " "}, `Error: "command" is empty`},
		use{"search", args{"pattern": "f("}, `Error: …RE2…`},
		use{"search", args{"files": "{a"}, `Error: "files": …`},
	)
	asked := r.chat(chunk("tool_calls", "", `shell {"command": "ls`, `shell ["ls"]`, `search`), chunk("stop", "Done."))
	r.runTurn(run.Finished, "")
	r.expect(asked(`messages.#(role=="tool")#.content`), `["Error: …not one JSON object…required…","Error: …not one JSON object…","Nothing matches…"]`)
}

func TestReadFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, "anthropic")
	r.repo.Write("docs/café.txt", "\uFEFFone\r\ntwo \xff\r\n")
	r.repo.Write("wide", strings.Repeat("é", 9000))
	r.repo.Write("huge", strings.Repeat("x", 8<<20+1))
	r.repo.Sh(`seq 2500 >long; touch empty; printf 'a\0b' >binary; mkfifo pipe; ln -s docs link`)
	r.try(
		use{"read_file", args{"path": "link/café.txt"}, "1\tone\n2\ttwo \uFFFD"},
		use{"read_file", args{"path": filepath.Join(r.repo.Dir, "long"), "line": 7, "count": "1"}, "7\t7\n[the file has 2500 lines; go on from line 8]"},
		use{"read_file", args{"path": "long", "count": -1}, "1\t1\n…\n2000\t2000\n[the file has 2500 lines; go on from line 2001]"},
		use{"read_file", args{"path": "long", "line": 2501}, `"long" has only 2500 lines`},
		use{"read_file", args{"path": "wide"}, "1\té…é [… bytes left out …] é…é"},
		use{"read_file", args{"path": "empty"}, "(the file is empty)"},
		use{"read_file", args{"path": ""}, "binary\ndocs/\nempty\n…"},
		use{"read_file", args{"path": "gone"}, `there is no file "gone"…`},
		use{"read_file", args{"path": "binary"}, `"binary" is not text`},
		use{"read_file", args{"path": "pipe"}, `"pipe" is not a regular file`},
		use{"read_file", args{"path": "huge"}, `"huge" is larger than 8 MB…`},
	)
}

func TestWriteAndEditFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, "anthropic")
	r.repo.Write("dos", "\uFEFFone\r\ntwo \xff\r\nthree\r\n")
	r.repo.Write("run.sh", "\techo a\n\techo a\n")
	r.repo.Sh("chmod +x run.sh; mkfifo pipe")
	edit := func(path, old, with string) args { return args{"path": path, "old": old, "new": with} }
	r.try(
		use{"write_file", args{"path": "app/[id]/null", "content": "null"}, "Wrote 4 bytes to app/[id]/null."},
		use{"write_file", args{"path": "empty", "content": ""}, "Wrote 0 bytes…"},
		use{"write_file", args{"path": "app", "content": ""}, `"app" is not a regular file`},
		use{"write_file", args{"path": "pipe", "content": ""}, `"pipe" is not a regular file`},
		use{"edit_file", edit("dos", "one\ntwo", "1\n2"), "Edited dos…"},
		use{"edit_file", edit("dos", "three", "3\n4"), "Edited dos…"},
		use{"edit_file", edit("run.sh", "echo", "say"), "…occurs 2 times…"},
		use{"edit_file", edit("run.sh", "  echo a", "say"), "…white space…"},
		use{"edit_file", edit("run.sh", "1\techo a", "say"), "…without the line numbers"},
		use{"edit_file", edit("run.sh", "", "say"), `…"old" is empty…`},
		use{"edit_file", args{"path": "run.sh", "old": " a", "new": "", "all": true}, "Edited run.sh; replacements: 2."},
	)
	r.expect(r.repo.Sh("cat app/*/null empty run.sh; test -x run.sh; ls -A"), "null\techo\n\techo\n.git\napp\ndos\nempty\npipe\nrun.sh")
	if got := r.repo.Sh("cat dos; echo end"); got != "\uFEFF1\r\n2 \xff\r\n3\r\n4\r\nend" {
		t.Errorf("dos holds %q", got)
	}
}

func TestFilesAreHeldToTheWorkspaceAndTheRolesPaths(t *testing.T) {
	t.Parallel()
	r := newRig(t, "anthropic")
	outside := r.repo.In(t.TempDir())
	outside.Write("secret", "kept\n")
	r.repo.Sh(`mkdir -p src/real lib; echo kept >lib/file; cd src; out='` + outside.Dir + `'
		ln -s "$out" out; ln -s "$out/new" dangling; ln -s ../../.. up; ln -s ../lib lib; ln -s ../lib/new unmade
		ln -s ../.git repo; ln -s loop loop; ln -s real near; ln -s "$PWD/real" absolute; ln "$out/secret" hard`)
	r.req.Policy.Paths = glob.Set{"src/**"}
	uses := []use{
		{"read_file", args{"path": "src/out/secret"}, "…outside the workspace…"},
		{"edit_file", args{"path": "src/lib/file", "old": "kept", "new": "x"}, `"lib/file" is outside the paths…`},
		{"search", args{"pattern": "kept"}, "lib/file:1: kept\nsrc/hard:1: kept"},
	}
	for want, paths := range map[string][]string{
		"…leads outside the workspace…":                      {"../x", "src/../../x", outside.Dir + "/new", "src/out/new", "src/dangling", "src/up/x"},
		"…outside the paths that your role may change (src…": {"top", "src/../top", "src/lib/new", "src/unmade"},
		"…leads into .git…":                                  {".git/config", "src/repo/config", "src/.GIT/config", "src/sub/.git"},
		"…loop of symbolic links":                            {"src/loop"},
		"Wrote 1 bytes to src/real/a.":                       {"src/near/a", "src/absolute/a"},
		"Wrote 1 bytes to src/hard.":                         {"src/hard"},
	} {
		for _, path := range paths {
			uses = append(uses, use{"write_file", args{"path": path, "content": "x"}, want})
		}
	}
	r.try(uses...)
	outside.Want("ls; cat secret", "secret", "kept")
	r.repo.Want("ls . lib; cat lib/file; test -L src/near", ".:", "lib", "src", "", "lib:", "file", "kept")
}

func TestSearch(t *testing.T) {
	t.Parallel()
	r := newRig(t, "anthropic")
	r.repo.Write("src/app/[id]/é.go", "package id\r\n// Needle\r\n")
	r.repo.Commit("echo needle | tee kept.log deleted.go")
	r.repo.Sh(`echo '*.log' >.gitignore; echo excluded >.git/info/exclude; rm deleted.go; seq 300 >numbers
		git init -q nested; echo needle | tee new.go ignored.log excluded nested/in.go; printf 'needle\0' >binary
		git config core.fsmonitor 'touch ran; false'`)
	r.try(
		use{"search", args{"pattern": "(?i)needle$"}, "kept.log:1: needle\nnested/in.go:1: needle\nnew.go:1: needle\nsrc/app/[id]/é.go:2: // Needle"},
		use{"search", args{"files": "*.go"}, "nested/in.go\nnew.go\nsrc/app/[id]/é.go"},
		use{"search", args{"files": "./*.go"}, "new.go"},
		use{"search", args{"files": filepath.Join(r.repo.Dir, "src/app/[id]/"), "pattern": "^package"}, "src/app/[id]/é.go:1: package id"},
		use{"search", args{"files": "!*.go", "pattern": "needle"}, "kept.log:1: needle"},
		use{"search", args{"files": "src", "pattern": "--help"}, "Nothing matches. Files searched: 1."},
		use{"search", args{"pattern": `^\d`}, "numbers:1: 1\n…\nnumbers:200: 200\n[there are more; narrow the search]"},
	)
	r.repo.Sh("test ! -e ran")
}

func TestShell(t *testing.T) {
	t.Parallel()
	r := newRig(t, "anthropic")
	r.cfg.Env = []string{"MY_TOKEN", "ANTHROPIC_API_KEY"}
	r.req.Place = r.req.Place.With("OPENAI_API_KEY=for-the-gates")
	r.try(
		use{"shell", args{"command": `echo "$MY_TOKEN,$OTHER_TOKEN,$ANTHROPIC_API_KEY,$OPENAI_API_KEY"`}, "mine,,,"},
		use{"shell", args{"command": "echo out; echo err >&2; exit 3"}, "exit status 3\nout\nerr\n"},
		use{"shell", args{"command": "cat; sleep 999 &"}, "(no output)"},
		use{"shell", args{"command": "echo begun; sleep 999", "seconds": 1}, "stopped after 1s;…\nbegun\n"},
		use{"shell", args{"command": "seq 1000000"}, "1\n2\n…bytes left out…\n1000000"},
	)
	if size := len(r.lastRequest().Body); size > 64<<10 {
		t.Errorf("the model was sent %d bytes", size)
	}
}
