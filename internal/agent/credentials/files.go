package credentials

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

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
