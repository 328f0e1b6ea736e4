package run_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// resume is what a person does with a run that is not live.
func (w *world) resume() {
	w.passTo(w.now.Add(time.Minute))
	w.workUnattended()
	for w.risk("meddle while not live", 0.2) {
		w.meddle()
	}
	for w.risk("steer while not live", 0.15) {
		w.steer()
	}
	if w.state.End.Status.Over() && w.risk("amend a run that is over", 0.3) {
		w.amend()
	}
	for w.risk("an input from outside while not live", 0.15) {
		w.hearFromOutside()
	}
	if w.state.End.Status == run.RunDone && w.risk("the pull request", 0.3) {
		w.followPullRequest()
	}
	for answers := 0; answers < 20 && !w.risk("ignore questions", 0.1) && w.answer(); answers++ {
		w.reach("answered while not live", true)
	}
	w.changeSettings()
	// A landing that was under way reconciles the branch itself.
	if w.branch != w.head && count[run.LandStarted](w) == 0 {
		w.must(w.movedByPerson(0))
	}
	if w.risk("replan", 0.15) {
		w.changePlan()
	}
	opened := run.Opened{Rules: w.rules, AllowRed: w.risk("allow red", 0.15), PlanOnly: w.risk("plan only", 0.03)}
	if w.written {
		opened.Plan = &plan.Plan{Tasks: w.plan.Tasks}
	}
	if _, err := w.post(opened); err != nil {
		tooLate := w.state.End.Status == run.RunDone && strings.Contains(err.Error(), "the change to it is not applied")
		w.require(tooLate || strings.Contains(err.Error(), "does not fit"), "refusal: the run cannot be resumed: %v", err)
		opened.Plan = nil
		w.must(opened)
	}
}

func (w *world) changeSettings() {
	if budget := &w.rules.Budget; w.state.End.Status == run.RunPaused && !w.risk("stingy", 0.2) {
		budget.Tokens, budget.USD, budget.Time = min(2*budget.Tokens, 1000*ampleTokens), 2*budget.USD, min(2*budget.Time, ampleTime)
	}
	if w.risk("new settings", 0.1) {
		fresh := w.randomRules()
		fresh.Budget, fresh.FindGates, fresh.BaseRef = w.rules.Budget, w.rules.FindGates, w.rules.BaseRef
		w.rules = fresh
	}
}

// answer answers one open question, if there is any. Once w.calm is set, the answer
// is one that lets the work go on.
func (w *world) answer() bool {
	var task plan.ID
	var q run.Question
	if asked := slices.DeleteFunc(slices.Clone(w.state.Tasks), func(t *run.Task) bool { return t.Question == nil }); len(w.state.Questions) > 0 {
		q = pick(w, w.state.Questions)
	} else if len(asked) > 0 && !w.state.Compensating {
		t := pick(w, asked)
		task, q = t.ID, *t.Question
	} else {
		return false
	}
	if q.Kind == run.Taken || q.Kind == run.Returned && (w.calm || w.chance(0.6)) {
		w.submitTask(task)
		return true
	}
	a := run.Answer{Verb: q.Verbs()[0], Task: task, Note: w.note()}
	if (q.Kind == run.RetriesExhausted || q.Kind == run.Returned) && slices.Contains(q.Verbs(), run.Approve) {
		a.Verb = run.Approve
	}
	if task == "" && len(w.state.Questions) > 1 || w.chance(0.7) {
		a.Question = q.ID
	}
	if w.risk("contrary", 0.3) || q.Kind == run.ConfirmAmendment && !w.calm && w.chance(0.5) {
		a.Verb = pick(w, q.Verbs())
	}
	if task != "" && w.risk("skip", 0.15) {
		a.Verb = run.Skip
	}
	if a.Verb == run.Reply {
		a.Note = w.word()
	}
	if (q.Kind == run.RedBase || q.Kind == run.WorkspaceDiffers) && a.Verb == run.Retry {
		w.outage = false
	}
	if q.Kind == run.UndoFailed && q.Undo == "" && (w.calm || a.Verb == run.Skip) {
		w.require(w.personCommits || w.outage, "compensation: the revert cannot land, although only tasks moved the branch")
		w.pushCommit(w.tree(w.commits[w.branch].base))
		a.Verb = run.Skip
	}
	w.must(a)
	return true
}

