package tui

import (
	"strings"

	"github.com/symphony/symphony/internal/cli/doctor"
)

var verdictTones = map[doctor.Verdict]tone{doctor.OK: good, doctor.Warning: attention, doctor.Failed: bad}

// Finding prints one result of `symphony doctor`.
func (s *Screen) Finding(f doctor.Finding) {
	s.field(verdictTones[f.Verdict], string(f.Verdict), pad(f.Subject, labelWidth)+strings.ReplaceAll(f.Text, "\n", "\n"+pad("", labelWidth)))
}
