package manifest

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/symphony/symphony/internal/document"
)

// readJSON decodes JSON that may have comments and trailing commas. It skips a field of an unexpected type,
// and reads the other fields.
func readJSON[T any](content []byte) (value T) {
	if !json.Valid(content) {
		content, _ = hujson.Standardize(append(slices.Clone(content), '\n'))
	}
	_ = json.Unmarshal(content, &value)
	return value
}

// stringsIn returns every string within a JSON value, such as the files of a conditional export. The strings
// under "types" come first, because TypeScript prefers them.
func stringsIn(value any) (all []string) {
	switch v := value.(type) {
	case string:
		return []string{v}
	case []any:
		for _, item := range v {
			all = append(all, stringsIn(item)...)
		}
	case map[string]any:
		all = stringsIn(v["types"])
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if key != "types" {
				all = append(all, stringsIn(v[key])...)
			}
		}
	}
	return all
}

func readPackageJSON(content []byte) *File {
	m := readJSON[struct {
		Name, Version, Source, Types, Typings, Module, Main                   string
		Dependencies, DevDependencies, OptionalDependencies, PeerDependencies map[string]string
		Workspaces, Exports                                                   any
		Imports                                                               map[string]any
	}](content)
	f := &File{Name: m.Name, Version: m.Version, Aliases: map[string][]string{}}
	f.Entries = slices.DeleteFunc([]string{m.Source, m.Types, m.Typings, m.Module, m.Main}, func(s string) bool { return s == "" })

	if yarn, ok := m.Workspaces.(map[string]any); ok {
		m.Workspaces = yarn["packages"]
	}
	f.Members = stringsIn(m.Workspaces)
	f.Workspace = f.Members != nil

	// A later kind overrides an earlier one, as it does for package managers.
	versions := map[string]string{}
	for _, kind := range []map[string]string{m.PeerDependencies, m.DevDependencies, m.Dependencies, m.OptionalDependencies} {
		maps.Copy(versions, kind)
	}
	f.Dependencies = nodeDependencies(versions)

	subpaths, _ := m.Exports.(map[string]any)
	for key, targets := range subpaths {
		if strings.HasPrefix(key, ".") {
			f.Aliases[key] = stringsIn(targets)
		}
	}
	if len(f.Aliases) == 0 && m.Exports != nil {
		f.Aliases["."] = stringsIn(m.Exports)
	}
	for key, targets := range m.Imports {
		f.Aliases[key] = stringsIn(targets)
	}
	return f
}

func nodeDependencies(versions map[string]string) []Dependency {
	var all []Dependency
	for name, version := range versions {
		d := Dependency{Name: name, Version: version}
		switch protocol, rest, _ := strings.Cut(version, ":"); protocol {
		case "file", "link", "portal":
			d.Local, d.Path = true, rest
		case "catalog":
			d.Inherited = rest == "" || rest == "default"
		case "workspace", "npm":
			d.Local, d.Version = protocol == "workspace", rest
			if at := strings.LastIndexByte(rest, '@'); at > 0 {
				d.Name, d.Version = rest[:at], rest[at+1:]
			} else if strings.HasPrefix(rest, ".") {
				d.Path = rest
			} else if protocol == "npm" && strings.IndexAny(rest, "^~<>=*0123456789") != 0 {
				d.Name, d.Version = rest, "*"
			}
		}
		all = append(all, d)
	}
	return sortDependencies(all)
}

func readPnpmWorkspace(content []byte) *File {
	var w struct {
		Packages []string                     `json:"packages"`
		Link     string                       `json:"linkWorkspacePackages"`
		Catalog  map[string]string            `json:"catalog"`
		Catalogs map[string]map[string]string `json:"catalogs"`
	}
	_ = document.ReadLenient(string(pnpmWorkspace), content, &w)
	f := &File{Workspace: len(w.Packages) > 0, Members: w.Packages, LinksByVersion: w.Link == "true" || w.Link == "deep"}
	f.Shared = append(nodeDependencies(w.Catalog), nodeDependencies(w.Catalogs["default"])...)
	for _, name := range slices.Sorted(maps.Keys(w.Catalogs)) {
		f.Shared = append(f.Shared, nodeDependencies(w.Catalogs[name])...)
	}
	return f
}

var linking = regexp.MustCompile(`(?m)^\s*link-workspace-packages\s*=\s*(true|deep)`)

func readNpmrc(content []byte) *File { return &File{LinksByVersion: linking.Match(content)} }

func readTSConfig(content []byte) *File {
	c := readJSON[struct {
		Extends, References any
		CompilerOptions     struct {
			BaseURL string
			Paths   map[string][]string
		}
	}](content)
	return &File{Extends: stringsIn(c.Extends), References: stringsIn(c.References), BaseURL: c.CompilerOptions.BaseURL, Aliases: c.CompilerOptions.Paths}
}
