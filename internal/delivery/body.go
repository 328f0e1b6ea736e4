package delivery

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// A section is one part of a pull request's body. If a heading in the repository's template matches, the
// section's text goes under that heading.
type section struct {
	title   string
	heading *regexp.Regexp
	text    func(evidence) string
	// maxBytes is the section's share of GitHub's limit on the body.
	maxBytes int
}

var sections = []section{
	{"Motivation", regexp.MustCompile(`(?i)motivation|why|context|background|problem|purpose`), evidence.motivation, 9000},
	{"Amendments and decisions", regexp.MustCompile(`(?i)amendment|decision`), evidence.decisions, maxDecisions},
	{"Summary", regexp.MustCompile(`(?i)summary|description|what|^#+\s*(proposed )?changes`), evidence.summary, 14000},
	{"Test evidence", regexp.MustCompile(`(?i)\btest|verif|validat`), evidence.tests, 9000},
	{"Impact", regexp.MustCompile(`(?i)impact|affect|breaking`), evidence.impact, 5000},
	{"Risks", regexp.MustCompile(`(?i)risk|caveat`), evidence.risks, 7000},
	{"Cost", regexp.MustCompile(`(?i)\bcost`), evidence.cost, 500},
	{"Ticket", regexp.MustCompile(`(?i)ticket|issue|related`), evidence.link, 500},
}

// maxTemplate is the size limit of the repository's template, in bytes.
const maxTemplate = 10_000

var headingLine = regexp.MustCompile(`^#{1,6}\s`)

// body returns the pull request's body: the repository's template with the sections filled in, and then the
// sections that match none of its headings.
func (e evidence) body() string {
	var parts []string
	if needsDraft(e.Status) {
		parts = append(parts, "**This is a draft**, since some of it is unfinished, degraded or unverified: see the risks.")
	}
	unplaced := slices.Clone(sections)
	// A section's text goes after the template's own instructions and checklist for that heading.
	for _, part := range splitAtHeadings(truncateTemplate(strings.TrimSpace(e.template))) {
		parts = append(parts, strings.TrimSpace(part))
		title := firstLine(part)
		if i := slices.IndexFunc(unplaced, func(s section) bool { return headingLine.MatchString(title) && s.heading.MatchString(title) }); i >= 0 {
			parts = append(parts, truncateLines(unplaced[i].text(e), unplaced[i].maxBytes))
			unplaced = slices.Delete(unplaced, i, i+1)
		}
	}
	for _, s := range unplaced {
		if text := s.text(e); text != "" {
			parts = append(parts, "## "+s.title, truncateLines(text, s.maxBytes))
		}
	}
	return paragraphs(parts...)
}

// splitAtHeadings splits Markdown before each heading that is outside HTML comments and code blocks.
func splitAtHeadings(text string) []string {
	parts := []string{""}
	for line := range strings.Lines(text) {
		last := parts[len(parts)-1]
		if headingLine.MatchString(line) && !endsInBlock(last) {
			parts = append(parts, "")
		}
		parts[len(parts)-1] += line
	}
	return parts
}

// endsInBlock reports whether Markdown ends inside an HTML comment or a code block.
func endsInBlock(text string) bool {
	return strings.Count(text, "<!--") > strings.Count(text, "-->") || strings.Count(text, "```")%2 == 1
}

// truncateTemplate shortens a long template. It never cuts inside an HTML comment or a code block,
// which would then swallow the sections that follow.
func truncateTemplate(template string) string {
	limit := maxTemplate
	for len(template) > maxTemplate && limit > 0 {
		end := max(strings.LastIndex(template[:limit], "\n"), 0)
		if !endsInBlock(template[:end]) {
			break
		}
		limit = end
	}
	return truncateLines(template, limit)
}

// truncateLines shortens text to about limit bytes. It cuts at the end of a line, so
// that it never splits an escape sequence.
func truncateLines(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:max(strings.LastIndex(text[:limit], "\n"), 0)] + "\n\n(The rest is cut.)"
}

func (e evidence) motivation() string { return quoted(e.Goal, 4000) }

func (e evidence) summary() string {
	var rows []string
	for _, t := range e.Tasks {
		if cleanMerge := t.Merges != "" && t.State == run.Done && t.Attempts == 0; t.Dropped || cleanMerge {
			continue
		}
		what := inline(clip(cmp.Or(t.Report.Summary, firstLine(t.Goal)), 400))
		if t.Report.Why != "" {
			what = strings.TrimSuffix(what, ".") + ". " + inline(clip(t.Report.Why, 400))
		}
		where := cmp.Or(t.Commit.Short(), string(t.State))
		if t.State == run.Done && t.Commit == "" {
			where = "no change"
		}
		rows = append(rows, fmt.Sprintf("- %s (%s, %s): %s", code(string(t.ID)), inline(t.Role)+credit(t, ", by "), where, what))
	}
	return lines(rows)
}

