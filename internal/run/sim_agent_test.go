package run_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// turn is an agent's journal and workspace, which outlive a crash.
type turn struct {
	run.Turn
	spent, reported run.Usage
	folder
	plan     plannerAnswer
	mail     int  // how much of its task's mail it has been shown
	approves bool // a judge's or reviewer's real opinion
}

func (w *world) takeTurn(j *job) {
	switch {
	case j.turn == nil:
		if !w.failsToStartAhead(j) {
			w.beginTurn(j)
		}
		return
	case j.turn.Ending != "":
	case j.phase == starting:
		j.turn.Ending = run.Crashed // It was under way when the last owner died.
	case j.stop != "" && w.chance(0.6):
		j.turn.Ending = run.Stopped
	case w.meetTrouble(j):
		if j.turn.Ending == "" {
			return
		}
	case w.chance(0.4):
		w.spend(j)
		return
	case j.turn.files != nil && w.useTool(j):
		return
	default:
		w.endTurn(j)
	}
	if j.turn.files == nil {
		j.finish(run.RoleAnswered{Job: j.id, Turn: j.turn.Turn})
		return
	}
	j.finish(run.AttemptEnded{Job: j.id, Turn: j.turn.Turn, Work: w.snapshot(j)})
}

func (w *world) beginTurn(j *job) {
	j.turn = &turn{}
	w.auditPrompt(j)
	order, attempts := j.order.(run.AttemptStarted)
	if !attempts {
		return
	}
	j.turn.folder, j.turn.mail = w.fill(order), w.task(j.task).mail
	if !w.risk("idle", 0.05) {
		w.write(w.task(j.task), &j.turn.folder, order.Attempt)
	}
}

// fill returns the files that an attempt starts with.
func (w *world) fill(order run.AttemptStarted) (f folder) {
	files := w.tree(order.Onto)
	if order.Merge != nil {
		files, _ = w.merge(files, order.Merge.Theirs)
	}
	for _, change := range order.BuildsOn {
		var conflicts []string
		files, conflicts = w.merge(files, change)
		f.baseConflicts = append(f.baseConflicts, conflicts...)
	}
	f.before = w.commit(commit{tree: files})
	if order.Carry != nil {
		files, _ = w.merge(files, order.Carry.Change)
	}
	f.files = maps.Clone(files)
	return f
}

// write puts back what earlier attempts wrote, and does the task anew.
func (w *world) write(t *taskRecord, f *folder, attempt int) {
	files := f.files
	if w.risk("stubborn", 0.15) && attempt > 1 {
		return
	}
	earlier := w.tree(f.before).changed(files)
	clear(files)
	maps.Copy(files, w.tree(f.before))
	if t.merges != nil {
		repairMerge(files, fmt.Sprintf("%s.%d", t.ID, attempt))
	}

	role := w.rules.Roles[t.Role]
	allowed := slices.DeleteFunc(slices.Clone(everyFile), func(file string) bool { return len(role.Paths) > 0 && !role.Paths.Match(file) })
	var targets []string
	if own := t.Writes.Select(allowed); len(own) > 0 {
		targets = append(some(w, 0.4, own...), pick(w, own))
	} else if !role.ReadOnly && (len(t.Writes) > 0 || w.chance(0.7)) {
		targets = some(w, 1, glob.Set(allowed).Select(sourceFiles)[w.IntN(2)]) // They contend for these.
	}
	if w.risk("stray", 0.15) {
		targets = append(targets, pick(w, everyFile))
	}
	if w.risk("delete a test", 0.04) {
		targets = append(targets, legacyFile)
	}
	if w.risk("keep straying", 0.3) {
		targets = append(targets, earlier...)
	}
	content := fmt.Sprintf("%s.%d", t.ID, attempt)
	if w.risk("bug", 0.15) {
		content += ",bug"
	}
	if w.risk("semantic conflict", 0.3) {
		content += pick(w, []string{",renames", ",calls"})
	}
	if w.risk("miss", 0.15) {
		content += ",misses(" + string(t.ID) + ")"
	}
	for _, file := range targets {
		if files[file] = content; merges(file) {
			files[file] = strings.TrimSpace(w.tree(f.before)[file] + " " + content)
		} else if slices.Contains(sourceFiles, file) {
			files[file] += w.code(w.tree(f.before)[file])
		}
	}
}

func (w *world) metered(j *job) bool {
	return reservationOf(j.order).Agent != "script" || w.risk("scripts report", 0.3)
}

func (w *world) spend(j *job) {
	tokens := 1 + w.Int64N(200)
	j.turn.spent = j.turn.spent.Plus(run.Usage{Tokens: tokens, USD: float64(tokens) / 1024})
	if w.metered(j) && w.chance(0.5) {
		j.turn.reported = j.turn.spent
		w.must(run.UsageReported{Job: j.id, Cost: run.Cost{Usage: j.turn.spent}})
	}
}

