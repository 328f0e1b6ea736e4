package manifest

import "strings"

// SplitSpecifier splits "@scope/name/sub" into the package's name and the subpath "./sub". The subpath is
// "." if nothing follows the name.
func SplitSpecifier(specifier string) (name, subpath string) {
	first, rest, _ := strings.Cut(specifier, "/")
	name = first
	if strings.HasPrefix(first, "@") && rest != "" {
		second, _, _ := strings.Cut(rest, "/")
		name += "/" + second
	}
	return name, "." + specifier[len(name):]
}

// Expand returns the targets of the alias that best matches a specifier, with
// their * filled in, and the alias itself.
func (f *File) Expand(specifier string) (targets []string, alias string) {
	if exact, ok := f.Aliases[specifier]; ok {
		return exact, specifier
	}
	var middle string
	longest := -1
	for pattern := range f.Aliases {
		before, after, wild := strings.Cut(pattern, "*")
		rest, begins := strings.CutPrefix(specifier, before)
		rest, ends := strings.CutSuffix(rest, after)
		if wild && begins && ends && (len(before) > longest || len(before) == longest && len(pattern) > len(alias)) {
			alias, middle, longest = pattern, rest, len(before)
		}
	}
	for _, target := range f.Aliases[alias] {
		targets = append(targets, strings.ReplaceAll(target, "*", middle))
	}
	return targets, alias
}
