package credentials

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/subosito/gotenv"
	"github.com/tailscale/hujson"

	"github.com/symphony/symphony/internal/proc"
)

const maxFile = 1 << 20

// expandPath expands a leading ~ or $VARIABLE from the user's environment.
func (g *Grant) expandPath(name string) string { return proc.Expand(g.environ, "/", name) }

// expandIn is [Grant.expandPath] for a path in a settings file. A relative path starts at dir, the folder of
// that file.
func (g *Grant) expandIn(dir, name string) string { return proc.Expand(g.environ, dir, name) }

// privateDir creates a folder that the agent may write to. The folder is removed when the turn ends.
func (g *Grant) privateDir(name string) string {
	dir := filepath.Join(g.folder.Path, name)
	g.recordError(os.MkdirAll(dir, 0o700))
	g.Place = g.Place.Reaching(proc.Reach{Write: []string{dir}})
	return dir
}

// conversationsOf returns the folder in which a program keeps its conversations. All turns of a task share
// the folder.
func (g *Grant) conversationsOf(program string) string {
	if g.conversationDir == "" {
		return g.privateDir(program + "-conversations")
	}
	dir := filepath.Join(g.conversationDir, program)
	g.recordError(os.MkdirAll(dir, 0o700))
	g.Place = g.Place.Reaching(proc.Reach{Write: []string{dir}})
	return dir
}

// allowRead lets the agent read the paths. It skips a path that is relative or does not exist.
func (g *Grant) allowRead(paths ...string) {
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
			g.Place = g.Place.Reaching(proc.Reach{Read: slices.Compact([]string{path, target})})
		}
	}
}

func (g *Grant) write(path string, data []byte) {
	g.recordError(os.MkdirAll(filepath.Dir(path), 0o700))
	g.recordError(os.WriteFile(path, data, 0o600))
}

func (g *Grant) writeJSON(path string, value object) {
	data, err := json.Marshal(value)
	g.recordError(err)
	g.write(path, data)
}

func (g *Grant) link(target, path string) {
	g.recordError(os.MkdirAll(filepath.Dir(path), 0o700))
	g.recordError(os.Symlink(target, path))
}

// copy copies files from the user's folder to a private folder. names is space-separated, and missing files
// are skipped.
func (g *Grant) copy(from, to, names string) {
	for name := range strings.FieldsSeq(names) {
		if data, err := os.ReadFile(filepath.Join(from, name)); err == nil {
			g.write(filepath.Join(to, name), data)
		}
	}
}

// linkReadOnly links the paths that match the space-separated patterns from the user's folder into a private
// folder, and lets the agent read them. It skips .env files.
func (g *Grant) linkReadOnly(from, to, patterns string) {
	for pattern := range strings.FieldsSeq(patterns) {
		names, _ := fs.Glob(os.DirFS(from), pattern) // The patterns are well formed.
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return filepath.Base(name) == ".env" }) {
			path := filepath.Join(from, name)
			g.link(path, filepath.Join(to, name))
			g.allowRead(path)
			// A single skill or command is often a link into another repository, so allow the targets of links
			// too.
			entries, _ := os.ReadDir(path)
			for _, entry := range entries {
				if entry.Type() == fs.ModeSymlink {
					g.allowRead(filepath.Join(path, entry.Name()))
				}
			}
		}
	}
}

// allowHookScripts lets the agent read the scripts that hooks run: executables, and source files in the
// agent program's folder. It skips hidden files such as ~/.bashrc, which may set keys.
func (g *Grant) allowHookScripts(hooks any, folder string) {
	text, _ := json.Marshal(hooks) // It was decoded from JSON or TOML.
	for _, word := range shellWords(strings.NewReplacer(`\"`, "", "${HOME}", "~").Replace(string(text))) {
		path := g.expandPath(word)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || !strings.ContainsAny(word[:1], "/~$") || strings.HasPrefix(info.Name(), ".") {
			continue
		}
		source := slices.Contains([]string{".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb"}, filepath.Ext(path))
		if info.Mode()&0o100 != 0 || source && strings.HasPrefix(path, folder+"/") {
			g.allowRead(path)
		}
	}
}

