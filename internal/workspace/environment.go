package workspace

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc"
)

// Place returns the directory, environment and sandbox for commands in the workspace. It adapts env, so that
// paths into the user's checkout lead to the workspace, and tools use the workspace's own caches and build
// folders. It adds TMPDIR, PORT and SYMPHONY_PORTS. SYMPHONY_PORTS is the range that begins at PORT, written
// as FIRST-LAST.
func (w *Workspace) Place(env []string) proc.Place {
	place := proc.Place{
		Dir: w.Dir, Env: w.redirect(env), Hold: slices.Clone(w.locks), Sandbox: w.pool.Host.Sandbox,
		Reach: proc.Reach{
			Read:  append(w.pool.pythonEnvironments(), w.inRoot(toolsName), filepath.Join(w.pool.home, "bin")),
			Write: []string{w.Dir, w.Temp}, Variables: w.copiedVariables,
			View: &proc.View{Temp: w.inRoot(privateTempName), Scratch: w.inRoot(scratchName)},
		},
	}
	for _, p := range w.layout.parts {
		place.Reach.Read = append(place.Reach.Read, git.ObjectFolders(p.gitDir)...)
	}
	return w.withToolSettings(w.withCaches(place)).With(
		"PWD="+w.Dir,
		"TMPDIR="+w.Temp,
		"PORT="+strconv.Itoa(w.port),
		fmt.Sprintf("SYMPHONY_PORTS=%d-%d", w.port, w.port+portsEach-1),
		// If an agent deletes .git, git must not find an outer repository that contains Symphony's home.
		"GIT_CEILING_DIRECTORIES="+w.root,
	)
}

// sharedFolderVariables would make all workspaces share a folder that must belong to one of them. Without
// these variables, each tool uses a folder in the workspace, or TMPDIR.
var sharedFolderVariables = wordSet(`TMP TEMP GOTMPDIR TURBO_CACHE_DIR NX_CACHE_DIRECTORY NX_WORKSPACE_DATA_DIRECTORY
	UV_PROJECT_ENVIRONMENT PYTHONPYCACHEPREFIX`)

// withToolSettings configures the tools whose settings depend on the checkout's path, and the tools that
// would share a folder or a daemon between workspaces.
func (w *Workspace) withToolSettings(place proc.Place) proc.Place {
	place.Env = slices.DeleteFunc(place.Env, func(setting string) bool {
		name, value, _ := strings.Cut(setting, "=")
		// Poetry would install into the user's active environment.
		return sharedFolderVariables[name] && filepath.IsAbs(value) || name == "VIRTUAL_ENV" && w.layout.tracked["poetry.lock"] == file
	})
	env := w.pool.Host.Environ
	if usesSharedCargoTarget(env) {
		target := w.inRoot(cargoTargetName)
		place = place.With("CARGO_TARGET_DIR="+target, "CARGO_BUILD_BUILD_DIR="+target).Reaching(proc.Reach{Write: []string{target}})
	}
	if sum := w.layout.cgoSum(); sum != "" && w.forGates() { // These flags are part of the key of Go's cache.
		place = place.With("CGO_CPPFLAGS=" + strings.TrimSpace(valueOr(w.pool.Host.withGoSettings(), "CGO_CPPFLAGS", "")+" -DSYMPHONY_C_FILES_"+sum))
	}
	if toolchain := rustupOverride(env, w.pool.repo.Root); toolchain != "" {
		place = place.With("RUSTUP_TOOLCHAIN=" + valueOr(place.Env, "RUSTUP_TOOLCHAIN", toolchain))
	}
	if w.pool.Host.has("mise") { // Trusting is safe: mise's settings can do nothing that the repository's gates cannot.
		place = withPath(place, "MISE_TRUSTED_CONFIG_PATHS", w.Dir)
	}
	if w.pool.Host.has("java") {
		// A daemon that the user's Gradle has started would build outside the sandbox.
		place = withOption(place, "GRADLE_OPTS", "-Dorg.gradle.daemon.registry.base="+w.Temp)
		if !w.layered && place.Sandbox != nil { // The JVM ignores TMPDIR, and /tmp is not writable here.
			place = withOption(place, "JAVA_TOOL_OPTIONS", "-Djava.io.tmpdir="+w.Temp)
		}
	}
	for _, variable := range []string{"PATH", "NODE_PATH", "PYTHONPATH"} {
		if dir := filepath.Join(w.inRoot(toolsName), variable); exists(dir) {
			place = withPath(place, variable, dir)
		}
	}
	return place
}

// usesSharedCargoTarget reports whether the user has Cargo build all projects in one folder.
func usesSharedCargoTarget(env []string) bool {
	var settings struct {
		Build struct {
			Target string `toml:"target-dir"`
			Build  string `toml:"build-dir"`
		}
	}
	for _, file := range proc.ExpandAll(env, "/", "$CARGO_HOME/config.toml", "$CARGO_HOME/config") {
		_, _ = toml.DecodeFile(file, &settings) // Cargo itself reports a broken file.
	}
	return settings.Build.Target+settings.Build.Build != "" || len(proc.Named(env, "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")) > 0
}

// rustupOverride returns the toolchain that `rustup override` has chosen for a folder.
func rustupOverride(env []string, dir string) string {
	var settings struct{ Overrides map[string]string }
	_, _ = toml.DecodeFile(proc.Expand(env, "/", "$RUSTUP_HOME/settings.toml"), &settings) // Most users have none.
	for settings.Overrides[dir] == "" && dir != "/" {
		dir = filepath.Dir(dir)
	}
	return settings.Overrides[dir]
}

func valueOr(env []string, name, otherwise string) string {
	value, _ := proc.LookupEnv(name, env)
	return cmp.Or(value, otherwise)
}

// withPath puts a folder at the front of a list such as PATH.
func withPath(place proc.Place, name, dir string) proc.Place {
	return place.With(name + "=" + strings.TrimSuffix(dir+":"+valueOr(place.Env, name, ""), ":"))
}

// withOption adds an option to the end of a variable such as MAVEN_OPTS.
func withOption(place proc.Place, name, option string) proc.Place {
	return place.With(name + "=" + strings.TrimSpace(valueOr(place.Env, name, "")+" "+option))
}

func (h Host) has(program string) bool {
	_, installed := proc.LookPath(program, h.Environ)
	return installed
}