func (w *world) endTurn(j *job) {
	t := j.turn
	t.Ending, t.Output = run.Finished, "done"
	t.spent = t.spent.Plus(run.Usage{Tokens: 50})
	t.Cost = w.costOf(j)
	for _, ending := range []run.Ending{run.Errored, run.Errored, run.TimedOut, run.Crashed, run.Denied} {
		if w.risk(string(ending), 0.04) {
			t.Ending, t.Detail = ending, fmt.Sprint("trouble ", w.IntN(3))
		}
	}
	switch order, asksRole := j.order.(run.RoleAsked); {
	case w.risk("babble", 0.1):
		t.Output = "I would rather not say."
	case order.Verdict.Kind == run.FromPlanner:
		t.Output = w.answerAsPlanner(j, order.Purpose)
	case !asksRole && w.risk("cannot be done", 0.06):
		t.Output = "I have looked.\n" + run.CannotBeDone + " it needs two tasks"
	case asksRole:
		t.approves = !w.risk("disapprove", 0.3)
		t.Output = w.opinion(j.task, order, t.approves)
	}
}

func (w *world) opinion(task plan.ID, order run.RoleAsked, approves bool) string {
	switch kind := order.Verdict.Kind; {
	case kind == run.FromJudge:
		return fmt.Sprintf(`{"pass": %t}`, approves)
	case approves && task != "" && w.chance(0.3):
		return `{"findings": [{"severity": "must-fix", "file": "untouched", "line": 1, "message": "noise"}]}`
	case approves:
		return `{"findings": []}`
	}
	files := append(w.tree(order.Change.Before).changed(w.tree(order.Change.After)), "")
	return fmt.Sprintf(`{"findings": [{"severity": "must-fix", "file": %q, "message": "wrong"}]}`, pick(w, files))
}

// useTool may call one of the team's tools. The rules may refuse the call.
func (w *world) useTool(j *job) bool {
	t := w.task(j.task)
	var in run.Input
	switch {
	case w.risk("send", 0.08):
		in = run.SendMail{Job: j.id, To: pick(w, w.tasks).ID, Text: "hello"}
	case w.risk("live snapshot", 0.25):
		in = w.liveSnapshot(j)
	case w.risk("query", 0.1):
		in = w.query(j)
	case w.risk("checkpoint", 0.04):
		in = run.Checkpointed{Job: j.id, Work: w.snapshot(j), Patch: "a patch"}
	case w.risk("claim", 0.1):
		in = run.LeaseClaimed{Job: j.id, Paths: glob.Set{pick(w, everyFile)}, Why: "needed"}
	case w.risk("add", 0.04):
		spec := w.randomTask(plan.ID(fmt.Sprint("added", w.IntN(4))), w.plan.Tasks)
		if w.chance(0.5) {
			spec.Group = t.Group
		}
		in = run.AddTask{Job: j.id, Spec: []byte(toJSON(spec))}
	case w.risk("publish", 0.08):
		in = run.TopicPublished{Job: j.id, Topic: pick(w, topics)}
	case w.risk("await", 0.02):
		in = run.TopicAwaited{Job: j.id, Topic: pick(w, topics)}
	case w.risk("ask", 0.02):
		in = run.AskPerson{Job: j.id, Text: "may I?"}
	case w.risk("chatter", 0.05):
		in = pick(w, []run.Input{
			run.ApproachStated{Job: j.id, Text: "so", Paths: glob.Set{pick(w, everyFile)}},
			run.GatesCalled{Job: j.id},
			run.GatesReturned{Job: j.id},
			run.DecisionRecorded{Job: j.id, Text: "thus"},
			run.ReportGiven{Job: j.id, Report: run.Report{Summary: "that"}},
			run.ToolCalled{Job: j.id, Task: j.task, Tool: "tasks"},
			run.SandboxRefused{Job: j.id, SandboxRefusal: run.SandboxRefusal{Access: "read", Target: "/srv"}},
		})
	case w.risk("effect", 0.08):
		w.callEffect(j)
		return true
	case j.turn.mail < t.mail && w.chance(0.5):
		if _, err := w.post(run.CollectMail{Job: j.id}); err == nil {
			j.turn.mail = t.mail
		}
		return true
	default:
		return false
	}
	_, _ = w.post(in)
	return true
}

func (w *world) callEffect(j *job) {
	key := fmt.Sprint("ticket", w.IntN(2))
	decision, err := w.post(run.EffectStarted{Job: j.id, Call: key, Key: key, Approval: w.chance(0.2)})
	w.reach("an effect is not repeated", err == nil && len(decision.Events) == 0)
	if len(decision.Events) == 0 || decision.Events[0].Type() != "effect.started" {
		return
	}
	w.require(w.effects[key] <= w.repeatsAllowed[key], "effects: %s was repeated without permission", key)
	failed := w.chance(0.2)
	if !failed {
		w.effects[key]++
	}
	if w.chance(0.2) {
		w.kill()
	} else {
		w.must(run.EffectEnded{Key: key, Result: "opened", Failed: failed})
	}
}

func toJSON(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