// meddle does what a person may do at any moment, whether or not it fits.
func (w *world) meddle() {
	task := w.anyTask()
	w.answerLate()
	if w.chance(0.2) {
		_, _ = w.post(run.Probe{})
	}
	switch w.IntN(6) {
	case 0:
		w.reach("cancelled while landing", count[run.LandStarted](w) > 0)
		w.reach("cancelled with jobs left by a dead owner", !w.state.Live && len(w.jobs) > 0)
		_, _ = w.post(run.Cancel{Reason: "enough"})
	case 1:
		_, _ = w.post(run.SendMail{To: task, Text: w.word()})
	case 2:
		w.push()
	default:
		verb := pick(w, []run.Verb{run.Approve, run.Reject, run.Retry, run.Retry, run.Skip, run.CancelTask})
		_, _ = w.post(run.Answer{Verb: verb, Task: pick(w, []plan.ID{task, task, ""}), Note: w.note()})
	}
}

// answerLate answers from a page that is out of date. The audit fails if the rules take the answer.
func (w *world) answerLate() {
	if len(w.closedQuestions) > 0 {
		_, _ = w.post(run.Answer{Verb: pick(w, []run.Verb{run.Approve, run.Reject, run.Retry, run.Skip}), Question: pick(w, w.closedQuestions)})
		w.reach("a late answer is refused", true)
	}
}

// editPlan shuffles the plan that the run shows, and may give it another goal.
func (w *world) editPlan() {
	p := w.state.Plan()
	p.Tasks = slices.DeleteFunc(p.Tasks, func(t plan.Task) bool { return w.state.Task(t.ID).AddedBy != "" })
	for i, t := range p.Tasks {
		p.Tasks[i] = w.state.Task(t.ID).Task
	}
	w.Shuffle(len(p.Tasks), func(i, j int) { p.Tasks[i], p.Tasks[j] = p.Tasks[j], p.Tasks[i] })
	if w.chance(0.3) {
		p.Goal = "goal\n" + w.word()
	}
	_, _ = w.post(run.EditPlan{Plan: p})
}

func (w *world) anyTask() plan.ID {
	if len(w.tasks) == 0 {
		return "nobody"
	}
	return pick(w, w.tasks).ID
}

// steer is a person who changes the goal or the plan, takes over or syncs, at any moment.
func (w *world) steer() {
	switch task := w.anyTask(); w.IntN(11) {
	case 10:
		w.editPlan()
	case 0, 1, 2:
		w.amend()
	case 3:
		w.changePlan()
		_, _ = w.post(run.RevisePlan{Plan: plan.Plan{Tasks: w.plan.Tasks}})
	case 4:
		w.sync()
	case 5:
		if w.knownTask(task) != nil {
			w.submitTask(task)
		}
	default:
		if open := slices.DeleteFunc(slices.Clone(w.tasks), func(t *taskRecord) bool { return t.ended != "" }); len(open) > 0 && w.chance(0.8) {
			task = pick(w, open).ID
		}
		w.takeTask(task)
	}
}

// amend adds to the goal, edits it, or takes back an edit. The person may then withdraw the amendment.
func (w *world) amend() {
	amend := run.Amend{Text: w.word(), Confirm: w.chance(0.3)}
	if w.chance(0.25) {
		amend.Text, amend.Goal = "", pick(w, []string{"goal\n" + amend.Text, w.goal})
	}
	if _, err := w.post(amend); err == nil && w.chance(0.1) {
		_, _ = w.post(run.Answer{Verb: run.Reject, Note: w.note()})
	}
}

func (w *world) sync() {
	if w.chance(0.7) {
		w.moveBase()
	}
	_, _ = w.post(run.Sync{})
}

func (w *world) push() {
	files := maps.Clone(w.tree(w.branch))
	files[pick(w, slices.Concat(sourceFiles, contractFiles, contractFiles))] = fmt.Sprint("person.", len(w.commits), pick(w, []string{"", "", ",bug"}), w.code(""))
	w.pushCommit(files)
}

// pushCommit adds a person's commit to the branch. The rules hear of it at the
// next landing or resume, or sometimes at once.
func (w *world) pushCommit(files tree) {
	w.branch, w.personCommits = w.commit(commit{tree: files, parent: w.branch}), true
	if w.calm || w.chance(0.5) {
		_, _ = w.post(w.movedByPerson(0))
	}
}
