package toolchain

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// An interpreter runs its first argument that is not a flag.
type interpreter struct {
	valueFlags string // take the next word
	modeFlags  string // make the arguments something other than a script
}

var (
	shells       = []string{"sh", "bash", "dash", "zsh", "ksh", "source", "."}
	javaScript   = interpreter{"-r --require --import --loader --env-file", "-e --eval -p --print -c --check --test"}
	interpreters = map[string]interpreter{
		"node": javaScript, "tsx": javaScript, "ts-node": javaScript, "zx": javaScript,
		"python": {"-W -X", "-c -m"},
		"ruby":   {"-I -r", "-e -c"},
		"perl":   {"-I", "-e -E -c"},
		"php":    {"-d", "-r -l"},
	}
	// wrappers run the command that follows their own arguments.
	wrappers = []string{"env", "exec", "nice", "nohup", "timeout", "xvfb-run", "cross-env", "npx", "bunx"}
	// ownArgument is a flag, a variable's value or a length of time.
	ownArgument = regexp.MustCompile(`^(-.*|\w+=.*|[\d.]+[smhd]?)$`)
)

// call traces one simple command.
func (t *tracer) call(words []string, in folder) {
	if len(words) == 0 {
		return
	}
	if strings.Contains(words[0], "/") && !strings.Contains(words[0], "venv/") {
		t.add(words[0], in)
	}
	program, args := path.Base(words[0]), words[1:]
	if language, ok := interpreters[strings.TrimRight(program, "0123456789.")]; ok {
		t.add(language.script(args), in)
		return
	}
	switch {
	case slices.Contains(shells, program):
		t.shellCall(args, in)
	case slices.Contains(wrappers, program):
		t.call(afterOwnArguments(args), in)
	case program == "make" || program == "gmake":
		in = in.sub(flagValue(args, "-C", "--directory"))
		t.add(cmp.Or(flagValue(args, "-f", "--file", "--makefile"), in.first(makefiles...)), in)
	case program == "just":
		t.add(cmp.Or(flagValue(args, "-f", "--justfile"), in.first("justfile", "Justfile", ".justfile")), in)
	case slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, program):
		t.packageScript(program, args, in)
	case slices.Contains([]string{"uv", "poetry", "bundle", "deno"}, program):
		if len(args) > 0 && (args[0] == "run" || args[0] == "exec") {
			t.fileOrCall(afterOwnArguments(args[1:]), in)
		}
	}
}

func (i interpreter) script(args []string) string {
	for n := 0; n < len(args); n++ {
		switch arg := args[n]; {
		case slices.Contains(strings.Fields(i.modeFlags), arg):
			return ""
		case slices.Contains(strings.Fields(i.valueFlags), arg):
			n++
		case !strings.HasPrefix(arg, "-"):
			return arg
		}
	}
	return ""
}

// shellCall reads a shell's flags, which come in clusters such as -euo.
func (t *tracer) shellCall(args []string, in folder) {
	flags := ""
	for n := 0; n < len(args); n++ {
		switch arg := args[n]; {
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-"):
			if flags += arg; strings.HasSuffix(arg, "o") {
				n++
			}
		case strings.Contains(flags, "n"): // only checks the syntax
			return
		case strings.Contains(flags, "c"):
			t.shell(arg, in)
			return
		default:
			t.add(arg, in)
			return
		}
	}
}

// packageScript follows a script of package.json. That file is not itself
// counted, since every new dependency changes it.
func (t *tracer) packageScript(program string, args []string, in folder) {
	folderFlags := []string{"--prefix", "--cwd", "--dir", "-C"}
	in = in.sub(flagValue(args, folderFlags...))
	if len(args) > 1 && slices.Contains(folderFlags, args[0]) {
		args = args[2:]
	}
	args = afterOwnArguments(args)
	if len(args) == 0 || program == "bun" && args[0] == "test" {
		return
	}
	if len(args) > 1 && slices.Contains([]string{"run", "run-script", "exec"}, args[0]) {
		args = args[1:]
	}
	m, _ := readManifest(in)
	if m.script(args[0]) == "" {
		t.fileOrCall(afterOwnArguments(args), in)
		return
	}
	for _, hook := range []string{"pre", "", "post"} {
		t.shell(m.script(hook+args[0]), in)
	}
}

// fileOrCall traces what a runner is given, which may be a script's bare name.
func (t *tracer) fileOrCall(words []string, in folder) {
	if len(words) > 0 && path.Ext(words[0]) != "" {
		t.add(words[0], in)
	}
	t.call(words, in)
}

func afterOwnArguments(args []string) []string {
	for len(args) > 0 && ownArgument.MatchString(args[0]) {
		args = args[1:]
	}
	return args
}

// flagValue returns the value of the first of the flags among args, or "".
func flagValue(args []string, flags ...string) string {
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(flags, flag):
		case joined:
			return value
		case i+1 < len(args):
			return args[i+1]
		}
	}
	return ""
}
