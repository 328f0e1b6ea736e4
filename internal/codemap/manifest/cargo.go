package manifest

import (
	"cmp"
	"path"

	"github.com/BurntSushi/toml"
)

// tomlDependency is a version alone or a table, as Cargo, Poetry and uv write them.
type tomlDependency Dependency

// UnmarshalTOML implements [toml.Unmarshaler].
func (d *tomlDependency) UnmarshalTOML(value any) error {
	switch v := value.(type) {
	case string:
		d.Version = v
	case []any: // The list has an entry for each platform.
		if len(v) > 0 {
			return d.UnmarshalTOML(v[0])
		}
	case map[string]any:
		d.Name, _ = v["package"].(string)
		d.Version, _ = v["version"].(string)
		d.Path, _ = v["path"].(string)
		d.Inherited, _ = v["workspace"].(bool)
		d.Local = d.Path != ""
	}
	return nil
}

type tomlDependencies map[string]tomlDependency

func flattenDependencies(tables ...tomlDependencies) []Dependency {
	var all []Dependency
	for _, table := range tables {
		for name, d := range table {
			d.Name = cmp.Or(d.Name, name)
			all = append(all, Dependency(d))
		}
	}
	return sortDependencies(all)
}

type dependencyTables struct {
	Dependencies tomlDependencies
	Dev          tomlDependencies `toml:"dev-dependencies"`
	Build        tomlDependencies `toml:"build-dependencies"`
}

func readCargo(content []byte) *File {
	var c struct {
		dependencyTables
		Package   struct{ Name string }
		Target    map[string]dependencyTables
		Workspace *struct{ Dependencies tomlDependencies }
	}
	_ = toml.Unmarshal(content, &c)
	tables := []tomlDependencies{c.Dependencies, c.Dev, c.Build}
	for _, target := range c.Target {
		tables = append(tables, target.Dependencies, target.Dev, target.Build)
	}
	f := &File{Name: c.Package.Name, Dependencies: flattenDependencies(tables...), Workspace: c.Workspace != nil}
	if f.Workspace {
		// Members refer to these dependencies by key, and a key may differ from the crate's name.
		for key, d := range c.Workspace.Dependencies {
			if d.Local {
				d.Name = key
				c.Workspace.Dependencies[key] = d
			}
		}
		f.Shared = flattenDependencies(c.Workspace.Dependencies)
	}
	return f
}

func (fs Files) crates() []Package {
	var packages []Package
	for _, dir := range fs.folders(cargoTOML) {
		crate := fs.in(dir, cargoTOML)
		if crate.Name == "" || IsTestData(dir+"/") {
			continue
		}
		p := Package{Name: crate.Name, Dir: dir, Ecosystem: Cargo, Root: fs.workspaceOf(dir, cargoTOML)}
		for _, d := range crate.Dependencies {
			from := dir
			if d.Inherited {
				d, from = fs.inherit(d, dir, cargoTOML)
			}
			if d.Path != "" {
				p.DependsOn = append(p.DependsOn, fs.in(path.Join(from, d.Path), cargoTOML).Name)
			}
		}
		packages = append(packages, p)
	}
	return packages
}
