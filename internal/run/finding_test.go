package run

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func FuzzFindings(f *testing.F) {
	f.Add(`{"findings": []}`)
	f.Add("I looked.\n```json\n{\"findings\": [{\"severity\": \"MUST_FIX\", \"file\": \"./b/a.go:12:3\", \"message\": \"m\"}]}\n```")
	f.Add("findings:\n- {severity: minor, file: /work/a.go, line: -1, message: ' m. '}\n- {severity: minor, file: a.go, message: M}")
	f.Add(`{"findings": [{"severity": "must-fix", "message": "cut o`)
	f.Fuzz(func(t *testing.T, answer string) {
		findings, err := parseFindings(answer)
		if err != nil {
			return
		}
		for _, f := range findings {
			if f.Severity != MustFix && f.Severity != Minor || strings.TrimSpace(f.Message) == "" || f.Line < 0 {
				t.Fatalf("read %+v", f)
			}
		}
		kept, dropped := splitByRelevance(findings, []string{"a.go"}, func(string) bool { return false })
		if len(kept)+len(dropped) != len(findings) || slices.ContainsFunc(kept, func(f Finding) bool { return f.File != "" && f.File != "a.go" }) {
			t.Fatalf("of %v, kept %v and dropped %v", findings, kept, dropped)
		}
		written, _ := json.Marshal(map[string][]Finding{"findings": append([]Finding{}, findings...)})
		if again, err := parseFindings(string(written)); err != nil || len(again) != len(findings) {
			t.Fatalf("%s is read as %v, %v", written, again, err)
		}
	})
}