var outcomes = map[run.GateOutcome]string{
	run.GatePassed: "passed", run.GateFlaky: "passed on a second try", run.GateCached: "passed before, on the same inputs",
	run.GateFailed: "**failed**", run.GateSuspect: "**failed**",
}

func (e evidence) tests() string {
	if len(e.gates) == 0 {
		return "No gate has run on these commits."
	}
	rows := []string{"| Gate | Command | Result | On | Took |", "|---|---|---|---|---|"}
	for _, g := range e.gates[max(len(e.gates)-12, 0):] {
		command := "in the plan"
		if run := e.commands[g.name]; run != "" {
			command = code(clip(run, 120))
		}
		rows = append(rows, fmt.Sprintf("| %s | %s | %s | %s | %v |", code(clip(g.name, 60)), command, outcomes[g.outcome], g.on.Short(), g.took.Round(10*time.Millisecond)))
	}
	output := fenced(e.output, 1500)
	if output != "" {
		output = paragraphs("<details><summary>Output of the last gates that ran</summary>", output, "</details>")
	}
	return paragraphs(strings.Join(rows, "\n"), output)
}

func (e evidence) impact() string {
	var rows []string
	if len(e.changed) > 0 {
		rows = append(rows, "- Changed: "+codes(e.changed))
	}
	if len(e.affected) > 0 {
		rows = append(rows, "- Also affected: "+codes(e.affected))
	} else {
		rows = append(rows, "- No other package is affected.")
	}
	for _, t := range e.Tasks {
		for _, breaking := range t.Breaking {
			rows = append(rows, "- **Breaking:** "+inline(breaking))
		}
	}
	for _, o := range e.overlaps {
		rows = append(rows, fmt.Sprintf("- Run %s also works on %s.", code(string(o.Run)), codes(o.Names)))
	}
	return lines(rows)
}

// risks lists the risks that Symphony found itself, and then those that agents reported.
func (e evidence) risks() string {
	var known, reported []string
	add := func(to *[]string, label, text string) { *to = append(*to, "- "+label+inline(clip(text, 400))) }
	if e.State != run.RunDone {
		add(&known, fmt.Sprintf("**The run is %s, not done.** ", e.State), e.Reason)
	}
	if a := openAmendment(e.Status); a != nil {
		add(&known, fmt.Sprintf("**Amendment %d is not applied yet:** ", a.Number), a.Text)
	}
	if len(e.Gates) == 0 {
		add(&known, "**Unverified:** ", "no gate builds or tests this repository.")
	}
	if len(e.RedGates) > 0 {
		add(&known, "**Unverified:** these gates are red: ", english.List(e.RedGates))
	}
	for _, t := range e.Tasks {
		if t.State != run.Done && t.State != run.Skipped && !t.Dropped {
			add(&known, fmt.Sprintf("**Task %s is %s.** ", code(string(t.ID)), t.State), t.Reason)
		}
		if len(t.Unverified) > 0 {
			add(&known, "Commit "+t.Commit.Short()+" landed while these gates were red: ", english.List(t.Unverified))
		}
		for _, risk := range t.Report.Risks {
			add(&reported, code(string(t.ID))+" says: ", risk)
		}
	}
	if len(e.FlakyGates) > 0 {
		add(&known, "Flaky gates: ", english.List(e.FlakyGates))
	}
	for _, w := range e.Waivers {
		add(&known, "Waived: ", w.Finding+" ("+w.Reason+")")
	}
	for _, f := range e.Findings {
		add(&reported, "Minor finding: ", f.String())
	}
	return cmp.Or(lines(append(known, reported...)), "None was found or reported.")
}

func (e evidence) cost() string {
	parts := []string{english.Count(int(e.Tokens), "token")}
	if e.USD > 0 {
		parts = append(parts, english.Dollars(e.USD))
	}
	if estimate := report.FormatEstimate(e.Cost); estimate != "" {
		parts[len(parts)-1] += " (" + estimate + ")"
	} else if e.Unmetered > 0 {
		parts = append(parts, english.Count(e.Unmetered, "turn")+" of unknown cost")
	}
	if e.Unreported {
		parts = append(parts, "a turn that has not reported its cost")
	}
	if e.Tokens == 0 && (e.Unmetered > 0 || e.Unreported) {
		parts = parts[1:]
	}
	return fmt.Sprintf("%s; %v of work, as run %s.", strings.Join(parts, ", "), time.Duration(e.Seconds*float64(time.Second)).Round(time.Second), code(string(e.ID)))
}

func (e evidence) link() string {
	if e.ticket == nil {
		return ""
	}
	return fmt.Sprintf("[%s](%s)", e.ticket.Ref, e.ticket.URL)
}
