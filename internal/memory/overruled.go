package memory

import (
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Memory keeps what a person decided, and never what they overruled. A lesson that is lost costs little, and a wrong
// one misleads every later run. So where the functions here are in doubt, they leave a text out.

// amendedAfter reports whether an amendment that came after the event seq has led to a change in one of the files.
// What an agent said about those files before may then be just what the person overruled.
func amendedAfter(s *run.State, seq int64, files []string) bool {
	changesOne := func(spec plan.Task) bool {
		t := s.Task(spec.ID)
		return t != nil && slices.ContainsFunc(t.Files(), func(file string) bool { return slices.Contains(files, file) })
	}
	return slices.ContainsFunc(s.Amendments, func(a *run.Amendment) bool { return a.Seq > seq && slices.ContainsFunc(a.Revision.Tasks, changesOne) })
}

// fixedFindings returns the must-fix findings of a review that were fixed, and that no person spoke against.
func fixedFindings(s *run.State, task plan.ID, review run.Reviewed) []run.Finding {
	latest, unchanged := s.FinalReview.Reviews, review.Change.After == s.Head
	if t := s.Task(task); t != nil {
		latest, unchanged = t.Latest().Reviews, t.Work() != nil && t.Work().Digest == review.Digest
	}
	if unchanged { // Nothing was fixed. The author or a person answered the findings.
		return nil
	}
	// A person may yet overrule a finding that is still open.
	unfixed := slices.Clone(latest[review.Role].Open)
	for _, w := range s.WaivedFindings {
		if w.Task == task {
			unfixed = append(unfixed, w.Finding)
		}
	}
	return slices.DeleteFunc(slices.Clone(review.Findings), func(f run.Finding) bool {
		return f.Severity != run.MustFix ||
			slices.ContainsFunc(unfixed, func(later run.Finding) bool { return mayBeEarlierWording(f, later, review.Findings) }) ||
			slices.ContainsFunc(s.WaivedFindings, func(w run.WaivedFinding) bool { return f.SaysSameAs(w.Finding) }) ||
			slices.ContainsFunc(s.Directions, func(d run.Direction) bool { return d.Kind != run.ByWaiver && f.SharesSubjectWith(d.Text) })
	})
}

// mayBeEarlierWording reports whether f, which is one of a round's findings, may be the later finding in other words.
// If no finding of that round reads like the later one, any in the same file may be.
func mayBeEarlierWording(f, later run.Finding, round []run.Finding) bool {
	if slices.ContainsFunc(round, later.SaysSameAs) {
		return f.SaysSameAs(later)
	}
	return f.File == later.File || f.File == "" || later.File == ""
}

// failureWasWaived reports whether a person let through what a setback asked to be fixed.
func failureWasWaived(s *run.State, t *run.Task, b run.Setback) bool {
	failures := strings.Split(b.Evidence, "\n")
	return t.Waived(b.Waiver) || len(run.Unwaived(t, failures)) < len(failures) || withoutWaived(s, b.Evidence) != strings.TrimSpace(b.Evidence)
}

var sentence = regexp.MustCompile(`(?s).+?(?:[.!?] +|\n|$)`)

// withoutWaived returns an agent's text without the sentences that restate a waived finding.
func withoutWaived(s *run.State, text string) string {
	return strings.TrimSpace(sentence.ReplaceAllStringFunc(text, func(said string) string {
		if slices.ContainsFunc(s.WaivedFindings, func(w run.WaivedFinding) bool { return restates(said, w.Finding) }) {
			return ""
		}
		return said
	}))
}

// restates reports whether a sentence says what a finding says. If the finding asks for a number, a sentence on
// the same subject restates it only with that number: "answers 200" is what the person chose over "must answer 204".
func restates(said string, f run.Finding) bool {
	if demands := f.Demands(); len(demands) > 0 {
		return f.SharesSubjectWith(said) && slices.ContainsFunc(number.FindAllString(said, -1), func(n string) bool { return slices.Contains(demands, n) })
	}
	return f.SaysSameAs(run.Finding{Message: said})
}

var number = regexp.MustCompile(`\b\d+\b`)

// title returns a goal as the title of an entry. A search needs its words, but the numbers that a person has
// overruled are left out.
func title(s *run.State, goal string) string {
	return number.ReplaceAllStringFunc(goal, func(n string) string {
		if slices.ContainsFunc(s.WaivedFindings, func(w run.WaivedFinding) bool { return slices.Contains(w.Demands(), n) }) {
			return "…"
		}
		return n
	})
}