// readWithin reads a file in a folder that an agent can change. It does not follow a link out of the folder,
// and does not block on a named pipe.
func readWithin(folder *os.Root, name string) ([]byte, error) {
	file, err := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, fmt.Errorf("%s is not a regular file of at most 1 MB", name)
	}
	return io.ReadAll(io.LimitReader(file, maxFile))
}

func readInWorkspace(workspace, name string) ([]byte, error) {
	folder, err := os.OpenRoot(workspace)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return readWithin(folder, name)
}

// InstallationPaths returns the paths that must be readable to run the program at path.
func InstallationPaths(path string) []string {
	file, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil
	}
	// An npm package's dependencies, and its binary for this platform, may be elsewhere in node_modules.
	if root, _, found := strings.Cut(file, "/node_modules/"); found {
		return []string{path, root + "/node_modules"}
	}
	root := filepath.Dir(filepath.Dir(file))
	if _, err := os.Stat(filepath.Join(root, "codex-package.json")); err == nil {
		return []string{path, root}
	}
	return []string{path, file}
}

// allowProgram lets the agent run a program that is on the user's PATH.
func (g *Grant) allowProgram(program string) {
	if path, ok := proc.LookPath(program, g.environ); ok {
		g.Place = g.Place.Reaching(proc.Reach{Read: InstallationPaths(path)})
	}
}

// object is a program's settings, as decoded from JSON or TOML.
type object = map[string]any

// readJSON reads a settings file, which may have comments. A missing or empty file gives empty settings.
func readJSON(path string) (object, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return object{}, err
	}
	return parseJSON(path, data)
}

func parseJSON(name string, data []byte) (object, error) {
	var settings object
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	if text == "" {
		return object{}, nil
	}
	data, err := hujson.Standardize([]byte(text + "\n"))
	// The decoders' errors are not passed on: they quote the text, which may hold a key.
	if err != nil || json.Unmarshal(data, &settings) != nil || settings == nil {
		return object{}, fmt.Errorf("%s must be a JSON object", name)
	}
	return settings, nil
}

// readDotenv returns the variables of a .env file, if there is one.
func readDotenv(path string) (env []string) {
	variables, _ := gotenv.Read(path) // The agent programs also ignore a file that they cannot read.
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return env
}

// valueAt returns the value at a path in settings, or the zero value if there is no value of type T.
func valueAt[T any](settings object, path ...string) T {
	for _, key := range path[:len(path)-1] {
		settings, _ = settings[key].(object)
	}
	value, _ := settings[path[len(path)-1]].(T)
	return value
}

// setValue sets the value at a path in settings, and creates any missing objects on the way.
func setValue[T any](settings object, value T, path ...string) {
	for _, key := range path[:len(path)-1] {
		inner, ok := settings[key].(object)
		if !ok {
			inner = object{}
			settings[key] = inner
		}
		settings = inner
	}
	settings[path[len(path)-1]] = value
}

func remove(settings object, keys string) {
	for key := range strings.FieldsSeq(keys) {
		delete(settings, key)
	}
}

// pick returns a copy of settings with only the space-separated keys.
func pick(settings object, keys string) object {
	picked := object{}
	for key := range strings.FieldsSeq(keys) {
		if value, ok := settings[key]; ok {
			picked[key] = value
		}
	}
	return picked
}

// merge copies more into settings, recursively. Where both have a value, the one in more wins.
func merge(settings, more object) {
	for key, value := range more {
		inner, nested := value.(object)
		if old, ok := settings[key].(object); ok && nested {
			merge(old, inner)
		} else {
			settings[key] = value
		}
	}
}
