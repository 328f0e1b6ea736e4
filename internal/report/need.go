package report

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Need is one thing that waits for a person.
type Need struct {
	ID       string           `json:"id" jsonschema:"It changes when the question, its evidence, the plan or the work does, and when the question is asked again."`
	Run      run.ID           `json:"run,omitempty" jsonschema:"A need of the kind server has none."`
	Task     plan.ID          `json:"task,omitempty"`
	Kind     run.QuestionKind `json:"kind"`
	Text     string           `json:"text"`
	Goal     string           `json:"goal,omitempty" jsonschema:"The task's goal, shortened."`
	Answer   string           `json:"answer,omitempty" jsonschema:"The last answer of the task's agent, or the summary of its report, shortened."`
	Failures []string         `json:"failures,omitempty" jsonschema:"The first 20 lines of the evidence that say what has failed."`
	Evidence string           `json:"evidence,omitempty" jsonschema:"Of a plan, its YAML. Of an amendment, the tasks that it adds, changes and drops."`
	Sides    []Side           `json:"sides,omitempty" jsonschema:"Both sides of a clash, in place of evidence."`
	Files    []string         `json:"files,omitempty" jsonschema:"What the task's work changes."`
	Verbs    []run.Verb       `json:"verbs" jsonschema:"The answers that fit, the likeliest first. With none, do what next says, or else resume the run or mend the server's problem."`
	Next     string           `json:"next,omitempty" jsonschema:"It is submit for a task that a person has taken: they work in its folder, and then hand it in."`
	Folder   string           `json:"folder,omitempty" jsonschema:"The folder of a taken task, on the machine of the person who took it."`
	NoteHint string           `json:"noteHint,omitempty" jsonschema:"What to write in the answer's note, if the note has a special meaning."`
}

// Side is one task's version of the lines that two tasks edit.
type Side struct {
	Task  plan.ID `json:"task"`
	Patch string  `json:"patch"`
}

// ServerProblem is the kind of a need that belongs to no run. It has no answer, and ends with its cause.
const ServerProblem run.QuestionKind = "server"

// ServerNeed returns the need for a server's problem. key tells the problem from the server's other problems.
func ServerNeed(key, text, evidence string) Need {
	return Need{ID: needID(key, evidence), Kind: ServerProblem, Text: text, Evidence: evidence, Verbs: []run.Verb{}}
}

func needID(parts ...any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Needs lists everything that a run needs a person for. A run that is done, failed or cancelled needs
// a person only for its obstacles, such as a failed delivery.
func Needs(s *run.State) []Need {
	needs := []Need{}
	add := func(task plan.ID, q run.Question, verbs []run.Verb) {
		n := Need{Run: s.ID, Task: task, Kind: q.Kind, Text: q.Text, Failures: Failures(q), Evidence: q.Evidence, Verbs: append([]run.Verb{}, verbs...)}
		if n.ID = string(q.ID); q.ID == "" { // The need to resume a run is no question of the rules.
			n.ID = needID(s.ID, q)
		}
		if t := s.Task(task); t != nil {
			n.Goal, n.Files = english.Shorten(t.Goal, maxNeedGoal), LatestWork(t).Files
			n.Answer = english.Shorten(AgentAnswer(t.Output(), t.Report()), maxNeedAnswer)
		}
		if n.NoteHint = NoteHint(q); AwaitsSubmission(q) {
			n.Next, n.Folder = "submit", folderOf(s.Task(task))
		}
		if n.Sides = sides(q); n.Sides != nil {
			n.Evidence = ""
		}
		needs = append(needs, n)
	}
	if s.End.Status.Over() {
		for _, q := range s.Questions {
			if q.Kind.IsObstacle() {
				add("", q, q.Verbs())
			}
		}
		return needs
	}
	if q, ok := resumeNeed(s); ok {
		add("", q, nil)
	}
	for _, q := range s.Questions {
		if q.Kind == run.ConfirmPlan {
			q.Evidence = string(s.Plan().YAML())
		}
		add("", q, OfferedVerbs(q, ""))
	}
	for _, t := range s.Tasks {
		if t.Question != nil {
			add(t.ID, *t.Question, OfferedVerbs(*t.Question, t.ID))
		}
	}
	return needs
}

// AwaitsSubmission reports whether a question ends when the person who took its task hands in their work.
func AwaitsSubmission(q run.Question) bool { return q.Kind == run.Taken || q.Kind == run.Returned }

// NoteHint says what to write in the note of an answer, if the note has a special meaning for the question.
func NoteHint(q run.Question) string {
	switch q.Kind {
	case run.PlannerAsks:
		return "Write your answers in the note. Without a note, the planner decides."
	case run.ConfirmAmendment:
		return "Reject with a note to have the planner try again, or without one to withdraw the amendment."
	default:
		return ""
	}
}

// OfferedVerbs lists the answers that views offer to a question about a task or, with no task, about the run.
func OfferedVerbs(q run.Question, task plan.ID) []run.Verb {
	if q.Kind == run.Taken {
		return nil
	}
	if task == "" && slices.Equal(q.Verbs(), []run.Verb{run.Retry, run.Approve}) {
		return []run.Verb{run.Retry} // Approve would do the same.
	}
	return q.VerbsFor(task)
}

// LatestWork returns a task's live snapshot while its agent works, and otherwise its last saved work.
func LatestWork(t *run.Task) run.Work {
	switch {
	case t.Phase == run.Working && t.Latest().LiveSnapshot != nil:
		return *t.Latest().LiveSnapshot
	case t.Work() != nil:
		return *t.Work()
	}
	return run.Work{}
}

// sideHeading matches no line of a patch, because git begins each line with a mark or a space.
var sideHeading = regexp.MustCompile(`(?m)^(\w\S*) has:\n`)

func sides(q run.Question) (found []Side) {
	if q.Kind != run.Clashing {
		return nil
	}
	patches := sideHeading.Split(q.Evidence, -1)
	for i, heading := range sideHeading.FindAllStringSubmatch(q.Evidence, -1) {
		found = append(found, Side{plan.ID(heading[1]), patches[i+1]})
	}
	return found
}
