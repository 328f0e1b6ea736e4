package sandbox

import (
	"regexp"

	"github.com/symphony/symphony/internal/proc"
)

var deniedLine = regexp.MustCompile(`(?im)^.*(permission denied|eacces|read-only file system).*$`)

func (r rules) Refusals(_ proc.Place, output string) (refusals []proc.Refusal) {
	for _, line := range deniedLine.FindAllString(output, -1) {
		for _, path := range absolutePath.FindAllString(line, -1) {
			refusals = append(refusals, proc.Refusal{Access: proc.AccessRead, Target: path})
		}
	}
	return refusals
}
