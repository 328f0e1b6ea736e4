package toolchain

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
)

// A manifest is a package.json.
type manifest struct {
	Name            string
	PackageManager  string
	Scripts         map[string]json.RawMessage // Some values are not strings, but lists that serve as comments.
	Workspaces      json.RawMessage
	Dependencies    map[string]json.RawMessage
	DevDependencies map[string]json.RawMessage
}

func readManifest(in folder) (m manifest, ok bool) {
	err := json.Unmarshal(in.read("package.json"), &m)
	return m, err == nil
}

func (m manifest) script(name string) (command string) {
	_ = json.Unmarshal(m.Scripts[name], &command)
	return command
}

// A scriptStep is a package script, or one of its hooks.
type scriptStep struct{ name, code string }

// steps returns what a package manager runs for a script that is given some arguments.
func (m manifest) steps(name string, args []string) []scriptStep {
	if m.script(name) == "" {
		return nil
	}
	return slices.DeleteFunc([]scriptStep{
		{"pre" + name, m.script("pre" + name)},
		{name, strings.TrimSpace(m.script(name) + " " + quote(args...))},
		{"post" + name, m.script("post" + name)},
	}, func(s scriptStep) bool { return s.code == "" })
}

func (m manifest) dependsOn(library string) bool {
	return m.Dependencies[library] != nil || m.DevDependencies[library] != nil
}

// isPlaceholder reports whether a script is the failing test script that `npm init` writes.
func isPlaceholder(script string) bool { return strings.Contains(script, "no test specified") }

func (m manifest) runs(name string) bool {
	return strings.TrimSpace(m.script(name)) != "" && !isPlaceholder(m.script(name))
}

var gateScripts = []struct {
	name string
	kind gateKind
}{{"lint", linting}, {"typecheck", typechecking}, {"type-check", typechecking}, {"check-types", typechecking}, {"build", building}, {"test", testing}}

type member struct {
	folder
	manifest
}

func (f *finder) addNodePackage(in folder) (coversNested bool) {
	m, ok := readManifest(in)
	if !ok {
		return false
	}
	pm, members := managerOf(in, m), members(in, m, f.files)
	inputs := append([]string{"**/package.json"}, pm.settings...)
	if lockfile := in.first(pm.lockfiles...); lockfile != "" {
		f.addSetup(in, pm.installLocked, append(inputs, lockfile)...)
		f.addRegenerate(in, lockfile, pm.relock)
	} else if len(m.Dependencies)+len(m.DevDependencies)+len(members) > 0 {
		f.addSetup(in, pm.installUnlocked, inputs...)
	}

	before := len(f.gates) + len(f.found.Problems)
	for _, script := range gateScripts {
		kind, name := script.kind, pm.name+"-"+script.name
		if kind == building && len(members) > 0 {
			kind = buildingWorkspace
		}
		switch {
		case m.runs(script.name):
			unchanged := f.addScriptGate(in, kind, name, pm.name+" run "+script.name)
			if own := m.script(script.name); unchanged && plainTurbo.MatchString(own) {
				f.setNarrow(in, "npm", pm.exec+" "+own+" {}", "--filter=")
			}
		case hasTurboTask(in, script.name):
			if f.addScriptGate(in, kind, name, pm.exec+" turbo run "+script.name) {
				f.setNarrow(in, "npm", pm.exec+" turbo run "+script.name+" {}", "--filter=")
			}
		default:
			f.addMemberGates(in, pm, members, kind, script.name)
		}
	}
	return len(f.gates)+len(f.found.Problems) > before || len(members) > 0
}

// plainTurbo matches a script that only runs turbo tasks.
var plainTurbo = regexp.MustCompile(`^turbo( [\w:]+)+$`)

// addMemberGates adds gates that run a script in the workspace members that have it. It adds a single gate
// if one command can run them all, and otherwise a gate for each member.
func (f *finder) addMemberGates(in folder, pm manager, members []member, kind gateKind, script string) {
	var runners []member
	together := pm.runInMembers != ""
	for _, m := range members {
		if m.runs(script) {
			runners = append(runners, m)
		}
		together = together && !isPlaceholder(m.script(script)) &&
			len(problemCalls(trace(pm.name+" run "+script, m.folder, f.files).calls, kind)) == 0
	}
	name := pm.name + "-" + script
	if together && len(runners) > 0 {
		f.addGate(in, kind, name, fmt.Sprintf(pm.runInMembers, script)).Rewrites = f.generatedFiles(in)
		switch {
		case kind == buildingWorkspace: // The affected packages need the output of the others.
		case pm.name == pnpm.name:
			f.setNarrow(in, "npm", "pnpm {} --if-present run "+script, "--filter=")
		case pm.name == npm.name:
			f.setNarrow(in, "npm", "npm run "+script+" {} --if-present", "--workspace=")
		}
		return
	}
	for _, m := range runners {
		f.addScriptGate(m.folder, kind, name, pm.name+" run "+script)
	}
}

// hasTurboTask reports whether turbo's settings define a task. It searches the text, since the file may have
// comments.
func hasTurboTask(in folder, task string) bool {
	return regexp.MustCompile(`["#]` + task + `"\s*:\s*\{`).Match(in.read(in.first("turbo.json", "turbo.jsonc")))
}

// members returns the packages of a workspace, other than its root, whose manifests are among the files.
func members(in folder, m manifest, files []string) []member {
	var listed struct {
		Packages []string `json:"packages"`
	}
	if in.has("pnpm-workspace.yaml") {
		_ = document.ReadLenient("pnpm-workspace.yaml", in.read("pnpm-workspace.yaml"), &listed)
	} else if json.Unmarshal(m.Workspaces, &listed.Packages) != nil {
		_ = json.Unmarshal(m.Workspaces, &listed)
	}
	var manifests glob.Set
	for _, dirs := range listed.Packages {
		if excluded, ok := strings.CutPrefix(dirs, "!"); ok {
			manifests = append(manifests, "!"+in.pattern(excluded+"/package.json"))
		} else {
			manifests = append(manifests, in.pattern(dirs+"/package.json"))
		}
	}
	var members []member
	for _, file := range manifests.Select(files) {
		at := folder{in.root, path.Dir(file)}
		if m, ok := readManifest(at); ok && at.dir != in.dir {
			members = append(members, member{at, m})
		}
	}
	return members
}
