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

// path expands a ~ or a $VARIABLE at the start of a path of the user's.
func (g *Grant) path(name string) string { return proc.Expand(g.environ, "/", name) }

// expandIn is [Grant.path] for a path in a settings file, which may be relative to that file's folder.
func (g *Grant) expandIn(dir, name string) string { return proc.Expand(g.environ, dir, name) }

// private makes a folder that the agent may change, and that ends with the turn.
func (g *Grant) private(name string) string {
	dir := filepath.Join(g.folder.Path, name)
	g.note(os.MkdirAll(dir, 0o700))
	g.Place = g.Place.Reaching(proc.Reach{Write: []string{dir}})
	return dir
}

// kept returns a program's folder for conversations, which all turns of a task share.
func (g *Grant) kept(program string) string {
	if g.memory == "" {
		return g.private(program + "-conversations")
	}
	dir := filepath.Join(g.memory, program)
	g.note(os.MkdirAll(dir, 0o700))
	g.Place = g.Place.Reaching(proc.Reach{Write: []string{dir}})
	return dir
}

// read lets the agent read those of the paths that are absolute and exist.
func (g *Grant) read(paths ...string) {
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
			g.Place = g.Place.Reaching(proc.Reach{Read: slices.Compact([]string{path, target})})
		}
	}
}

func (g *Grant) write(path string, data []byte) {
	g.note(os.MkdirAll(filepath.Dir(path), 0o700))
	g.note(os.WriteFile(path, data, 0o600))
}

func (g *Grant) writeJSON(path string, value object) {
	data, err := json.Marshal(value)
	g.note(err)
	g.write(path, data)
}

func (g *Grant) link(target, path string) {
	g.note(os.MkdirAll(filepath.Dir(path), 0o700))
	g.note(os.Symlink(target, path))
}

// copy copies those of the named files that exist from the user's folder to a private one.
func (g *Grant) copy(from, to, names string) {
	for name := range strings.FieldsSeq(names) {
		if data, err := os.ReadFile(filepath.Join(from, name)); err == nil {
			g.write(filepath.Join(to, name), data)
		}
	}
}

// share shows what the patterns match in the user's folder in a private one, read-only.
func (g *Grant) share(from, to, patterns string) {
	for pattern := range strings.FieldsSeq(patterns) {
		names, _ := fs.Glob(os.DirFS(from), pattern) // The patterns are well formed.
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return filepath.Base(name) == ".env" }) {
			path := filepath.Join(from, name)
			g.link(path, filepath.Join(to, name))
			g.read(path)
			// People link single skills and commands to a repository of their own.
			entries, _ := os.ReadDir(path)
			for _, entry := range entries {
				if entry.Type() == fs.ModeSymlink {
					g.read(filepath.Join(path, entry.Name()))
				}
			}
		}
	}
}

// readScripts lets the agent read the scripts that hooks name: programs, and source files in the program's own folder.
// A hidden file such as ~/.bashrc does not count, since it may set keys.
func (g *Grant) readScripts(hooks any, folder string) {
	text, _ := json.Marshal(hooks) // It was decoded from JSON or TOML.
	for _, word := range words(strings.NewReplacer(`\"`, "", "${HOME}", "~").Replace(string(text))) {
		path := g.path(word)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || !strings.ContainsAny(word[:1], "/~$") || strings.HasPrefix(info.Name(), ".") {
			continue
		}
		source := slices.Contains([]string{".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb"}, filepath.Ext(path))
		if info.Mode()&0o100 != 0 || source && strings.HasPrefix(path, folder+"/") {
			g.read(path)
		}
	}
}

// readWithin reads a file in a folder that an agent can change. It follows no link to the outside, and waits for no pipe.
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

// InstallationPaths returns what must be readable to run the program at path.
func InstallationPaths(path string) []string {
	file, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil
	}
	// A package's dependencies, and its binary for this platform, may lie beside it.
	if root, _, found := strings.Cut(file, "/node_modules/"); found {
		return []string{path, root + "/node_modules"}
	}
	root := filepath.Dir(filepath.Dir(file))
	if _, err := os.Stat(filepath.Join(root, "codex-package.json")); err == nil {
		return []string{path, root}
	}
	return []string{path, file}
}

// install lets the agent run a program that is on the user's PATH.
func (g *Grant) install(program string) {
	if path, ok := proc.LookPath(program, g.environ); ok {
		g.Place = g.Place.Reaching(proc.Reach{Read: InstallationPaths(path)})
	}
}

// object is a program's settings, as decoded from JSON or TOML.
type object = map[string]any

// readJSON reads settings, which may have comments. A missing or empty file has none.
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
	// The decoders' errors quote the text, which may hold a key.
	if err != nil || json.Unmarshal(data, &settings) != nil || settings == nil {
		return object{}, fmt.Errorf("%s must be a JSON object", name)
	}
	return settings, nil
}

// readDotenv returns the variables of a .env file, if there is one.
func readDotenv(path string) (env []string) {
	variables, _ := gotenv.Read(path) // The programs skip what they cannot read, too.
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return env
}

// at returns the value at a path in settings, or the zero value if there is none of that type.
func at[T any](settings object, path ...string) T {
	for _, key := range path[:len(path)-1] {
		settings, _ = settings[key].(object)
	}
	value, _ := settings[path[len(path)-1]].(T)
	return value
}

// put puts a value at a path in settings, and keeps what is beside it.
func put[T any](settings object, value T, path ...string) {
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

// pick returns settings with only these keys.
func pick(settings object, keys string) object {
	picked := object{}
	for key := range strings.FieldsSeq(keys) {
		if value, ok := settings[key]; ok {
			picked[key] = value
		}
	}
	return picked
}

// merge lays more over settings.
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
