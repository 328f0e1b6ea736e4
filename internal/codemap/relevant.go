package codemap

import (
	"cmp"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/noise"
)

// These were chosen with bench/cmd/retrieval. A use in a file that is certain to be edited scores from 0.5 to 1.
const (
	// matchWeight scales how well an interface matches the goal, which says less than a use does. The weight doubles
	// in a file that is certain to be edited.
	matchWeight = 0.3
	// minScore is the least score of an interface whose path and signature have usualSize bytes. A longer one needs more.
	minScore  = 0.31
	usualSize = 150
	// goodMatch is the least match that makes a file likely to be edited, when the task names no paths.
	goodMatch = 0.4
	// maxMatches limits the matches that are looked at, and maxLikelyFiles the files that are guessed.
	maxMatches     = 300
	maxLikelyFiles = 40
	maxRelevant    = 100
)

// Relevant returns the interfaces that a task will probably use, best first. paths are what the task writes, and
// may be empty. An interface scores for how well it matches the goal, and for its uses in the files that the task
// is likely to edit. Interfaces with a low score for their size are left out. The paths and signatures of the rest
// fill at most budget bytes.
func (m *Map) Relevant(goal string, paths glob.Set, budget int) []Interface {
	matches := m.originals(m.match(goal), paths)
	weights := m.likelyFiles(paths, matches)
	scores := m.scoreUses(weights)
	for _, h := range matches {
		if !noise.IsSecondary(path.Base(h.file)) { // The task's own tests show where it works, but offer nothing.
			scores[h.id()] += matchWeight * (1 + weights[h.file]) * h.score
		}
	}
	// Being short makes up for no more than half of the least score.
	maps.DeleteFunc(scores, func(_ ID, score float64) bool { return score < minScore/2 })
	found := m.interfaces(slices.Collect(maps.Keys(scores)))
	size := func(i Interface) int { return len(i.File) + len(i.Signature) }
	for _, i := range found {
		scores[i.ID] /= math.Sqrt(float64(size(i)) / usualSize)
	}
	slices.SortStableFunc(found, func(a, b Interface) int { return cmp.Compare(scores[b.ID], scores[a.ID]) })
	for n, i := range found {
		if budget -= size(i); budget < 0 || n == maxRelevant || scores[i.ID] < minScore {
			return found[:n]
		}
	}
	return found
}

// scoreUses passes the weight of each file to the interfaces that it uses from other files. An interface that is
// used on many lines gets all of the weight, and one that is used once gets half. A type in the signature of a used
// interface counts double, because the task's files do not show it.
func (m *Map) scoreUses(weights map[string]float64) map[ID]float64 {
	scores, l := map[ID]float64{}, m.linker()
	for _, file := range slices.Sorted(maps.Keys(weights)) {
		lines := map[ID]float64{}
		for _, u := range l.usesOfOthers(m.byPath[file]) {
			n := float64(len(u.lines))
			if u.inSignature {
				n *= 2
			}
			lines[u.id()] += n
		}
		for id, n := range lines {
			scores[id] += weights[file] * n / (n + 1)
		}
	}
	return scores
}

// likelyFiles returns the sources that a task is most likely to edit, each with a weight of at most 1. A file that
// paths name is certain. Other files share a weight, by how well they match the goal.
func (m *Map) likelyFiles(paths glob.Set, matches []hit) map[string]float64 {
	const (
		unmatched = 0.3 // the fit of a file that does not match the goal
		edited    = 3   // how many files a task is expected to edit
	)
	fit, candidates := map[string]float64{}, m.sourcesIn(paths)
	for _, h := range matches {
		if len(paths) == 0 && fit[h.file] < goodMatch && h.score >= goodMatch && m.byPath[h.file] != nil {
			candidates = append(candidates, h.file)
		}
		fit[h.file] = max(fit[h.file], h.score)
	}
	certain := map[string]float64{}
	for _, file := range candidates {
		if fit[file] = (fit[file] + unmatched) * (fit[file] + unmatched); slices.Contains(paths, glob.Literal(file)) {
			certain[file] = 1
		}
	}
	slices.SortFunc(candidates, func(a, b string) int {
		return cmp.Or(cmp.Compare(certain[b], certain[a]), cmp.Compare(fit[b], fit[a]), cmp.Compare(a, b))
	})
	candidates = candidates[:min(len(candidates), max(len(certain), maxLikelyFiles))]
	total, weights := 0.0, map[string]float64{}
	for _, file := range candidates {
		total += fit[file]
	}
	for _, file := range candidates {
		weights[file] = max(certain[file], min(1, edited*fit[file]/total))
	}
	return weights
}

// sourcesIn returns the sources that paths match. If the task only adds files, their neighbours of the same type
// stand in for them.
func (m *Map) sourcesIn(paths glob.Set) []string {
	found := slices.DeleteFunc(paths.Select(m.tree.Paths), func(file string) bool { return m.byPath[file] == nil })
	if len(found) > 0 || len(paths) == 0 {
		return found
	}
	type place struct{ dir, ext string }
	places := map[place]bool{}
	for _, pattern := range paths {
		places[place{path.Dir(pattern), path.Ext(pattern)}] = true
	}
	for _, s := range m.sources {
		if places[place{path.Dir(s.path), path.Ext(s.path)}] {
			found = append(found, s.path)
		}
	}
	return found
}

// originals returns the best matches, without those that only repeat other code. It leaves out generated files, and
// secondary files outside the task's paths. Of several copies it keeps the task's own, or else the latest version.
// Interfaces are copies if they have the same signature, or the same name in paths that differ only in a version.
func (m *Map) originals(matches []hit, paths glob.Set) []hit {
	matches = slices.DeleteFunc(matches, func(h hit) bool { return h.score < goodMatch/3 || h.schema == "" && h.symbol.whole() })
	slices.SortFunc(matches, byScore)
	var candidates []hit
	ranks := map[string]int{}
	for _, h := range matches {
		if _, known := ranks[h.file]; !known {
			ranks[h.file] = rankCopy(h.file, paths)
		}
		if ranks[h.file] > 0 {
			if candidates = append(candidates, h); len(candidates) == maxMatches {
				break
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b hit) int {
		return cmp.Or(cmp.Compare(ranks[b.file], ranks[a.file]), len(a.file)-len(b.file))
	})
	var kept []hit
	seen := map[string]bool{}
	for _, c := range candidates {
		i, _ := m.Interface(c.id())
		place, signature := versionInPath.ReplaceAllString(c.file, "")+"#"+c.name, c.name+" "+i.Signature
		if !seen[place] && !seen[signature] {
			kept = append(kept, c)
		}
		seen[place], seen[signature] = true, true
	}
	return kept
}

var versionInPath = regexp.MustCompile(`(?:^|[/_.-])v(\d{1,4})(?:(?:alpha|beta|\.)\d+)*\b`)

// rankCopy says how much a file is preferred to its copies. It returns 0 for a file that is never wanted.
func rankCopy(file string, paths glob.Set) int {
	switch version := versionInPath.FindStringSubmatch(file); {
	case paths.Match(file):
		return math.MaxInt
	case noise.IsSecondary(file):
		return 0
	case version != nil:
		n, _ := strconv.Atoi(version[1])
		return max(n, 1)
	}
	return 1
}
