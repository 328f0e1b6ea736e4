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
	Scripts         map[string]json.RawMessage // some hold comments, as lists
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

// isPlaceholder knows the failing test script that npm init writes.
func isPlaceholder(script string) bool { return strings.Contains(script, "no test specified") }

func (m manifest) runs(name string) bool {
	return strings.TrimSpace(m.script(name)) != "" && !isPlaceholder(m.script(name))
}

var gateScripts = []struct {
	name  string
	stage gateKind
}{{"lint", linting}, {"typecheck", typechecking}, {"type-check", typechecking}, {"check-types", typechecking}, {"build", building}, {"test", testing}}

type member struct {
	folder
	manifest
}

func (s *finder) addNodePackage(in folder) (coversNested bool) {
	m, ok := readManifest(in)
	if !ok {
		return false
	}
	pm, members := managerOf(in, m), members(in, m, s.files)
	inputs := append([]string{"**/package.json"}, pm.settings...)
	if lockfile := in.first(pm.lockfiles...); lockfile != "" {
		s.addSetup(in, pm.installLocked, append(inputs, lockfile)...)
		s.addRegenerate(in, lockfile, pm.relock)
	} else if len(m.Dependencies)+len(m.DevDependencies)+len(members) > 0 {
		s.addSetup(in, pm.installUnlocked, inputs...)
	}

	before := len(s.gates) + len(s.found.Problems)
	for _, script := range gateScripts {
		at, name := script.stage, pm.name+"-"+script.name
		if at == building && len(members) > 0 {
			at = buildingWorkspace
		}
		switch {
		case m.runs(script.name):
			unchanged := s.addScriptGate(in, at, name, pm.name+" run "+script.name)
			if own := m.script(script.name); unchanged && plainTurbo.MatchString(own) {
				s.setNarrow(in, "npm", pm.exec+" "+own+" {}", "--filter=")
			}
		case hasTurboTask(in, script.name):
			if s.addScriptGate(in, at, name, pm.exec+" turbo run "+script.name) {
				s.setNarrow(in, "npm", pm.exec+" turbo run "+script.name+" {}", "--filter=")
			}
		default:
			s.addMemberGates(in, pm, members, at, script.name)
		}
	}
	return len(s.gates)+len(s.found.Problems) > before || len(members) > 0
}

// plainTurbo matches a script that only hands its job to turbo.
var plainTurbo = regexp.MustCompile(`^turbo( [\w:]+)+$`)

// addMemberGates runs a script in the members that have it: by one command where
// that works, and otherwise by one gate for each.
func (s *finder) addMemberGates(in folder, pm manager, members []member, at gateKind, script string) {
	var runners []member
	together := pm.runInMembers != ""
	for _, m := range members {
		if m.runs(script) {
			runners = append(runners, m)
		}
		together = together && !isPlaceholder(m.script(script)) &&
			len(problemCalls(trace(pm.name+" run "+script, m.folder, s.files).calls, at)) == 0
	}
	name := pm.name + "-" + script
	if together && len(runners) > 0 {
		s.addGate(in, at, name, fmt.Sprintf(pm.runInMembers, script)).Rewrites = s.generatedFiles(in)
		switch {
		case at == buildingWorkspace: // The affected packages need the output of the others.
		case pm.name == pnpm.name:
			s.setNarrow(in, "npm", "pnpm {} --if-present run "+script, "--filter=")
		case pm.name == npm.name:
			s.setNarrow(in, "npm", "npm run "+script+" {} --if-present", "--workspace=")
		}
		return
	}
	for _, m := range runners {
		s.addScriptGate(m.folder, at, name, pm.name+" run "+script)
	}
}

// hasTurboTask searches the text, since turbo's files may hold comments.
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
