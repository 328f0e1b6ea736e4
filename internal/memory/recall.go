package memory

import (
	"context"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/noise"
)

const (
	// maxExcerpts limits the docs and comments that are recalled, because an agent can read them for itself.
	maxExcerpts = 3
	maxExcerpt  = 500 // bytes
	// minFit is the least fit of an excerpt. See [subject.fit].
	minFit = 0.2
)

// Recall is [Memory.Search] for a brief, which nobody asked for and so should hold only what fits the goal well.
// An entry from a run must share an uncommon word with the goal, and is returned whole. A doc or a comment is cut
// down to its best paragraph of prose. Entries that are found by meaning need not share any word.
func (m *Memory) Recall(ctx context.Context, goal string, limit int) ([]Entry, error) {
	about := subject{words: topicOf(clip(goal, maxQuery))}
	found, err := m.search(ctx, goal, minResults, func(matches []Entry) []Entry {
		about.rare = about.words.rareIn(matches)
		return slices.DeleteFunc(matches, func(e Entry) bool { return !about.covers(e) })
	})
	var recalled []Entry
	var excerpts []string
	for _, e := range found {
		if e.File != "" {
			if len(excerpts) == maxExcerpts {
				continue
			}
			if e, _ = about.excerpt(e); e.Text == "" || slices.Contains(excerpts, e.Text) {
				continue
			}
			excerpts = append(excerpts, e.Text)
		}
		recalled = append(recalled, e)
	}
	return recalled[:min(len(recalled), limit)], err
}

// A topic is the set of a text's uncommon words. It leaves out small numbers. Endings are cut off, so that "hashed"
// and "hashing" are the same.
type topic map[string]bool

var wordEndings = strings.Fields("ing ed es s e")

func topicOf(text string) topic {
	t := topic{}
	for _, word := range indexWords(text) {
		if noise.IsCommon(word) || strings.Trim(word, "0123456789") == "" && len(word) < 3 {
			continue
		}
		for _, ending := range wordEndings {
			if stem, ok := strings.CutSuffix(word, ending); ok && len(stem) > 2 {
				word = stem
				break
			}
		}
		t[word] = true
	}
	return t
}

func (t topic) shared(other topic) (n int) {
	for word := range other {
		if t[word] {
			n++
		}
	}
	return n
}

// rareIn returns the words of a short goal that only a few of the matching docs and comments have. It returns none
// for a longer goal, where one word says too little about the subject.
func (t topic) rareIn(matches []Entry) topic {
	const shortGoal = 3
	if len(t) > shortGoal {
		return nil
	}
	holders := map[string]int{}
	for _, e := range matches {
		if e.File != "" {
			for word := range topicOf(e.Title + " " + e.Text) {
				holders[word]++
			}
		}
	}
	rare := maps.Clone(t)
	maps.DeleteFunc(rare, func(word string, _ bool) bool { return holders[word] > maxExcerpts })
	return rare
}

// A subject is what a goal is about. Each of its rare words is enough to make a text fit.
type subject struct{ words, rare topic }

// covers reports whether an entry that was found by its words is worth recalling.
func (s subject) covers(e Entry) bool {
	if e.File == "" {
		return s.words.shared(topicOf(e.Title+" "+e.Text)) > 0
	}
	_, fit := s.excerpt(e)
	return fit >= minFit
}

// fit is the cosine of a goal's words and a text's words. A long goal counts as one of moderate length, since no
// paragraph could cover it. The text is padded, or the shortest would always win. One shared word is chance, unless
// it is rare or the goal has no other.
func (s subject) fit(text topic) float64 {
	const longGoal, padding = 30, 8
	shared := s.words.shared(text)
	cosine := float64(shared) / math.Sqrt(float64(min(len(s.words), longGoal)*(len(text)+padding)))
	switch {
	case s.rare.shared(text) > 0:
		return max(cosine, minFit)
	case shared == 0, shared == 1 && len(s.words) > 1:
		return 0
	}
	return cosine
}

var (
	fencedCode = regexp.MustCompile("(?ms)^[ \t]*(```|~~~).*?(^[ \t]*(```|~~~)[^\n]*|\\z)")
	// otherCode finds indented code, and code whose opening fence is in the previous entry.
	otherCode = regexp.MustCompile(`\A\n*(    |\t|>>> )|(?m)[{}(][;,]?$|\);$`)
)

// excerpt cuts an entry down to the paragraph that best fits the subject. It never chooses quoted code, which may be
// outdated. The brief has the current signatures from the code map.
func (s subject) excerpt(e Entry) (best Entry, fit float64) {
	best, fit = e, -1
	best.Text = ""
	for paragraph := range strings.SplitSeq(fencedCode.ReplaceAllString(e.Text, "\n"), "\n\n") {
		if strings.TrimSpace(paragraph) == "" || otherCode.MatchString(paragraph) {
			continue
		}
		paragraph = clip(paragraph, maxExcerpt)
		if f := s.fit(topicOf(e.Title + " " + paragraph)); f > fit {
			best.Text, fit = paragraph, f
		}
	}
	return best, fit
}
