// Package english formats lists and counts for messages.
package english

import (
	"fmt"
	"strings"
)

// maxListed keeps a message readable when thousands of files are involved.
const maxListed = 20

// List joins names for a message, and counts those that it leaves out.
func List[T ~string](names []T) string {
	shown := make([]string, min(len(names), maxListed))
	for i := range shown {
		shown[i] = string(names[i])
	}
	text := strings.Join(shown, ", ")
	if more := len(names) - len(shown); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// Count returns "1 task" or "2 tasks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
