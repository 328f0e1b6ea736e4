package toolchain

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/document"
)

// A managerCommand is what a package manager was asked to run.
type managerCommand struct {
	dir string
	// inMembers is set if the command runs in a workspace's members: in all of them, or in those that filters
	// select.
	inMembers bool
	filters   []string
	// words are a script's or a program's name, and its arguments.
	words []string
	exec  bool
}

func parseManagerCommand(manager string, args []string) (c managerCommand) {
	dirs, args := flagValues(args, "--prefix", "--cwd", "--dir", "-C")
	c.dir = first(dirs)
	// Only npm reads its own flags after the script's name too.
	own := len(args)
	for i := 0; i < len(args) && manager != "npm"; i++ {
		if isOneOf(args[i], "--filter -F --include --exclude --from workspace") {
			i++
		} else if !isFlag(args[i]) && !isOneOf(args[i], "run exec workspaces foreach") {
			own = i
			break
		}
	}
	filterFlags := []string{"--filter", "-F", "--include", "--exclude", "--from", "workspace"}
	if manager == "npm" {
		filterFlags = []string{"--workspace", "-w"}
		if i := slices.Index(args, "--"); i >= 0 {
			own = i
		}
	}
	filters, flags := flagValues(args[:own], filterFlags...)
	c.filters, c.inMembers = filters, len(filters) > 0 || hasAny(flags, "--workspaces -ws -r --recursive workspaces")
	c.exec = slices.Contains(flags, "exec")
	c.words = slices.DeleteFunc(slices.Concat(operands(flags), args[own:]), func(word string) bool { return word == "--" })
	for len(c.words) > 1 && isOneOf(c.words[0], "run run-script exec workspaces foreach") {
		c.words = c.words[1:]
	}
	if manager == "bun" && first(c.words) == "test" && !slices.Contains(flags, "run") {
		c.words = nil // This is bun's own test runner.
	}
	return c
}

func (t *tracer) managerCall(manager string, args []string, at callSite) {
	c := parseManagerCommand(manager, args)
	at.in = at.in.sub(c.dir)
	switch {
	case len(c.words) == 0:
	case manager == "yarn" && c.exec && len(c.words) == 1:
		t.shell(c.words[0], at)
	case c.inMembers:
		t.memberScripts(c.filters, c.words[0], c.words[1:], at)
	case c.exec || !t.packageScript(c.words[0], c.words[1:], at):
		t.fileOrCommand(c.words, at)
	}
}

// packageScript traces a script of package.json with its hooks, and reports whether there is one.
func (t *tracer) packageScript(name string, args []string, at callSite) bool {
	m, _ := readManifest(at.in)
	for _, s := range m.steps(name, args) {
		at.origin = fmt.Sprintf("the script %q of %s", s.name, at.in.path("package.json"))
		t.shell(s.code, at)
	}
	return m.script(name) != ""
}

// memberScripts traces a script in the members of a workspace that the filters select.
func (t *tracer) memberScripts(filters []string, name string, args []string, at callSite) {
	for _, m := range t.selectMembers(filters, at.in) {
		at.in, at.inMember = m.folder, true
		t.packageScript(name, args, at)
	}
}

// selectMembers returns the workspace members whose name or folder matches a filter, or all members if there
// is no filter. Other kinds of filter select nothing.
func (t *tracer) selectMembers(filters []string, in folder) []member {
	root, _ := readManifest(in)
	return slices.DeleteFunc(members(in, root, t.files), func(m member) bool {
		return len(filters) > 0 && !slices.ContainsFunc(filters, func(filter string) bool {
			byName, _ := path.Match(filter, m.Name)
			byFolder, _ := path.Match(in.path(filter), m.dir)
			return byName || byFolder || filter == "*"
		})
	})
}

