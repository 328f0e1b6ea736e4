package builtin

import (
	"embed"
	"fmt"
	"strings"
)

// Limits on text, in bytes.
const (
	// maxResult limits what the model is shown of the result of one of the agent's own tools.
	maxResult = 32 << 10
	// maxShown limits what the transcript shows of a call or a result.
	maxShown = 2 << 10
)

//go:embed prompts
var prompts embed.FS

func prompt(name string) string {
	text, err := prompts.ReadFile("prompts/" + name + ".md")
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(text))
}

// clip returns text as valid UTF-8, without its middle if it is longer than limit.
func clip(text string, limit int) string {
	c := clipper{limit: limit}
	_, _ = c.Write([]byte(strings.ToValidUTF8(text, "\uFFFD")))
	return c.String()
}

// clipper is [clip] for a stream of any length.
type clipper struct {
	limit      int
	head, tail []byte
	total      int
}

func (c *clipper) Write(p []byte) (int, error) {
	c.total += len(p)
	n := min(c.limit-len(c.head), len(p))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, p[max(len(p)-c.limit, 0):]...)
	c.tail = c.tail[max(len(c.tail)-c.limit, 0):]
	return len(p), nil
}

func (c *clipper) String() string {
	if c.total <= c.limit {
		return strings.ToValidUTF8(string(c.head), "\uFFFD")
	}
	const gap, longestGap = "\n[… %d bytes left out …]\n", 48
	half := max(c.limit-longestGap, 0) / 2
	// A character that is split by a cut is dropped.
	return strings.ToValidUTF8(fmt.Sprintf("%s"+gap+"%s", c.head[:half], c.total-2*half, c.tail[len(c.tail)-half:]), "")
}
