package run_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

const (
	ampleTokens = 1e12
	ampleTime   = document.Duration(1000 * time.Hour)
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

var topics = []string{"schema", "ready"}

// A theme makes some kinds of trouble likely and all others rare. It reaches situations that need several
// things to go wrong together, in a run that is otherwise well.
type theme struct {
	risks    map[string]float64
	maxTasks int
	planned  bool // The planner makes the plan.
	ahead    bool // Tasks work ahead, and every task and the run are reviewed.
}

var themes = []theme{
	{maxTasks: 2, risks: map[string]float64{"reopen": 3, "amend a run that is over": 3, "a plan with a cycle": 2}},
	{maxTasks: 2, risks: map[string]float64{"fail": 4, "errored": 10, "meddle": 1, "amend a run that is over": 3, "a plan with a cycle": 3}},
	{maxTasks: 2, risks: map[string]float64{"reopen": 3, "the pull request": 3, "a busy base": 3, "the base edits source files": 1}},
	{maxTasks: 4, planned: true, risks: map[string]float64{"cannot be done": 7, "demands": 8, "dependencies": 2}},
	{maxTasks: 6, planned: true, risks: map[string]float64{"add": 6, "steer": 5, "answer at once": 3}},
	{maxTasks: 7, risks: map[string]float64{"compensate": 5, "cannot be done": 4, "dependencies": 4, "sync": 10, "push": 2, "undo fails": 3}},
	{maxTasks: 4, risks: map[string]float64{"delete a test": 20, "steer": 1}},
	{maxTasks: 7, risks: map[string]float64{"new signature": 2, "use": 3, "live snapshot": 3, "push": 8, "dependencies": 1}},
	{maxTasks: 7, ahead: true, risks: map[string]float64{"dependencies": 2, "bug": 2, "disapprove": 1, "degrade": 1, "new signature": 1, "use": 2, "kill": 1, "groups": 1}},
	{maxTasks: 7, ahead: true, risks: map[string]float64{"dependencies": 2, "meddle": 3, "steer": 3, "disapprove": 1, "answer at once": 2, "use": 1}},
	{maxTasks: 5, ahead: true, risks: map[string]float64{"dependencies": 1, "stray": 3, "claim": 2, "bug": 2, "semantic conflict": 1, "tests stop running": 8}},
	{maxTasks: 4, ahead: true, risks: map[string]float64{"dependencies": 2, "bug": 3, "contrary": 3, "skip": 2, "answer at once": 3, "flake": 5}},
	{maxTasks: 7, ahead: true, risks: map[string]float64{"dependencies": 1, "meddle": 8, "bug": 2, "degrade": 2}},
}

func newWorld(seed uint64) *world {
	w := &world{
		Rand: rand.New(rand.NewPCG(seed, 0)), repo: repo{commits: map[change.Commit]commit{}},
		now: epoch, troubles: map[string]trouble{}, risks: map[string]float64{}, reached: map[string]bool{},
		state: run.NewState(), replayed: run.NewState(),
	}
	if w.chance(0.5) {
		w.theme = pick(w, themes)
		maps.Copy(w.risks, w.theme.risks)
	}
	files := tree{legacyFile: "fine", "a/1": "old", "b/1": "old", "c/1": "old", "d/1": "old"}
	if w.risk("red base", 0.1) {
		files[legacyFile] = "rotten"
	}
	w.base = w.commitToBase(files, "")
	w.branch, w.baseTip, w.records = w.base, w.base, newRecords(w.base)
	w.outage = w.risk("outage", 0.05)
	paces := []time.Duration{time.Second, 10 * time.Second, time.Minute}
	w.agentPace, w.gatePace = pick(w, paces), pick(w, paces)
	w.rules = w.randomRules()
	w.plan, w.written = w.randomPlan(), w.chance(0.7) && !w.theme.planned
	return w
}

func (w *world) randomRules() run.Rules {
	rules := run.Rules{
		Parallel: 1 + w.IntN(6), ParallelGates: 1 + w.IntN(5),
		Budget: run.Budget{Usage: run.Usage{Tokens: ampleTokens}, Time: ampleTime},
		Roles: map[string]run.Role{
			"developer": {Agent: pick(w, []string{"main", "script"})},
			"backend":   {Agent: "second", LastAgent: "main", OutsideTools: some(w, 0.3, "deploy"), Role: plan.Role{Paths: glob.Set{"a/**", "b/**", "lib/**"}}},
			"qa":        {Agent: "script", Role: plan.Role{ReadOnly: true}, Subscribe: some(w, 0.5, "ready")},
			"planner":   {Agent: "main"}, "judge": {Agent: "second"}, "reviewer": {Agent: "main"}, "red-team": {Agent: pick(w, []string{"main", "second"})},
			run.TestRole: {Agent: "main"}, run.DependencyRole: {Agent: "main"},
			"security": {Agent: "main", Role: plan.Role{Paths: glob.Set{"a/**"}}},
		},
		Unmetered: []string{"script"},
		Toolchain: gatespec.Toolchain{Gates: w.randomGates(), Regenerate: map[string]string{lockFile: "relock"}},
		BaseRef:   when(w.chance(0.7), "refs/heads/main"), PersonAtHand: w.chance(0.5),
		FindGates: w.chance(0.3), Hosted: w.chance(0.15), BaseFirst: w.chance(0.2), LandOnAffected: w.chance(0.4),
		Guarded: glob.Set{"lib/**"}, Shared: glob.Set{sharedFile},
		OnClash: pick(w, []run.Remedy{"", "", "", run.RemedyMail, run.RemedyPause, run.RemedyAsk}), PauseStale: w.chance(0.3),
		TaskReviewers: some(w, 0.25, "reviewer", "security"), FinalReviewers: some(w, 0.3, "red-team", "security"),
	}
	if rules.Speculate = w.theme.ahead || w.chance(0.7); w.theme.ahead {
		rules.TaskReviewers, rules.FinalReviewers = []string{"reviewer"}, []string{"red-team"}
	}
	if w.chance(0.3) {
		rules.Fallbacks = pick(w, []map[string]string{{"main": "second"}, {"main": "second", "second": "main"}, {"second": "main", "main": "script"}})
	}
	if w.risk("few tokens", 0.2) {
		rules.Budget.Tokens = 300 + w.Int64N(2000)
	}
	if w.risk("little money", 0.05) {
		rules.Budget.USD = 1 + float64(w.IntN(3))
	}
	if w.risk("little time", 0.12) {
		rules.Budget.Time = document.Duration(time.Minute + 10*w.agentPace)
	}
	return rules
}

func (w *world) randomGates() (gates []gatespec.Gate) {
	for _, name := range some(w, 0.9, "build", "test", "lint") {
		gates = append(gates, gatespec.Gate{Name: name, Run: name})
	}
	return gates
}

func (w *world) randomPlan() plan.Plan {
	var p plan.Plan
	var group string
	for i := range 1 + w.IntN(cmp.Or(w.theme.maxTasks, 9)) {
		// Groups are runs of neighbours and dependencies point back, so there is no cycle.
		if w.chance(0.4) {
			group = ""
		}
		if group == "" && w.risk("groups", 0.2) {
			group = fmt.Sprint("g", i)
		}
		task := w.randomTask(plan.ID(fmt.Sprint("t", i)), p.Tasks)
		task.Group = group
		p.Tasks = append(p.Tasks, task)
	}
	w.Shuffle(len(p.Tasks), func(i, j int) { p.Tasks[i], p.Tasks[j] = p.Tasks[j], p.Tasks[i] })
	return p
}

func (w *world) randomTask(id plan.ID, others []plan.Task) plan.Task {
	task := plan.Task{
		ID: id, Goal: "goal", Role: "developer", Retries: w.IntN(3), OnFailure: plan.Escalate,
		Reads:       some(w, 0.1, "a/**", "b/1", "c/1", "d/2", sharedFile),
		Constraints: some(w, 0.1, "keep the API"),
		Estimate:    document.Duration(w.IntN(3)) * document.Duration(time.Minute),
		Acceptance: some(w, 0.08, plan.Acceptance{Run: "accept"}, plan.Acceptance{Judge: "it works"}, plan.Acceptance{Manual: "look"},
			plan.Acceptance{Contains: []string{"done"}}, plan.Acceptance{AnyOf: []string{"done", "exists"}}),
	}
	if w.risk("demands", 0.1) {
		task.Acceptance = append(task.Acceptance, plan.Acceptance{Run: "check " + string(id)})
	}
	for _, other := range others {
		if other.ID != id && w.risk("dependencies", 0.2) {
			task.DependsOn = append(task.DependsOn, other.ID)
		}
	}
	switch kind := w.Float64(); {
	case kind < 0.08:
		task.Role = "qa"
	case kind < 0.25:
		task.Role, task.Writes = "backend", glob.Set{pick(w, []string{"a/**", "a/1", "b/**", "b/2", guardedFile})}
	case kind < 0.3:
		task.Writes = glob.Set{"{a,b,c}/**", "!b/2"}
	case kind < 0.8:
		task.Writes = append(glob.Set{pick(w, sourceFiles)}, some(w, 0.12, "c", sharedFile, lockFile)...)
	}
	if task.Role == "developer" && w.chance(0.2) {
		task.Role = run.TestRole
	}
	if len(task.DependsOn) > 0 && w.risk("conditions", 0.2) {
		task.When = &plan.Condition{Task: task.DependsOn[0], Is: "done", Not: w.chance(0.5)}
	}
	for _, branch := range []plan.OnFailure{plan.Degrade, plan.Fail, plan.Compensate} {
		if w.risk(string(branch), 0.2) {
			task.OnFailure = branch
		}
	}
	if w.chance(0.3) && (!w.theme.ahead || w.chance(0.3)) {
		task.Undo = "undo"
	}
	if w.risk("planned topics", 0.03) {
		task.WaitFor = []string{pick(w, topics)}
	}
	return task
}

// changePlan rewrites, adds or drops a task, if the result is a plan.
func (w *world) changePlan() {
	tasks := slices.Clone(w.plan.Tasks)
	i := w.IntN(len(tasks))
	switch w.IntN(3) {
	case 0:
		tasks[i] = w.randomTask(tasks[i].ID, tasks)
		tasks[i].Group = pick(w, tasks).Group
	case 1:
		tasks = append(tasks, w.randomTask(plan.ID(fmt.Sprint("t", w.IntN(12))), tasks))
	default:
		tasks = slices.Delete(tasks, i, i+1)
	}
	if plan.Validate(tasks, w.rules.Vocabulary()) == nil {
		w.plan.Tasks, w.written = tasks, true
	}
}
