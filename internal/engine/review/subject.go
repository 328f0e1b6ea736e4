package review

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Subject is what a run's log says about a change. It shares nothing with the state that it was made from.
type Subject struct {
	landed      bool
	with, ahead []plan.ID
	// authors maps a path to the tasks that changed it.
	authors     map[string][]plan.ID
	regenerated glob.Set
	findings    []Finding
}

// SubjectOf returns the subject of a task's change or, if t is nil, of the run's.
func SubjectOf(s *run.State, t *run.Task) Subject {
	subject := Subject{regenerated: slices.Sorted(maps.Keys(s.GateSet.Regenerate)), findings: reviewFindings(s, t)}
	if t == nil {
		subject.authors = authors(s, s.Landings...)
		for _, t := range s.Tasks {
			if t.Commit != "" {
				subject.findings = append(subject.findings, reviewFindings(s, t)...)
			}
		}
		return subject
	}
	if landing, landed := s.LandingOf(t); landed {
		subject.landed = true
		if subject.with = slices.DeleteFunc(slices.Clone(landing.Tasks), func(id plan.ID) bool { return id == t.ID }); len(subject.with) > 0 {
			subject.authors = authors(s, landing)
		}
		return subject
	}
	for _, id := range slices.Sorted(maps.Keys(t.Latest().BuildsOn)) {
		if s.Task(id).Phase != run.Done {
			subject.ahead = append(subject.ahead, id)
		}
	}
	subject.findings = append(subject.findings, checkFindings(t)...)
	return subject
}

// authors credits each file of the landings to the tasks whose own work changes it. A file that only the landing
// changed, such as a regenerated one, is credited to all the tasks of that landing.
func authors(s *run.State, landings ...run.Landing) map[string][]plan.ID {
	all := map[string][]plan.ID{}
	for _, l := range landings {
		own := map[string][]plan.ID{}
		for _, id := range l.Tasks {
			for _, file := range s.Task(id).Files() {
				own[file] = append(own[file], id)
			}
		}
		for _, file := range s.OwnFiles(l) {
			tasks := own[file]
			if tasks == nil {
				tasks = l.Tasks
			}
			all[file] = addNew(all[file], tasks...)
		}
	}
	return all
}

func addNew(tasks []plan.ID, more ...plan.ID) []plan.ID {
	for _, id := range more {
		if !slices.Contains(tasks, id) {
			tasks = append(tasks, id)
		}
	}
	return tasks
}

func reviewFindings(s *run.State, t *run.Task) (findings []Finding) {
	var task plan.ID
	if t != nil {
		task = t.ID
	}
	for _, f := range s.StandingFindings(t) {
		findings = append(findings, Finding{f.Severity, f.File, f.Line, f.Message, f.Role, task, f.MadeOn})
	}
	return findings
}

// checkFindings returns the failures of built-in checks that name a file and a line. The log has them only as text.
func checkFindings(t *run.Task) (findings []Finding) {
	work := t.Work()
	if work == nil {
		return nil
	}
	for _, failure := range run.Unwaived(t, work.CheckFailures) {
		for _, file := range work.Files {
			if line, message, ok := cutPlace(failure, file); ok {
				findings = append(findings, Finding{Severity: run.MustFix, File: file, Line: line, Message: message, Task: t.ID, madeOn: work.After})
				break
			}
		}
	}
	return findings
}

// cutPlace reads "file:line: message [check]". The line is zero for a check that may mean a line before the change.
func cutPlace(failure, file string) (line int, message string, ok bool) {
	rest, inFile := strings.CutPrefix(failure, file+":")
	number, message, _ := strings.Cut(rest, ": ")
	line, err := strconv.Atoi(number)
	for _, check := range []string{config.CheckDeletedTest, config.CheckTestScript} {
		if strings.HasSuffix(message, "["+check+"]") {
			line = 0
		}
	}
	return line, message, inFile && err == nil
}
