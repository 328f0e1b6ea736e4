package delivery

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// goodRun returns the evidence of a run in which nothing went wrong.
func goodRun() evidence {
	return evidence{
		Status: report.Status{
			ID: "issue-7", Goal: "Add login\n\nAsk @ada.", State: run.RunDone, Gates: []string{"test"}, Seconds: 61.4,
			Account: run.Account{Cost: run.Cost{Usage: run.Usage{Tokens: 900, USD: 0.5}}},
			Tasks: []report.TaskStatus{
				{ID: "api", Role: "coder", State: run.Done, Commit: "abc", Report: run.Report{Summary: "Add the endpoint.", Why: "Forms need it."}},
				{ID: "audit", Role: "reviewer", State: run.Done, Goal: "Check it\nthoroughly"},
				{ID: "docs", Role: "coder", State: run.Skipped, Goal: "Document it"},
			},
		},
		ticket:   &Ticket{Ref: Ref{GitHub, "7"}, URL: "URL"},
		gates:    []gateRun{{"test", run.GatePassed, 1234 * time.Millisecond, "abc"}, {"accept", run.GateFlaky, 0, "abc"}},
		commands: map[string]string{"test": "go test | tee"}, output: "ok",
		changed: []string{"api"}, affected: []string{"web"},
	}
}

func TestBodyWithoutATemplate(t *testing.T) {
	want := strings.NewReplacer("'", "`", "@", "@"+zeroWidth).Replace(`## Motivation

> Add login
> ` + `
> Ask @ada.

## Summary

- 'api' (coder, abc): Add the endpoint. Forms need it.
- 'audit' (reviewer, no change): Check it
- 'docs' (coder, skipped): Document it

## Test evidence

| Gate | Command | Result | On | Took |
|---|---|---|---|---|
| 'test' | 'go test ¦ tee' | passed | abc | 1.23s |
| 'accept' | in the plan | passed on a second try | abc | 0s |

<details><summary>Output of the last gates that ran</summary>

'''
ok
'''

</details>

## Impact

- Changed: 'api'
- Also affected: 'web'

## Risks

None was found or reported.

## Cost

900 tokens, $0.50; 1m1s of work, as run 'issue-7'.

## Ticket

[#7](URL)`)
	if got := goodRun().body(); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestBodyShowsWhatHappened(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*evidence)
		want   string
	}{
		{"a draft says so", func(e *evidence) { e.State = run.RunPaused }, "**This is a draft**"},
		{"an unfinished run", func(e *evidence) { e.State, e.Reason = run.RunFailed, "no budget" }, "- **The run is failed, not done.** no budget"},
		{"a repository without gates", func(e *evidence) { e.Gates = nil }, "- **Unverified:** no gate builds or tests this repository."},
		{"gates that never ran", func(e *evidence) { e.gates = nil }, "No gate has run on these commits."},
		{"a gate that failed", func(e *evidence) { e.gates[0].outcome = run.GateFailed }, "| **failed** |"},
		{"a red gate", func(e *evidence) { e.RedGates = []string{"lint"} }, "- **Unverified:** these gates are red: lint"},
		{"a commit that landed on red", func(e *evidence) { e.Tasks[0].Unverified = []string{"lint"} }, "- Commit abc landed while these gates were red: lint"},
		{"a flaky gate", func(e *evidence) { e.FlakyGates = []string{"e2e"} }, "- Flaky gates: e2e"},
		{"a degraded task", func(e *evidence) { e.Tasks[2].State, e.Tasks[2].Reason = run.Degraded, "gave up" }, "- **Task `docs` is degraded.** gave up"},
		{"a minor finding", func(e *evidence) { e.Findings = []run.Finding{{Message: "long name"}} }, "- Minor finding: long name"},
		{
			"Symphony's own risks before an agent's",
			func(e *evidence) {
				e.Tasks[0].Report.Risks, e.Waivers = []string{"slow"}, []run.Waiver{{Finding: "no test", Reason: "urgent"}}
			},
			"- Waived: no test (urgent)\n- `api` says: slow",
		},
		{"an open amendment", func(e *evidence) { e.Amendments = []report.Amendment{{Number: 1, Text: "Add logout"}} }, "- **Amendment 1 is not applied yet:** Add logout"},
		{"a person's work", func(e *evidence) { e.Tasks[0].Author = "Ada <ada@example.com>" }, "- `api` (coder, by Ada, abc)"},
		{
			"people's decisions, without their messages, their answers or what they responded to",
			func(e *evidence) {
				e.Directions = []run.Direction{{Kind: run.ByAmendment, From: "ada", Text: "Answer\n*200*"}, {Kind: run.ByWaiver, Task: "api", About: "Use 204"}}
				e.Directions = append(e.Directions, run.Direction{Kind: run.ByMessage, Text: "private"}, run.Direction{Kind: run.ByAnswer, Text: "private"})
			},
			"## Amendments and decisions\n\n- ada amended the goal: Answer \\*200\\*\n- A person waived 1 finding on api\n\n",
		},
		{"no other package", func(e *evidence) { e.affected = nil }, "- No other package is affected."},
		{"a breaking change", func(e *evidence) { e.Tasks[0].Breaking = []string{"Get is gone"} }, "- **Breaking:** Get is gone"},
		{"an overlap", func(e *evidence) { e.overlaps = []run.OverlapsRun{{Run: "x", Names: []string{"a.go"}}} }, "- Run `x` also works on `a.go`."},
		{"a run that used no model", func(e *evidence) { e.Account = run.Account{} }, "\n0 tokens;"},
		{"a Linear ticket", func(e *evidence) { e.ticket.Ref = Ref{Linear, "ENG-1"} }, "[ENG-1](URL)"},
		{"a cost that is partly unknown", func(e *evidence) { e.Unmetered = 2 }, "\n900 tokens, $0.50, 2 turns of unknown cost;"},
		{"a cost that is partly estimated", func(e *evidence) { e.Unmetered, e.Estimated.Tokens = 1, 200 }, "\n900 tokens, $0.50 (200 tokens of that estimated);"},
		{"an unknown cost is not shown as 0", func(e *evidence) { e.Account = run.Account{Unmetered: 1} }, "\n1 turn of unknown cost;"},
	} {
		e := goodRun()
		if strings.Contains(e.body(), c.want) {
			t.Errorf("%s: a good run's body also has %q", c.name, c.want)
		}
		if c.change(&e); !strings.Contains(e.body(), c.want) {
			t.Errorf("%s: %q is not in:\n%s", c.name, c.want, e.body())
		}
	}
}

