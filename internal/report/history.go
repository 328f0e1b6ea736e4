package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// history is a run's state, with the timelines and finished jobs that the state does not keep.
type history struct {
	*run.State
	// The timelines end at drawn. No activity has changed between drawn and now.
	drawn, now Duration
	// timelines has one for each task, and the run's own under the empty id.
	timelines map[plan.ID]*timeline
	// longWaits has an entry for each task, in the order of the tasks. It is only a cache.
	longWaits []longWait
	// jobsOnly leaves the timelines empty, which saves a pass over every task for each event.
	jobsOnly bool
	// moments leaves out those at which no activity changed. latest is the present one, in any case.
	moments []moment
	latest  moment
	jobs    []*job // in the order of their starts
	running map[run.JobID]*job

	causes  map[plan.ID]run.Cause // of a task's next attempt
	holders map[plan.ID]plan.ID   // of the lease that a task waits for

	outcomes Outcomes
	gain     gainRecord
}

// A moment stands for all events with the same time. The first event records an input, and the rules added
// the others because of it.
type moment struct {
	at   Duration
	task plan.ID
	// ended is the job whose outcome the first event is, if any.
	ended *job
	// from is the job that posted the first event and goes on, if other steps can start because of that.
	from *job
	// granted is set if the first event is the host's grant of a slot.
	granted bool
	// asked is set if the run asked its host for a slot at this moment, or gave one back by ending a turn.
	asked bool
}

type job struct {
	// Span has the job's main work, and its whole time. parts divides that time into the work and any waits.
	Span
	parts timeline
	id    run.JobID
	task  plan.ID
	order run.Body
	role  string
	bill  run.Account
	// stopped is when the job was told to stop, or zero.
	stopped Duration
	// inGates is set while its agent waits for run_gates, which it called at calledGates. gateFailed is set if a
	// gate has failed since.
	inGates, gateFailed bool
	calledGates         Duration
	// succeeded is set for a turn that has finished, and failed for a job whose outcome is [JobFailed].
	succeeded, failed bool
	// unreported is set for a turn that has not ended, and has reported no cost.
	unreported bool
	// wasted is set if its result was thrown away because of working ahead.
	wasted bool
}

func newHistory() *history {
	return &history{
		State: run.NewState(), timelines: map[plan.ID]*timeline{"": {}}, running: map[run.JobID]*job{},
		causes: map[plan.ID]run.Cause{}, holders: map[plan.ID]plan.ID{}, gain: newGainRecord(),
	}
}

func (h *history) read(log Log) error {
	for e, err := range log {
		if err != nil {
			return err
		}
		h.record(e)
	}
	return nil
}

func (h *history) record(e run.Event) {
	awakeUntil := e.Time
	if slept, ok := e.Body.(run.Slept); ok {
		awakeUntil = awakeUntil.Add(-slept.For)
	}
	matters := !h.changesNoActivity(e)
	if h.advance(awakeUntil); matters {
		h.draw()
	}
	h.Apply(e)
	var from *job
	switch b := e.Body.(type) {
	case run.CandidateBuilt:
		from = h.running[b.Job]
	case run.GateRan:
		from = h.running[b.Job]
		from.gateFailed = from.gateFailed || b.Outcome == run.GateFailed && !slices.Contains(h.GateSet.AllowedFailures, b.Gate)
	case run.JobWaiting:
		from = h.running[b.Job]
	case run.GatesCalled:
		from = h.running[b.Job]
		from.inGates, from.calledGates, from.gateFailed = true, h.now, false
	case run.GatesReturned:
		from = h.running[b.Job]
		if from.inGates = false; from.gateFailed {
			h.markFailed(from, from.calledGates, Gates)
		}
	case run.EarlyStartFailed: // No agent has run, and the next attempt takes this one's place.
		j := h.running[b.Job]
		h.causes[j.task] = j.Cause
		h.countAsWait(j, Doing{Activity: Dependency, For: j.order.(run.AttemptStarted).Ahead[0]})
	case run.SentBack:
		if b.Cause != run.ProviderFailed {
			h.causes[e.Task] = b.Cause
		}
	case run.PlanAccepted, run.TaskEnded, run.TaskRestored: // A task may now wait for another of its dependencies.
		clear(h.longWaits)
	case run.LeaseAwaited:
		h.holders[e.Task] = b.Holder
	case run.JobStopping:
		h.running[b.Job].stopped = h.now
	case run.AttemptEnded:
		h.endTurn(h.running[b.Job], b.Turn.Ending, b.Bill)
	case run.RoleAnswered:
		h.endTurn(h.running[b.Job], b.Turn.Ending, b.Bill)
	}
	if j := h.Jobs[run.JobID(e.Seq)]; j != nil {
		h.begin(j)
	}
	if id, outcome := h.outcomes.Record(e); outcome == JobFailed {
		h.fail(id)
	}
	h.recordGain(e)
	ended := h.updateJobs()
	if h.latest.at < h.now {
		_, granted := e.Body.(run.SlotGranted)
		h.latest = moment{at: h.now, task: e.Task, ended: ended, from: from, granted: granted}
	}
	if n := len(h.moments); matters && (n == 0 || h.moments[n-1].at < h.now) {
		h.moments = append(h.moments, h.latest)
	}
	if _, asks := e.Body.(run.SlotRequested); asks || ended != nil && ended.role != "" {
		h.moments[len(h.moments)-1].asked = true
	}
}

// endTurn records the bill of an agent's turn. If the provider turned it away, its time becomes a wait.
func (h *history) endTurn(j *job, ending run.Ending, bill run.Bill) {
	if j.bill, j.succeeded = bill.Account(), ending == run.Finished; !ending.ByProvider() {
		return
	}
	if j.Activity == Agent { // The next attempt goes on with the same work.
		h.causes[j.task] = cmp.Or(j.Cause, run.ProviderFailed)
	}
	if run.TurnedAway(ending, bill) {
		h.countAsWait(j, Doing{Activity: Provider})
	}
}

