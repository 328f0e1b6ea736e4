package check

import (
	"strings"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
)

// markers reports added conflict markers. It ignores "=======", which also underlines headings.
func (insp *inspection) markers() {
	for _, f := range insp.Diff.Files {
		for _, l := range f.Added {
			mark, _, _ := strings.Cut(l.Text, " ")
			if (mark == "<<<<<<<" || mark == ">>>>>>>" || mark == "|||||||" && len(l.Text) > len(mark) || git.HasMarker([]byte(l.Text))) && !insp.removed()[strings.TrimSpace(l.Text)] {
				insp.report(Finding{
					Check: config.CheckMarker, File: f.Path, Line: l.Number,
					Message: "a conflict marker is left", Remedy: "Merge the two sides, and remove the markers",
				})
				break
			}
		}
	}
}
