package builtin

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/proc"
)

const (
	maxHits    = 200
	maxHitLine = 300
)

type searchArgs struct {
	Pattern string `json:"pattern,omitempty" jsonschema:"A regular expression to find in the files' lines. Leave it out to list the files."`
	Files   string `json:"files,omitempty" jsonschema:"A path pattern that picks the files. Leave it out for all."`
}

func (w workspace) search(ctx context.Context, args searchArgs) (string, error) {
	pattern, err := regexp.Compile("(?m)" + args.Pattern)
	if err != nil {
		return "", fmt.Errorf(`%w; the syntax is RE2, in which \ makes a sign literal`, err)
	}
	names, err := w.matchingFiles(ctx, args.Files)
	if err != nil {
		return "", err
	}
	var hits []string
	for _, name := range names {
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		if args.Pattern == "" {
			hits = append(hits, name)
		} else {
			hits = append(hits, w.grep(pattern, name)...)
		}
		if len(hits) > maxHits {
			hits = append(hits[:maxHits], "[there are more; narrow the search]")
			break
		}
	}
	return cmp.Or(clip(strings.Join(hits, "\n"), maxResult), fmt.Sprintf("Nothing matches. Files searched: %d.", len(names))), nil
}

// grep returns the matching lines of a file. It skips a file that is not text, or is too large.
func (w workspace) grep(pattern *regexp.Regexp, name string) (hits []string) {
	text, _ := w.load(name)
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	if !pattern.MatchString(text) {
		return nil
	}
	number := 0
	for line := range strings.Lines(text) {
		if number++; pattern.MatchString(strings.TrimSuffix(line, "\n")) && len(hits) <= maxHits {
			hits = append(hits, fmt.Sprintf("%s:%d: %s", name, number, clipLine(line, maxHitLine)))
		}
	}
	return hits
}

// matchingFiles returns the files that a pattern matches. A pattern without a slash matches at any depth.
func (w workspace) matchingFiles(ctx context.Context, pattern string) ([]string, error) {
	names, err := w.listFiles(ctx, ".")
	anywhere := !strings.Contains(pattern, "/")
	if pattern = w.relative(pattern); err != nil || pattern == "." {
		return names, err
	}
	if err := glob.Validate(pattern); err != nil {
		return nil, fmt.Errorf(`"files": %w`, err)
	}
	pattern, excluding := strings.CutPrefix(pattern, "!")
	if anywhere {
		pattern = "**/" + pattern
	}
	if excluding {
		return glob.Set{"**", "!" + pattern}.Select(names), nil
	}
	return glob.Set{pattern}.Select(names), nil
}

// listFiles returns the regular files that git tracks or does not ignore, in the repository at dir and in
// repositories nested in it.
func (w workspace) listFiles(ctx context.Context, dir string) ([]string, error) {
	var stdout, stderr strings.Builder
	place := w.place
	place.Dir = path.Join(place.Dir, dir)
	// Git runs in the sandbox, because the agent can make the workspace's git settings name any program.
	exit, err := proc.Run(ctx, proc.Command{
		Place: place, Stdout: &stdout, Stderr: &stderr,
		Args: []string{"git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"},
	})
	if err != nil || !exit.OK() {
		return nil, fmt.Errorf("list the files of %q: %w", dir, cmp.Or(err, fmt.Errorf("git: %s %s", exit, stderr.String())))
	}
	var names []string
	for entry := range strings.SplitSeq(stdout.String(), "\x00") {
		name := path.Join(dir, entry)
		switch info, err := w.root.Lstat(name); {
		case err != nil, name == dir: // deleted, or an empty submodule
		case info.Mode().IsRegular():
			names = append(names, name)
		case info.IsDir():
			within, _ := w.listFiles(ctx, name) // One broken repository should not hide the other files.
			names = append(names, within...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), ctx.Err()
}
