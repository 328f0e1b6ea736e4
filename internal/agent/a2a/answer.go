package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/symphony/symphony/internal/proc"
)

// readAnswer returns the text and the patch of a completed task. Artifacts come after the status message,
// because Symphony looks for a role's JSON answer at the end of the text.
func readAnswer(task *a2a.Task) (text, patch string) {
	var texts, patches []string
	read := func(parts a2a.ContentParts, name string) {
		var prose, diff strings.Builder
		for _, p := range parts {
			// If a patch comes in chunks, only the first chunk has to be marked as a patch.
			if isPatch(p.MediaType, cmp.Or(p.Filename, name)) || diff.Len() > 0 && p.MediaType == "" && p.Data() == nil {
				diff.WriteString(p.Text() + string(p.Raw()))
			} else {
				prose.WriteString(partText(p))
			}
		}
		if strings.HasPrefix(prose.String(), "diff --git ") {
			patches = append(patches, prose.String())
		} else if prose.Len() > 0 {
			texts = append(texts, prose.String())
		}
		if diff.Len() > 0 {
			patches = append(patches, diff.String())
		}
	}
	if task.Status.Message != nil {
		read(task.Status.Message.Parts, "")
	}
	for _, artifact := range task.Artifacts {
		read(artifact.Parts, artifact.Name)
	}
	text = strings.Join(slices.Compact(texts), "\n\n")
	if len(patches) == 0 {
		patches = fencedDiffs(text)
	}
	for _, p := range slices.Compact(patches) {
		patch += strings.TrimSuffix(p, "\n") + "\n"
	}
	return text, patch
}

func isPatch(mediaType, name string) bool {
	mediaType, _, _ = strings.Cut(mediaType, ";")
	return slices.Contains([]string{"text/x-diff", "text/x-patch"}, mediaType) || slices.Contains([]string{".diff", ".patch"}, path.Ext(name))
}

var diffFence = regexp.MustCompile("^(`{3,})(diff|patch)\\s*$")

// fencedDiffs returns the contents of the diff code blocks in Markdown text. Every line of a diff has a
// prefix, so no line of it can close the fence.
func fencedDiffs(text string) (diffs []string) {
	var ticks string
	var diff strings.Builder
	for line := range strings.Lines(text) {
		switch {
		case ticks == "":
			if opening := diffFence.FindStringSubmatch(line); opening != nil {
				ticks = opening[1]
			}
		case strings.HasPrefix(line, ticks):
			diffs, ticks = append(diffs, diff.String()), ""
			diff.Reset()
		default:
			diff.WriteString(line)
		}
	}
	return diffs
}

// partText returns a part as text. For a URL it returns the address, and never fetches it.
func partText(p *a2a.Part) string {
	switch content := p.Content.(type) {
	case a2a.Text:
		return string(content)
	case a2a.Data:
		data, _ := json.Marshal(content.Value) // It was decoded from JSON, so it encodes.
		return "\n" + string(data) + "\n"
	case a2a.URL:
		return "\n" + string(content) + "\n"
	default:
		return fmt.Sprintf("[the file %q]\n", p.Filename)
	}
}

func partsText(parts a2a.ContentParts) string {
	var text strings.Builder
	for _, p := range parts {
		text.WriteString(partText(p))
	}
	return text.String()
}

func textOf(m *a2a.Message) string {
	if m == nil {
		return ""
	}
	return strings.TrimSpace(partsText(m.Parts))
}

// transcriptUpdate returns the text that a change of the task adds to the transcript.
func transcriptUpdate(before, after *a2a.Task) (news string) {
	for i, artifact := range after.Artifacts {
		seen := 0
		if i < len(before.Artifacts) {
			seen = min(len(before.Artifacts[i].Parts), len(artifact.Parts))
		}
		news += partsText(artifact.Parts[seen:])
	}
	if said := textOf(after.Status.Message); after.Status.State != before.Status.State || said != textOf(before.Status.Message) {
		state := strings.ToLower(strings.TrimPrefix(after.Status.State.String(), "TASK_STATE_"))
		if len(after.Artifacts) > 0 {
			news += "\n" // An artifact may be in the middle of a line.
		}
		news += strings.TrimSpace("["+state+"] "+said) + "\n"
	}
	return news
}

// wellFormed reports whether an event is free of nil parts and artifacts, which a JSON null would produce.
func wellFormed(event a2a.Event) bool {
	message := func(m *a2a.Message) bool { return m == nil || !slices.Contains(m.Parts, nil) }
	broken := func(a *a2a.Artifact) bool { return a == nil || slices.Contains(a.Parts, nil) }
	switch e := event.(type) {
	case *a2a.Message:
		return message(e)
	case *a2a.Task:
		return message(e.Status.Message) && !slices.ContainsFunc(e.Artifacts, broken)
	case *a2a.TaskStatusUpdateEvent:
		return message(e.Status.Message)
	case *a2a.TaskArtifactUpdateEvent:
		return !broken(e.Artifact)
	}
	return false
}

// applyPatch applies the whole patch or none of it. Git refuses paths that leave the workspace, pass through
// a link, or are in .git.
func applyPatch(ctx context.Context, place proc.Place, patch string) error {
	if _, err := git(context.WithoutCancel(ctx), place, patch, "apply", "--whitespace=nowarn"); err != nil {
		return fmt.Errorf("the patch does not apply, so no file changed:\n%w", err)
	}
	return nil
}

// git runs git in the sandbox, because a set-up command may have configured any filter program in the
// workspace's .git.
func git(ctx context.Context, place proc.Place, input string, args ...string) (string, error) {
	var out, stderr strings.Builder
	exit, err := proc.Run(ctx, proc.Command{
		Place: place, Args: append([]string{"git", "-c", "core.fsmonitor=false"}, args...),
		Stdin: strings.NewReader(input), Stdout: &out, Stderr: &stderr,
	})
	if err == nil && !exit.OK() {
		err = errors.New(cmp.Or(strings.TrimSpace(stderr.String()), exit.String()))
	}
	return out.String(), err
}
