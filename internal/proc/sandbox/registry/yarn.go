package registry

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// yarnRedirect is loaded by Node before each program. It takes a map from files to their replacements.
const yarnRedirect = `if (/yarn/.test(process.argv[1])) {
  const fs = require("fs"), replacements = new Map(Object.entries(%s));
  for (const name of ["readFile", "readFileSync"]) {
    const original = fs[name];
    fs[name] = (path, ...rest) => original(replacements.get(path) || path, ...rest);
  }
}
`

// withYarnRedirect is for a sandbox that cannot mount. Yarn reads its settings in every folder above
// a workspace, the user's real home among them, and fails on a file there that it may not read.
func (s *Settings) withYarnRedirect(place proc.Place, dir string) (proc.Place, error) {
	if !s.usesYarn || canMount(place) {
		return place, nil
	}
	replacements := map[string]string{}
	for _, r := range place.Reach.Replace {
		folder, _ := filepath.EvalSymlinks(filepath.Dir(r.Path))
		if name := filepath.Base(r.Path); slices.Contains([]string{".npmrc", ".yarnrc", ".yarnrc.yml"}, name) {
			replacements[r.Path], replacements[filepath.Join(folder, name)] = r.With, r.With
		}
	}
	if len(replacements) == 0 {
		return place, nil
	}
	table, _ := json.Marshal(replacements) // A map of strings can be written.
	script := filepath.Join(dir, "yarn.cjs")
	options, _ := proc.LookupEnv("NODE_OPTIONS", place.Env)
	place = place.With("NODE_OPTIONS=" + strings.TrimSpace(fmt.Sprintf("%s --require %q", options, script)))
	return place.Reaching(proc.Reach{Read: []string{script}}), write(script, fmt.Appendf(nil, yarnRedirect, table))
}
