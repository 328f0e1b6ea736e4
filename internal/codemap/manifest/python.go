package manifest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

var (
	requirement = regexp.MustCompile(`^\s*(\w[\w.-]*)\s*(?:\[[^\]]*\])?\s*((?:[<>=!~(@][^;#\\]*)?)(?:[;#\\]|$)`)
	separators  = regexp.MustCompile(`[-_.]+`)
)

// pythonName normalizes a project's name, so that names can be compared.
func pythonName(name string) string { return strings.ToLower(separators.ReplaceAllString(name, "-")) }

func pythonDependencies(lines []string) (all []Dependency) {
	for _, line := range lines {
		if m := requirement.FindStringSubmatch(line); m != nil {
			version := strings.Trim(strings.Join(strings.Fields(m[2]), ""), "()")
			all = append(all, Dependency{Name: pythonName(m[1]), Version: version, Local: strings.HasPrefix(version, "@file:")})
		}
	}
	return all
}

func readRequirements(content []byte) *File {
	return &File{Dependencies: pythonDependencies(strings.Split(string(content), "\n"))}
}

func readPyproject(content []byte) *File {
	var p struct {
		Project struct {
			Name         string
			Dependencies []string
			Optional     map[string]any `toml:"optional-dependencies"`
		}
		Groups map[string][]any `toml:"dependency-groups"`
		Tool   struct {
			UV struct {
				Workspace *struct{}
				Sources   tomlDependencies
				Dev       []string `toml:"dev-dependencies"`
			}
			Poetry struct {
				dependencyTables
				Name  string
				Group map[string]dependencyTables
			}
		}
	}
	_ = toml.Unmarshal(content, &p)
	uv, poetry := p.Tool.UV, p.Tool.Poetry
	lines := slices.Concat(p.Project.Dependencies, stringsIn(p.Project.Optional), uv.Dev)
	for _, group := range p.Groups {
		for _, item := range group {
			if line, ok := item.(string); ok {
				lines = append(lines, line)
			}
		}
	}
	tables := []tomlDependencies{poetry.Dependencies, poetry.Dev}
	for _, group := range poetry.Group {
		tables = append(tables, group.Dependencies)
	}
	sources := map[string]tomlDependency{}
	for name, source := range uv.Sources {
		sources[pythonName(name)] = source
	}
	f := &File{Name: pythonName(cmp.Or(p.Project.Name, poetry.Name)), Workspace: uv.Workspace != nil}
	for _, d := range append(pythonDependencies(lines), flattenDependencies(tables...)...) {
		if d.Name = pythonName(d.Name); d.Name != "python" {
			source := sources[d.Name]
			d.Path, d.Local = cmp.Or(d.Path, source.Path), d.Local || source.Local || source.Inherited
			f.Dependencies = append(f.Dependencies, d)
		}
	}
	f.Dependencies = sortDependencies(f.Dependencies)
	return f
}

// pythonProjects returns the repository's Python projects. A dependency on a sibling is found by name as
// well as by path, since not every way to install a sibling shows a path in the manifest.
func (fs Files) pythonProjects() []Package {
	dirs := slices.DeleteFunc(fs.folders(pyproject), func(dir string) bool { return fs.in(dir, pyproject).Name == "" || IsTestData(dir+"/") })
	ours := map[string]bool{}
	for _, dir := range dirs {
		ours[fs.in(dir, pyproject).Name] = true
	}
	var packages []Package
	for _, dir := range dirs {
		project := fs.in(dir, pyproject)
		p := Package{Name: project.Name, Dir: dir, Ecosystem: Python, Root: fs.workspaceOf(dir, pyproject)}
		for _, d := range project.Dependencies {
			if d.Path != "" {
				d.Name = fs.in(path.Join(dir, d.Path), pyproject).Name
			}
			if ours[d.Name] {
				p.DependsOn = append(p.DependsOn, d.Name)
			}
		}
		packages = append(packages, p)
	}
	return packages
}