// fail records that a job has ended against the work.
func (h *history) fail(id run.JobID) {
	i, found := slices.BinarySearchFunc(h.jobs, id, func(j *job, id run.JobID) int { return cmp.Compare(j.id, id) })
	if !found {
		return
	}
	j := h.jobs[i]
	// A later event may name the job again, when other gates have run since.
	if !j.failed && (j.Activity == Gates || j.Activity == Checks || j.Activity == Review) {
		h.markFailed(j, j.Start, j.Activity)
	}
	j.failed = true
}

// markFailed marks the time that a job has spent on an activity since a time.
func (h *history) markFailed(j *job, since Duration, activity Activity) {
	j.parts.markFailed(since, activity)
	if j.stopped > 0 { // The timelines may show the job that has replaced it.
		return
	}
	tasks := []plan.ID{j.task}
	if order, ok := j.order.(run.VerifyStarted); ok && !order.Revert {
		_, tasks = DescribeJob(run.Event{Body: order})
	}
	for _, task := range tasks {
		if t := h.timelines[task]; t != nil {
			t.markFailed(since, activity)
		}
	}
}

// countAsWait turns the time of a job that did no work into a wait.
func (h *history) countAsWait(j *job, wait Doing) {
	j.parts.relabel(j.Start, j.Doing, wait)
	if t := h.timelines[j.task]; t != nil {
		t.relabel(j.Start, j.Doing, wait)
	}
	j.Doing = wait
}

// doing returns what a running job is doing now: its main work, unless it waits for run_gates or for something
// outside the run.
func (h *history) doing(id run.JobID) Doing {
	switch h.Jobs[id].Wait.On {
	case run.OnProvider:
		return Doing{Activity: Provider}
	case run.OnWorker:
		return Doing{Activity: Worker}
	case run.OnPerson:
		return Doing{Activity: Person}
	}
	if h.running[id].inGates {
		return Doing{Activity: Gates}
	}
	return h.running[id].Doing
}

// changesNoActivity reports whether the timelines can ignore an event. That is true of most events of a long
// log, and saves a pass over every task.
func (h *history) changesNoActivity(e run.Event) bool {
	switch e.Body.(type) {
	case run.UsageReported, run.ToolCalled, run.GateRan, run.SandboxRefused:
		return len(h.PausedAgents()) == 0
	}
	return false
}

func (h *history) advance(to time.Time) {
	if h.Live {
		h.now += Duration(max(to.Sub(h.Now), 0))
	}
}

// upTo returns a copy whose timelines reach to a time. h can still record more events.
func (h *history) upTo(now time.Time) *history {
	c := *h
	c.longWaits = nil
	c.timelines, c.running, c.jobs = map[plan.ID]*timeline{}, map[run.JobID]*job{}, slices.Clone(h.jobs)
	for task, t := range h.timelines {
		c.timelines[task] = new(slices.Clone(*t))
	}
	for id, j := range h.running {
		c.running[id] = new(*j)
		c.running[id].parts = slices.Clone(j.parts)
		c.jobs[slices.Index(c.jobs, j)] = c.running[id]
	}
	c.advance(now)
	c.draw()
	return &c
}

// draw extends the timelines to now, with each task's present activity.
func (h *history) draw() {
	start := h.drawn
	if h.drawn = h.now; start == h.now {
		return
	}
	for id, j := range h.running {
		j.End = h.now
		j.parts.extend(Span{h.doing(id), start, h.now})
	}
	if h.jobsOnly {
		return
	}
	scene := h.scene()
	h.timelines[""].extend(Span{scene.ofRun(), start, h.now})
	h.drawTasks(scene, start)
}

func (h *history) timeline(task plan.ID) timeline {
	if t := h.timelines[task]; t != nil {
		return *t
	}
	return timeline{}
}

func (h *history) begin(started *run.Job) {
	j := &job{Span: Span{Start: h.now, End: h.now}, id: started.ID, task: started.Task, order: started.Order, role: started.Reservation.Role}
	switch order := started.Order.(type) {
	case run.AttemptStarted:
		j.Doing = Doing{Activity: Agent, Attempt: order.Counted()}
		if order.Submission != nil {
			j.Doing, j.role = Doing{Activity: Checks}, ""
		} else if j.Attempt > 1 {
			j.Cause = cmp.Or(h.causes[j.task], run.Interrupted)
		}
		delete(h.causes, j.task)
		delete(h.holders, j.task)
	case run.RoleAsked:
		j.Activity = Review
		if order.Verdict.Kind == run.FromPlanner {
			j.Activity = Planning
		}
	case run.BaselineStarted, run.VerifyStarted:
		j.Activity = Gates
	case run.LandStarted:
		j.Activity = Landing
	case run.BaseCheckStarted:
		j.Activity = Sync
	case run.UndoStarted:
		j.Activity = Undo
	default:
		j.Activity = Other
	}
	h.jobs, h.running[started.ID] = append(h.jobs, j), j
}

// updateJobs updates the cost of the running jobs, and returns a job that has just ended, if any.
func (h *history) updateJobs() (ended *job) {
	for id, j := range h.running {
		now := h.Jobs[id]
		if j.unreported = now != nil && isUnreported(now); now == nil {
			ended = j
			delete(h.running, id)
		} else if now.Used != (run.Cost{}) {
			j.bill = run.Bill{Cost: now.Used, Unknown: true}.Account() // until its bill comes
		}
	}
	return ended
}

func (h *history) runningInOrder() []run.JobID { return slices.Sorted(maps.Keys(h.running)) }
