package toolchain

import (
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/glob"
)

// generatedNames are those of files that JavaScript tools write on each build, and that repositories often commit.
var generatedNames = []string{
	"next-env.d.ts", "nextjs-routes.d.ts", // Next.js
	"expo-env.d.ts", "nativewind-env.d.ts", // Expo
	"routeTree.gen.ts",                                                                        // TanStack Router
	"auto-imports.d.ts", ".eslintrc-auto-import.json", "components.d.ts", "typed-router.d.ts", // unplugin, Stencil
	".eslintcache",
}

func isGenerated(file string) bool {
	return (slices.Contains(generatedNames, path.Base(file)) || path.Ext(file) == ".tsbuildinfo") && !IsSample(path.Dir(file))
}

// generatedByLibrary are the files that are generated only if their package depends on a library.
var generatedByLibrary = map[string][]string{
	"next-sitemap": {"public/sitemap.xml", "public/sitemap-0.xml", "public/robots.txt"},
	"next-pwa":     {"public/sw.js"},
	"astro":        {".astro/types.d.ts", ".astro/content.d.ts", ".astro/settings.json"},
}

// generatedFiles returns the tracked files of a project, and of the packages beneath it,
// that well-known builds rewrite.
func (f *finder) generatedFiles(in folder) (patterns glob.Set) {
	m, _ := readManifest(in)
	files := slices.DeleteFunc(slices.Clone(f.generated), func(file string) bool {
		return in.dir != "." && !strings.HasPrefix(file, in.dir+"/")
	})
	for _, p := range append(members(in, m, f.files), member{in, m}) {
		for library, names := range generatedByLibrary {
			for _, name := range names {
				if p.dependsOn(library) && p.has(name) {
					files = append(files, path.Join(p.dir, name))
				}
			}
		}
	}
	for _, file := range slices.Sorted(slices.Values(files)) {
		patterns = append(patterns, glob.Literal(file))
	}
	return patterns
}