func TestBodyLeavesOutWhatIsEmpty(t *testing.T) {
	e := goodRun()
	e.ticket, e.output, e.changed = nil, "", nil
	e.Tasks[2].State, e.Tasks[2].Dropped = run.Cancelled, true
	for _, text := range []string{"`docs`", "## Amendments", "## Ticket", "<details>", "- Changed:"} {
		if strings.Contains(e.body(), text) {
			t.Errorf("%q is in:\n%s", text, e.body())
		}
	}
}

func TestBodyFillsInTheTemplate(t *testing.T) {
	const link = "[#7](URL)"
	long := strings.Repeat("Fill this in.\n", 1000)
	for _, c := range []struct{ name, template, wantStart string }{
		{"a section follows its heading's instructions", "### Related issues\n<!-- Link it -->\n# Notes\n", "### Related issues\n<!-- Link it -->\n\n" + link + "\n\n# Notes\n\n## Motivation"},
		{"a section goes under the first heading that matches", "# Issue\n# Ticket", "# Issue\n\n" + link + "\n\n# Ticket\n\n## Motivation"},
		{"text before the first heading stays", "Name the issue.\n# Notes", "Name the issue.\n\n# Notes\n\n## Motivation"},
		{"a heading in a comment is no heading", "<!--\n# Issue\n-->", "<!--\n# Issue\n-->\n\n## Motivation"},
		{"a heading in code is no heading", "```\n# Issue\n```", "```\n# Issue\n```\n\n## Motivation"},
		{"a long template is cut at the end of a line", long, long[:714*len("Fill this in.\n")] + "\n(The rest is cut.)\n\n## Motivation"},
		{"a long template is not cut inside a comment", "Hello\n<!--\n" + long + "-->", "Hello\n\n(The rest is cut.)\n\n## Motivation"},
		{"a long template is not cut inside code", "Hello\n```\n" + long + "```", "Hello\n\n(The rest is cut.)\n\n## Motivation"},
	} {
		e := goodRun()
		e.template = c.template
		if got := e.body(); !strings.HasPrefix(got, c.wantStart) || strings.Count(got, link) != 1 {
			t.Errorf("%s: got:\n%.300s", c.name, got)
		}
	}
}

func TestCommonHeadingsGetTheirSections(t *testing.T) {
	for heading, wantStart := range map[string]string{
		"## Why":                       "> Add login",
		"## Description":               "- `api`",
		"## Proposed changes":          "- `api`",
		"## How has this been tested?": "| Gate |",
		"## Breaking changes":          "- Changed:",
		"## Caveats":                   "None was found",
		"## Type of change":            "## Motivation", // No section matches.
	} {
		e := goodRun()
		if e.template = heading; !strings.HasPrefix(e.body(), heading+"\n\n"+wantStart) {
			t.Errorf("got:\n%.100s", e.body())
		}
	}
}

