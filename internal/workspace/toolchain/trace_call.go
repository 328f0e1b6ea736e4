package toolchain

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An interpreter runs its first argument that is not a flag.
type interpreter struct {
	valueFlags string // flags that take the next word as their value
	modeFlags  string // flags after which no argument is a script
}

const (
	shells = "sh bash dash zsh ksh"
	// wrappers run the command that follows their own arguments.
	wrappers = "env exec nice nohup timeout xvfb-run cross-env npx bunx c8 nyc"
)

var (
	javaScript   = interpreter{"-r --require --import --loader --env-file", "-e --eval -p --print -c --check --test"}
	interpreters = map[string]interpreter{
		"node": javaScript, "tsx": javaScript, "ts-node": javaScript, "zx": javaScript,
		"python": {"-W -X", "-c -m"},
		"ruby":   {"-I -r", "-e -c"},
		"perl":   {"-I", "-e -E -c"},
		"php":    {"-d", "-r -l"},
	}
	// ownArgument matches an argument of a wrapper: a flag, a variable assignment or a duration.
	ownArgument = regexp.MustCompile(`^(-.*|\w+=.*|[\d.]+[smhd]?)$`)
)

// command traces one simple command, and returns the call site with the folder and variables that the
// command leaves.
func (t *tracer) command(words []string, at callSite) callSite {
	if len(words) == 0 {
		return at
	}
	t.calls = append(t.calls, call{at, words})
	if strings.Contains(words[0], "/") && !strings.Contains(words[0], "venv/") {
		t.file(execution{callSite: at, name: words[0], args: words[1:]})
	}
	switch program, args := programName(words[0]), words[1:]; {
	case (program == "cd" || program == "pushd") && len(args) > 0:
		at.in = at.in.sub(args[len(args)-1])
	case (words[0] == "." || words[0] == "source") && len(args) > 0:
		return t.file(execution{callSite: at, name: args[0], byShell: true, sourced: true})
	case interpreters[program] != interpreter{}:
		t.interpreterCall(interpreters[program], args, at)
	case isOneOf(program, shells):
		t.shellCall(args, at)
	case isOneOf(program, wrappers):
		at.supervised = at.supervised || program == "timeout"
		t.command(afterOwnArguments(args), at)
	case isOneOf(program, "uv poetry bundle deno") && isOneOf(first(args), "run exec"):
		t.fileOrCommand(afterOwnArguments(args[1:]), at)
	case isOneOf(program, "make gmake"):
		t.makeCall(args, at)
	case program == "just":
		t.justCall(args, at)
	case isOneOf(program, "npm pnpm yarn bun"):
		t.managerCall(program, args, at)
	case isOneOf(program, "npm-run-all run-s run-p"):
		t.runAllCall(args, at)
	case program == "concurrently":
		t.concurrentlyCall(args, at)
	case program == "turbo":
		t.turboCall(args, at)
	case program == "lerna" && first(args) == "run":
		scopes, args := flagValues(args[1:], "--scope", "--ignore")
		t.memberScripts(scopes, first(operands(args)), nil, at)
	}
	return at
}

// programName returns the name of a program without its folder, and an interpreter's without its version.
func programName(word string) string {
	name := path.Base(word)
	if short := strings.TrimRight(name, "0123456789."); interpreters[short] != (interpreter{}) {
		return short
	}
	return name
}

func (t *tracer) interpreterCall(i interpreter, args []string, at callSite) {
	for n := 0; n < len(args); n++ {
		switch arg := args[n]; {
		case isOneOf(arg, i.modeFlags):
			if arg == "-m" && n+1 < len(args) {
				t.calls = append(t.calls, call{at, args[n+1:]})
			}
			return
		case isOneOf(arg, i.valueFlags):
			n++
		case !isFlag(arg):
			t.file(execution{callSite: at, name: arg, args: args[n+1:]})
			return
		}
	}
}

// shellCall reads a shell's flags, which come in clusters such as -euo.
func (t *tracer) shellCall(args []string, at callSite) {
	flags := ""
	for n := 0; n < len(args); n++ {
		switch arg := args[n]; {
		case strings.HasPrefix(arg, "--"):
		case isFlag(arg):
			if flags += arg; strings.HasSuffix(arg, "o") {
				n++
			}
		case strings.Contains(flags, "n"): // With -n, the shell only parses the script.
			return
		case strings.Contains(flags, "c"):
			t.shell(arg, at)
			return
		default:
			t.file(execution{callSite: at, name: arg, args: args[n+1:], byShell: true})
			return
		}
	}
}

// fileOrCommand traces the arguments of a runner such as `uv run`. The first word may be a script's name
// without a folder.
func (t *tracer) fileOrCommand(words []string, at callSite) {
	if path.Ext(first(words)) != "" {
		t.file(execution{callSite: at, name: words[0], args: words[1:]})
	}
	t.command(words, at)
}

// file records an executed file if the file is part of the test harness, and traces it if it is also a shell
// script. It returns the call site as a sourced script leaves it.
func (t *tracer) file(e execution) callSite {
	if !e.in.has(e.name) || slices.Contains(strings.Split(e.path(), "/"), "node_modules") || !e.isHarness() {
		return e.callSite
	}
	t.addScript(e.name, e.in)
	if !e.isShell() {
		return e.callSite
	}
	inner := e.callSite
	inner.depth, inner.origin, inner.script, inner.observed = inScript, e.path(), e.path(), false
	if !e.sourced {
		inner = inner.with("0", e.in.absolute(e.name))
		for i := range 9 {
			inner = inner.with(strconv.Itoa(i+1), first(e.args[min(i, len(e.args)):]))
		}
	}
	return t.shell(string(e.in.read(e.name)), inner)
}

// addScript records a file of the test harness, and the file that it links to.
func (t *tracer) addScript(name string, in folder) {
	file := in.path(name)
	if !in.has(name) || t.scripts[file] {
		return
	}
	t.scripts[file] = true
	if target, err := fs.ReadLink(in.root.FS, file); err == nil {
		t.addScript(target, folder{in.root, path.Dir(file)})
	}
}

// An execution is a command that runs a file of the repository.
type execution struct {
	callSite
	name             string
	args             []string
	byShell, sourced bool
}

func (e execution) path() string { return e.in.path(e.name) }

func (e execution) isShell() bool {
	if extension := path.Ext(e.name); e.byShell || extension != "" {
		return e.byShell || isOneOf(extension, ".sh .bash")
	}
	line, _, _ := bytes.Cut(e.in.read(e.name), []byte("\n"))
	shebang, ok := strings.CutPrefix(string(line), "#!")
	return ok && slices.ContainsFunc(strings.Fields(shebang), func(word string) bool { return isOneOf(path.Base(word), shells) })
}

func afterOwnArguments(args []string) []string {
	for len(args) > 0 && ownArgument.MatchString(args[0]) {
		args = args[1:]
	}
	return args
}
