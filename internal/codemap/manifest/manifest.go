// Package manifest works out a repository's packages, and what each depends on,
// from the files that its package managers read. It does no I/O.
package manifest

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// Ecosystem names a family of package managers, as the OSV database does.
type Ecosystem string

// The ecosystems that are understood.
const (
	Node   Ecosystem = "npm"
	Go     Ecosystem = "Go"
	Cargo  Ecosystem = "crates.io"
	Python Ecosystem = "PyPI"
)

// File is what one file says. Each format fills the fields that it has.
type File struct {
	Name    string `json:",omitempty"`
	Version string `json:",omitempty"`
	// Dependencies are its own, and Shared those that a workspace offers its members.
	Dependencies []Dependency `json:",omitempty"`
	Shared       []Dependency `json:",omitempty"`
	// Workspace marks the root of one. Members are patterns of folders.
	Workspace bool     `json:",omitempty"`
	Members   []string `json:",omitempty"`
	// LinksByVersion is pnpm's link-workspace-packages.
	LinksByVersion bool `json:",omitempty"`

	// Imports are those of a source file. Ignored marks one that no build includes.
	Imports []string `json:",omitempty"`
	Ignored bool     `json:",omitempty"`

	// Entries are a package.json's main, module and types. Aliases are its
	// exports and imports, or a tsconfig's paths.
	Entries []string            `json:",omitempty"`
	Aliases map[string][]string `json:",omitempty"`
	BaseURL string              `json:",omitempty"`
	// Extends and References lead to other tsconfig files.
	Extends    []string `json:",omitempty"`
	References []string `json:",omitempty"`
}

// Dependency is something that a manifest asks for.
type Dependency struct {
	Name    string
	Version string `json:",omitempty"`
	// Path leads to it from the manifest's folder.
	Path string `json:",omitempty"`
	// Local says that it is in the repository, and Inherited that the
	// workspace's root says which.
	Local     bool `json:",omitempty"`
	Inherited bool `json:",omitempty"`
}

// Files holds a repository's manifests by path.
type Files map[string]*File

// Format says how a file is read. The same content in the same format always
// reads the same.
type Format string

const (
	packageJSON   Format = "package.json"
	pnpmWorkspace Format = "pnpm-workspace.yaml"
	npmrc         Format = ".npmrc"
	nxProject     Format = "project.json"
	tsconfig      Format = "tsconfig.json"
	goMod         Format = "go.mod"
	cargoTOML     Format = "Cargo.toml"
	pyproject     Format = "pyproject.toml"
	requirements  Format = "requirements.txt"
	goImports     Format = "go"
	scriptImports Format = "script"
)

// NxMarker is the file that makes a repository an Nx workspace.
const NxMarker = "nx.json"

// FormatOf returns the format of a file that the graph depends on, or "". Nx
// finds dependencies in imports, so its scripts are among them.
func FormatOf(file string, nx bool) Format {
	switch name := Format(path.Base(file)); name {
	case packageJSON, pnpmWorkspace, npmrc, goMod, cargoTOML, pyproject:
		return name
	case nxProject:
		if nx {
			return name
		}
	default:
		switch ext := path.Ext(file); {
		case ext == ".go":
			return goImports
		case nx && languageOf(file) == Node:
			return scriptImports
		case ext == ".json" && (strings.Contains(file, "tsconfig") || strings.Contains(file, "typescript-config") || name == "jsconfig.json"):
			return tsconfig
		case ext == ".txt" && strings.Contains(file, "requirements"):
			return requirements
		}
	}
	return ""
}

// Read returns what a file says. Of a broken one it returns what it can.
func (f Format) Read(content []byte) *File {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	switch f {
	case packageJSON:
		return readPackageJSON(content)
	case pnpmWorkspace:
		return readPnpmWorkspace(content)
	case npmrc:
		return readNpmrc(content)
	case nxProject:
		return readNxProject(content)
	case tsconfig:
		return readTSConfig(content)
	case goMod:
		return readGoMod(content)
	case cargoTOML:
		return readCargo(content)
	case pyproject:
		return readPyproject(content)
	case requirements:
		return readRequirements(content)
	case goImports:
		return readGoImports(content)
	case scriptImports:
		return readScriptImports(content)
	}
	return &File{}
}

func languageOf(file string) Ecosystem {
	switch path.Ext(file) {
	case ".go":
		return Go
	case ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte":
		return Node
	case ".rs":
		return Cargo
	case ".py", ".pyi":
		return Python
	}
	return ""
}

// IsVendored reports whether a file is other people's code, checked in.
// A vendor folder among its own sources is imported like them.
func IsVendored(file string) bool {
	return inFolderNamed(file, "node_modules", "site-packages") || inFolderNamed(file, "vendor") && (languageOf(file) == Go || !inFolderNamed(file, "src"))
}

// IsTestData reports whether a file is data for tests, which may be wrong on purpose.
func IsTestData(file string) bool { return inFolderNamed(file, "testdata", "fixtures", "__fixtures__") }

func inFolderNamed(file string, folders ...string) bool {
	for {
		folder, rest, more := strings.Cut(file, "/")
		if !more || slices.Contains(folders, folder) {
			return more
		}
		file = rest
	}
}

// Above returns the nearest folder, from dir upward, that has the named file.
func (fs Files) Above(dir, name string) (folder string, found *File) {
	for ; ; dir = path.Dir(dir) {
		if f := fs[path.Join(dir, name)]; f != nil || dir == "." || dir == "/" {
			return dir, f
		}
	}
}

// folders returns those that hold a file of a format, outermost first.
func (fs Files) folders(format Format) []string {
	var dirs []string
	for file := range fs {
		if path.Base(file) == string(format) {
			dirs = append(dirs, path.Dir(file))
		}
	}
	slices.SortFunc(dirs, func(a, b string) int { return strings.Compare(prefix(a), prefix(b)) })
	return dirs
}

func (fs Files) in(dir string, format Format) *File {
	if f := fs[path.Join(dir, string(format))]; f != nil {
		return f
	}
	return &File{}
}

// workspaceOf returns the nearest root of a workspace from dir upward, or dir.
func (fs Files) workspaceOf(dir string, format Format) string {
	for at := dir; ; at = path.Dir(at) {
		if fs.in(at, format).Workspace {
			return at
		} else if at == "." {
			return dir
		}
	}
}

// prefix is what the paths beneath a folder begin with.
func prefix(dir string) string {
	if dir == "." {
		return ""
	}
	return dir + "/"
}

func sortDependencies(all []Dependency) []Dependency {
	slices.SortFunc(all, func(a, b Dependency) int {
		return strings.Compare(a.Name+" "+a.Version+" "+a.Path, b.Name+" "+b.Version+" "+b.Path)
	})
	return slices.Compact(all)
}