func TestTemplateFile(t *testing.T) {
	for files, want := range map[string]string{
		"pull_request_template.md .github/PULL_REQUEST_TEMPLATE.md": ".github/PULL_REQUEST_TEMPLATE.md",
		"docs/pull_request_template.md pull_request_template.txt":   "pull_request_template.txt",
		"README.md docs/pull_request_template.md":                   "docs/pull_request_template.md",
		"README.md web/pull_request_template.md":                    "",
	} {
		if got := templateFile(strings.Fields(files)); got != want {
			t.Errorf("among %s: got %q, want %q", files, got, want)
		}
	}
}

func TestAFileChangesOnlyItsInnermostPackage(t *testing.T) {
	packages := []codemap.Package{{Name: "root", Dir: "."}, {Name: "api", Dir: "api"}, {Name: "auth", Dir: "api/auth"}}
	for file, want := range map[string]string{
		"main.go": "root", "api/a.go": "api", "api/testdata/a.txt": "api", "api/auth/a.go": "auth", "apis/a.go": "root",
	} {
		changed, affected := splitPackages(packages, []string{file})
		if !slices.Equal(changed, []string{want}) || len(affected) != 2 || slices.Contains(affected, want) {
			t.Errorf("%s changes %v and affects %v", file, changed, affected)
		}
	}
	if changed, _ := splitPackages(packages[1:], []string{"README.md"}); changed != nil {
		t.Errorf("a file outside every package changes %v", changed)
	}
}

func TestWhichGateResultsAreEvidence(t *testing.T) {
	var history gateHistory
	for _, event := range []run.Event{
		{Body: run.GateRan{Job: 1, Gate: "test", Outcome: run.GatePassed}},
		{Body: run.GateRan{Job: 1, Gate: "lint", Outcome: run.GatePassed}},
		{Body: run.VerifyEnded{Job: 1, Commit: "first"}},
		{Body: run.GateRan{Job: 2, Gate: "test", Outcome: run.GateFailed}},
		{Body: run.VerifyEnded{Job: 2, Commit: "rejected"}},
		{Body: run.GateRan{Job: 3, Gate: "test", Outcome: run.GateCached}},
		{Body: run.VerifyEnded{Job: 3, Commit: "second"}},
		{Seq: 4, Body: run.BaselineStarted{Commit: "third"}},
		{Body: run.GateRan{Job: 4, Gate: "lint", Outcome: run.GateFlaky}},
		{Body: run.BaselineEnded{Job: 4}},
		{Seq: 5, Body: run.BaselineStarted{Commit: "third"}}, // This job never ends.
		{Body: run.GateRan{Job: 5, Gate: "lint", Outcome: run.GateFailed}},
	} {
		history.add(event)
	}
	testFirst, lintFirst := gateRun{"test", run.GatePassed, 0, "first"}, gateRun{"lint", run.GatePassed, 0, "first"}
	for _, c := range []struct {
		name    string
		landed  []change.Commit
		want    []gateRun
		wantJob run.JobID
	}{
		{"only results on landed commits", []change.Commit{"first"}, []gateRun{testFirst, lintFirst}, 1},
		{"the last result, but no cached job's output", []change.Commit{"first", "second"}, []gateRun{lintFirst, {"test", run.GateCached, 0, "second"}}, 1},
		{"a baseline job that ended", []change.Commit{"first", "third"}, []gateRun{testFirst, {"lint", run.GateFlaky, 0, "third"}}, 4},
	} {
		if got, job := history.lastRuns(c.landed); !slices.Equal(got, c.want) || job != c.wantJob {
			t.Errorf("%s: got %v and job %d", c.name, got, job)
		}
	}
}

func TestBodyFitsGitHubsLimitAndKeepsEverySection(t *testing.T) {
	long := strings.Repeat("@<*>\n", 20_000)
	e := evidence{
		Status:   report.Status{Goal: long, Reason: long},
		ticket:   &Ticket{Ref: Ref{Linear, "ENG-1"}, URL: "https://linear.app/acme/issue/ENG-1"},
		template: strings.Repeat("Fill this in.\n", 10_000), output: long, affected: strings.Fields(long),
	}
	for range 100 {
		e.Tasks = append(e.Tasks, report.TaskStatus{Reason: long[:2000], Breaking: []string{long[:2000]}, Report: run.Report{Summary: long[:2000], Why: long[:2000]}})
		e.gates = append(e.gates, gateRun{name: long[:2000]})
		e.Directions = append(e.Directions, run.Direction{Text: long[:2000]})
	}
	body := e.body()
	if len(body) > 65_000 {
		t.Errorf("the body has %d bytes", len(body))
	}
	for _, s := range sections {
		if !strings.Contains(body, "\n## "+s.title+"\n") {
			t.Errorf("%s is missing", s.title)
		}
	}
}