// matchingScripts traces the scripts whose names match a pattern such as lint:*.
func (t *tracer) matchingScripts(pattern string, at callSite) {
	m, _ := readManifest(at.in)
	levels := strings.NewReplacer(":", "/")
	for _, name := range slices.Sorted(maps.Keys(m.Scripts)) {
		prefix, anyDepth := strings.CutSuffix(pattern, "**")
		if ok, _ := path.Match(levels.Replace(pattern), levels.Replace(name)); ok || anyDepth && strings.HasPrefix(name, prefix) {
			t.packageScript(name, nil, at)
		}
	}
}

func (t *tracer) runAllCall(args []string, at callSite) {
	at.supervised = at.supervised || hasAny(args, "-r --race")
	for _, task := range operands(args) {
		if words := strings.Fields(task); len(words) == 1 {
			t.matchingScripts(task, at)
		} else {
			t.shell("npm run "+task, at)
		}
	}
}

func (t *tracer) concurrentlyCall(args []string, at callSite) {
	at.supervised = at.supervised || hasAny(args, "-k --kill-others")
	_, args = flagValues(args, "-n", "--names", "-c", "--prefix-colors", "-p", "--prefix", "-s", "--success")
	for _, command := range operands(args) {
		if manager, pattern, ok := strings.Cut(command, ":"); ok && isOneOf(manager, "npm pnpm yarn bun") {
			t.matchingScripts(strings.ReplaceAll(pattern, "*", "**"), at)
		} else {
			t.shell(command, at)
		}
	}
}

type turboTask struct {
	DependsOn  []string `json:"dependsOn"`
	Persistent *bool    `json:"persistent"`
}

func readTurboTasks(in folder) map[string]turboTask {
	var settings struct {
		Tasks    map[string]turboTask `json:"tasks"`
		Pipeline map[string]turboTask `json:"pipeline"`
	}
	if name := in.first("turbo.json", "turbo.jsonc"); name != "" {
		_ = document.ReadLenient("turbo.json", in.read(name), &settings)
	}
	if settings.Tasks == nil {
		return settings.Pipeline
	}
	return settings.Tasks
}

// persistentTask is the first word of the call that stands for a turbo task marked persistent.
const persistentTask = "turbo task"

func (t *tracer) turboCall(args []string, at callSite) {
	filters, args := flagValues(args, "--filter", "-F")
	if i := slices.Index(args, "--"); i >= 0 {
		args = args[:i]
	}
	for _, name := range operands(args) {
		t.turboTask(name, filters, at)
	}
}

// turboTask traces a task in each package that has it, after the tasks that it depends on.
func (t *tracer) turboTask(name string, filters []string, at callSite) {
	if t.files == nil || !t.firstVisit(fmt.Sprint("turbo ", name, filters), at) {
		return
	}
	if owner, task, ok := strings.Cut(name, "#"); ok {
		name, filters = task, []string{owner}
	}
	root, _ := readManifest(at.in)
	tasks, packages := readTurboTasks(at.in), t.selectMembers(filters, at.in)
	if _, ok := tasks["//#"+name]; ok || len(members(at.in, root, t.files)) == 0 {
		root.Name = "//"
		packages = append(packages, member{at.in, root})
	}
	for _, p := range packages {
		task, ok := tasks[p.Name+"#"+name]
		if !ok {
			task = tasks[name]
		}
		if own := readTurboTasks(p.folder)[name]; own.Persistent != nil {
			task.Persistent = own.Persistent
		}
		for _, dependency := range task.DependsOn {
			t.turboTask(strings.TrimPrefix(dependency, "^"), filters, at)
		}
		inside := at
		inside.in, inside.inMember = p.folder, at.inMember || p.dir != at.in.dir
		if t.packageScript(name, nil, inside) && task.Persistent != nil && *task.Persistent {
			inside.origin = at.in.path(at.in.first("turbo.json", "turbo.jsonc"))
			t.calls = append(t.calls, call{inside, []string{persistentTask, name}})
		}
	}
}
