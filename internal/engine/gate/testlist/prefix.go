package testlist

import (
	"regexp"
	"strings"
)

// maxPrefix is the length of the longest line prefix, in bytes.
const maxPrefix = 200

// Many lines look as if they had a prefix, such as "main.go:12: text". So a prefix
// counts only after the line with which a tool starts the task.
var (
	// Turbo prints "web:test: cache miss, executing 1a2b", and then "web:test: " before each line.
	turboStart = regexp.MustCompile(`^(([^\s:]+):\S+: )cache (hit|miss|bypass)\b`)
	// pnpm prints "apps/web test$ jest", and then "apps/web test: " before each line.
	pnpmStart = regexp.MustCompile(`^((\S[^:$]*) [^\s$]+)\$ `)
	// Yarn prints "[web]: Process started", and concurrently and Lerna pass on npm's "> web@1.0.0 test".
	otherStart = regexp.MustCompile(`^(\[?([^\s\]]+?)(?:\]:?|:) )(Process started$|> \S+@\S+ \S+)`)
)

// streamOf returns the stream that a line belongs to, and the line without the stream's prefix.
func (r *Recorder) streamOf(text string) (*stream, string) {
	start := text[:min(len(text), maxPrefix)]
	r.detectPrefix(start)
	if len(r.streams) > 1 {
		for _, ending := range []string{": ", "] "} {
			if i := strings.Index(start, ending); i >= 0 {
				if s := r.streams[start[:i+len(ending)]]; s != nil {
					return s, text[i+len(ending):]
				}
			}
		}
	}
	return r.streams[""], text
}

// detectPrefix opens a stream if the line starts a task. It looks for plain words first, since patterns are slow.
func (r *Recorder) detectPrefix(text string) {
	switch {
	case strings.Contains(text, ": cache "):
		if m := turboStart.FindStringSubmatch(text); m != nil {
			r.open(m[1], m[2])
		}
	case strings.Contains(text, "$ "):
		if m := pnpmStart.FindStringSubmatch(text); m != nil {
			r.open(m[1]+": ", m[2])
		}
	case strings.Contains(text, " > ") || strings.HasSuffix(text, "Process started"):
		if m := otherStart.FindStringSubmatch(text); m != nil {
			r.open(m[1], m[2])
		}
	}
}

// looksLikePrefix reports whether text could be the prefix of a tool that is not known here.
func looksLikePrefix(text string) bool {
	return strings.HasSuffix(text, ": ") || strings.HasSuffix(text, "] ") || strings.HasSuffix(text, "| ")
}
