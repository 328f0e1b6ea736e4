package contract

import (
	"strings"

	"github.com/oasdiff/oasdiff/checker"
	"github.com/oasdiff/oasdiff/diff"
	"github.com/oasdiff/oasdiff/load"
)

const breakingRemedy = "; keep the old form working, or change its consumers with it"

// breaking reports the changes that, according to oasdiff, will or may break a client.
func breaking(before, after version) (r Report) {
	if before.spec == nil {
		r.Unchecked = []Finding{{after.File, 1, "breaking changes were not looked for, since the contract could not be read before this change"}}
		return r
	}
	info := func(e version) *load.SpecInfo { return &load.SpecInfo{Spec: e.spec, Source: load.NewSource(e.File)} }
	changes, sources, err := diff.GetWithOperationsSourcesMap(diff.NewConfig(), info(before), info(after))
	if err != nil {
		r.Unchecked = []Finding{{after.File, 1, "breaking changes were not looked for: " + err.Error()}}
		return r
	}
	localizer := checker.NewDefaultLocalizer()
	for _, change := range checker.CheckBackwardCompatibility(checker.NewConfig(checker.GetAllChecks()), changes, sources) {
		f := Finding{File: after.File, Line: 1, Message: change.GetUncolorizedText(localizer) + breakingRemedy}
		if operation := strings.TrimSpace(change.GetOperation() + " " + change.GetPath()); operation != "" {
			f.Message = operation + ": " + f.Message
		}
		for _, o := range after.Operations {
			if o.Method == change.GetOperation() && o.Path == change.GetPath() {
				f.Line = o.Line
			}
		}
		if at := change.GetRevisionSource(); at != nil && at.Line > 0 {
			f.File, f.Line = after.part(at.File), at.Line
		}
		r.Breaking = append(r.Breaking, f)
	}
	return r
}
