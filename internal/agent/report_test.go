package agent_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/config"
)

func FuzzParseReport(f *testing.F) {
	f.Add(`{"summary": "s", "why": ["a", "b"], "risks": "r", "usage": {"inputTokens": 1, "outputTokens": "2", "usd": 0.5}}`)
	f.Add("\uFEFF{\"summary\": 1, \"usage\": {\"inputTokens\": 1e12}}")
	f.Add(`{"usage": {"usd": -1e999}}`)
	f.Add(`[`)
	f.Fuzz(func(t *testing.T, text string) {
		report, usage, _ := agent.ParseReport([]byte(text), &config.Price{Input: 3, Output: 15})
		// What the log cannot store would end the run, and a negative amount would refill the budget.
		if _, err := json.Marshal(usage); err != nil || usage != nil && (usage.Tokens < 0 || usage.USD < 0) {
			t.Fatalf("the usage is %+v: %v", usage, err)
		}
		written, _ := json.Marshal(report)
		if again, _, err := agent.ParseReport(written, nil); err != nil || !reflect.DeepEqual(again, report) {
			t.Fatalf("%s is read as %+v, %v", written, again, err)
		}
	})
}
