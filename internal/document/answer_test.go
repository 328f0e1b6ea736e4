package document_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/document"
)

type verdict struct {
	Pass   bool   `json:"pass" required:"true"`
	Reason string `json:"reason"`
}

// fenced lets a test write a fence inside a Go string.
func fenced(text string) string { return strings.ReplaceAll(text, "FENCE", "```") }

func TestAnswer(t *testing.T) {
	const yes, no = `{"pass": true, "reason": "r"}`, `{"pass": false}`
	for name, text := range map[string]string{
		"bare":               yes,
		"in a sentence":      "So " + yes + " is my answer.",
		"fenced":             "Done.\r\nFENCEjson\r\n" + yes + "\r\nFENCE\r\nAnything else?",
		"fenced on one line": "FENCEjson " + yes + "FENCE",
		"fence left open":    "FENCEjson\n" + yes,
		"braces in prose":    `func f() { opens with "{" and {"a": 1} or {"b": [` + " and so on.\n" + yes + "\nUse {x}, {} or {\"c\": d",
		"fragment first":     `The form is {"pass": ... and so on.` + "\n" + yes,
		"wrapped":            `{"result": {"verdict": ` + yes + `}}`,
		"the last of two":    no + "\nOn reflection:\n" + yes,
		"extra keys":         `{"confidence": [0.9], "Pass": "true", "reason": "r", "example": ` + no + `}`,
		"trailing comma":     "{\n  \"pass\": true,\n  \"reason\": \"r\",\n}",
		"unquoted keys":      "{pass: true, reason: 'r'}",
		"YAML":               "My verdict:\n\nreason: >-\n  r\npass: true\n\nNote: that is all.\n  Really.",
		"YAML after JSON":    no + "\n---\npass: true\nreason: r\n---\nBye",
		"wrapped YAML":       "verdict:\n  pass: true\n  reason: r\nThat is all.",
		"fenced YAML":        "1. Verdict\n   FENCEyaml\n   verdict:\n     pass: true\n     reason: r\n   FENCE",
		"YAML that quotes":   "FENCEyaml\npass: true\nnote: |\n  FENCE\n  " + no + "\n  FENCE\nreason: r\nFENCE",
		"code afterwards":    yes + "\nFENCEgo\n  pass: false,\nFENCE\nPass: no more to say",
	} {
		if got, err := document.Answer[verdict](fenced(text)); err != nil || got != (verdict{true, "r"}) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestAnswersThatMustNotPass(t *testing.T) {
	const draft = "For example {\"pass\": true}.\n"
	for text, want := range map[string]string{
		"":                                       `answer: no JSON or YAML with the key "pass"`,
		"{}":                                     "no JSON or YAML",
		"All tests pass: yes.\nPass: true":       "no JSON or YAML",
		`{"pass": null}`:                         `"pass" is missing`,
		`{"a": 1, "b": {"pass": true}}`:          `"pass" is missing`,
		`[{"pass": false}, {"pass": true}]`:      "not a list",
		`{"pass": false, "pass": true}`:          "repeated",
		draft + `{"pass": "partly"}`:             `answer:2: "pass" must be true or false`,
		draft + `{"pass": false, "reason": "The`: "answer:2: the text ends inside a value: it is cut off",
		draft + `{"reason": "The`:                "cut off",
		draft + `{"rea`:                          "cut off",
		draft + "FENCE\n{\"pass\": false\nFENCE": "cut off",
		draft + `{"pass": false "reason": "r"}`:  "answer:2:",
		"FENCEyaml\npass: true\nreason: The":     "cut off",
		"pass: true\nreason: \"The":              "cut off",
		"pass: true\nreason: a\nstray\n  more":   "answer:",
		strings.Repeat(`{"a": x `, 5000):         "cut off",
	} {
		if got, err := document.Answer[verdict](fenced(text)); err == nil || !strings.Contains(err.Error(), want) || got.Pass {
			t.Errorf("%.70q: %+v, %v; want %s", text, got, err, want)
		}
	}
}

func TestOnlyAnEmptyListIsNoFindings(t *testing.T) {
	type review struct {
		Findings []struct {
			Message string `json:"message" required:"true"`
		} `json:"findings" required:"true"`
	}
	for text, ok := range map[string]bool{
		`{"findings": []}`: true, "findings: []": true,
		`{"findings": ""}`: false, `{"findings": {}}`: false, `{"findings": [{}]}`: false, "findings:": false, "findings: none": false, "[]": false,
	} {
		if _, err := document.Answer[review](text); (err == nil) != ok {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestReadAnswerRefusesUnknownKeys(t *testing.T) {
	_, err := document.ReadAnswer("Well.\n\npass: true\nreasn: r", new(verdict))
	if want := `answer:4: unknown key "reasn" (did you mean "reason"?)`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAnswerIsWholeOrAnError(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"{", "}", "[", `"`, `\`, "\n", "```", `{"pass": true}`, "pass: true", "word "})
	rapid.Check(t, func(t *rapid.T) {
		want := verdict{Reason: strings.Join(rapid.SliceOf(pieces).Draw(t, "reason"), "")}
		data, _ := json.MarshalIndent(want, "", "  ")
		if got, err := document.Answer[verdict]("Draft: {\"pass\": true}\n" + string(data)); err != nil || got != want {
			t.Fatalf("%+v, %v", got, err)
		}
		cut := data[:rapid.IntRange(len("{\n  \""), len(data)-1).Draw(t, "cut")]
		if got, err := document.Answer[verdict]("Draft: {\"pass\": true}\n" + string(cut)); err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Fatalf("%s: %+v, %v", cut, got, err)
		}
	})
}

func FuzzAnswer(f *testing.F) {
	f.Add("So:\n```yaml\npass: true\n```\n{\"a\": [")
	f.Add("reason: a\npass: false\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := document.Answer[verdict](text); err == nil && !strings.Contains(strings.ToLower(text), "pass") {
			t.Error("read a verdict that was not given")
		}
	})
}
