package a2a

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/proc"
)

// maxFileBytes limits the total size of the files in one message. Many servers refuse a body over 100 kB.
const maxFileBytes = 48 << 10

var (
	//go:embed remote.md
	remoteNote string
	//go:embed patch.md
	patchNote string
)

// composeMessage returns the message for a turn. It always includes the whole brief, because an A2A agent
// need not remember a context.
func composeMessage(ctx context.Context, req agent.Request) (*a2a.Message, error) {
	text := strings.TrimRight(req.Brief(), "\n") + "\n\n" + remoteNote
	if req.Policy.DeliversFiles() {
		text += "\n" + patchNote
	}
	if len(req.LongTexts) > 0 {
		text += "\nThe texts that are too long for the brief are attached to this message, under the names of their files.\n"
	}
	files, err := quoteFiles(ctx, req)
	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text+files))
	for key, variable := range map[string]string{"run": "SYMPHONY_RUN", "task": "SYMPHONY_TASK", "role": "SYMPHONY_ROLE", "attempt": "SYMPHONY_ATTEMPT"} {
		value, _ := proc.LookupEnv(variable, req.Place.Env)
		message.SetMeta(key, value)
	}
	for _, path := range slices.Concat(req.Images, req.LongTexts) {
		data, err := os.ReadFile(path)
		if err != nil {
			return message, err
		}
		mediaType := "text/plain"
		if slices.Contains(req.Images, path) {
			mediaType = http.DetectContentType(data)
		}
		message.Parts = append(message.Parts, &a2a.Part{Content: a2a.Raw(data), Filename: filepath.Base(path), MediaType: mediaType})
	}
	return message, err
}

// sentText returns all that a message holds but its images.
func sentText(message *a2a.Message) (text []byte) {
	for _, part := range message.Parts {
		if text = append(text, part.Text()...); part.MediaType == "text/plain" {
			text = append(text, part.Raw()...)
		}
	}
	return text
}

// quoteFiles returns the files that are relevant to the task, as Markdown. It skips links and git-ignored
// files, so a copied .env stays on this machine.
func quoteFiles(ctx context.Context, req agent.Request) (string, error) {
	if req.IsRelevant == nil || !req.Policy.Read {
		return "", nil
	}
	list, err := git(ctx, req.Place, "", "ls-files", "-z", "--deduplicate", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return "", fmt.Errorf("list the workspace's files: %w", err)
	}
	root, err := os.OpenRoot(req.Place.Dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	var quoted strings.Builder
	var leftOut []string
	for _, path := range slices.Sorted(strings.SplitSeq(list, "\x00")) {
		if path == "" || !req.IsRelevant(path) {
			continue
		}
		info, err := root.Lstat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		var data []byte
		if int(info.Size()) <= maxFileBytes-quoted.Len() {
			data, _ = root.ReadFile(path) // An unreadable file is left out.
		}
		if data == nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
			leftOut = append(leftOut, path)
			continue
		}
		fmt.Fprintf(&quoted, "\n## The file %q\n\n%s", path, fence(string(data)))
	}
	if len(leftOut) > 0 {
		fmt.Fprintf(&quoted, "\nFiles of the task that are binary, or for which there was no room (%d): %q\n", len(leftOut), leftOut[:min(len(leftOut), 50)])
	}
	return quoted.String(), nil
}

// fence puts a file in a code block, and notes a missing final newline. The agent needs the exact content to
// write a patch.
func fence(text string) string {
	ticks, after := "```", ""
	for strings.Contains(text, ticks) {
		ticks += ticks
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text, after = text+"\n", "It has no newline at its end.\n"
	}
	return ticks + "\n" + text + ticks + "\n" + after
}
