package run

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	quickjson "github.com/segmentio/encoding/json"

	"github.com/symphony/symphony/internal/plan"
)

// Version is the format of the events that this release writes. It rises when
// an older release would misread them.
const Version = 1

// Event is one entry of a run's log.
type Event struct {
	// Seq counts the run's events from 1, without gaps.
	Seq  int64
	Time time.Time
	// Task is the task that the event is about, if any.
	Task plan.ID
	Body Body
}

// Body is the content of an event. Each type of event has its own type of body.
type Body interface {
	apply(*State, Event)
}

// bodies maps the name of each event type to its body. The names are part of the stored format.
var bodies = map[string]Body{
	"run.created":     Created{},
	"run.opened":      Opened{},
	"run.abandoned":   Abandoned{},
	"run.halting":     Halting{},
	"run.ended":       Ended{},
	"run.notice":      Notice{},
	"notice.ended":    NoticeEnded{},
	"run.slept":       Slept{},
	"run.ticked":      Tick{},
	"plan.accepted":   PlanAccepted{},
	"plan.arranged":   PlanArranged{},
	"job.taken":       JobTaken{},
	"job.lost":        JobLost{},
	"job.waiting":     JobWaiting{},
	"job.stalled":     JobStalled{},
	"job.stopping":    JobStopping{},
	"job.failed":      JobFailed{},
	"job.dropped":     JobDropped{},
	"agent.spent":     UsageReported{},
	"agent.throttled": AgentPaused{},
	"agent.resumed":   AgentResumed{},
	"slot.requested":  SlotRequested{},
	"slot.awaited":    SlotAwaited{},
	"slot.granted":    SlotGranted{},
	"slot.returned":   SlotReturned{},
	"slot.refused":    SlotsRefused{},
	"slot.allowed":    SlotsAllowed{},

	"sandbox.refused": SandboxRefused{},

	"task.added":        TaskAdded{},
	"task.sent_back":    SentBack{},
	"task.submitted":    Submitted{},
	"task.cleared":      VerdictPassed{},
	"task.vetted":       ReviewPassed{},
	"task.parked":       Parked{},
	"task.ended":        TaskEnded{},
	"task.restored":     TaskRestored{},
	"attempt.started":   AttemptStarted{},
	"attempt.ended":     AttemptEnded{},
	"attempt.premature": EarlyStartFailed{},
	"lease.awaited":     LeaseAwaited{},
	"lease.widened":     LeaseWidened{},
	"lease.claimed":     LeaseClaimed{},

	"context.queried":    SymbolsQueried{},
	"context.warned":     ChangeWarning{},
	"contract.amended":   ContractAmended{},
	"contract.follows":   FollowUpLinked{},
	"contract.announced": ExportsAnnounced{},
	"arbiter.glimpsed":   SnapshotTaken{},
	"arbiter.clash":      Clash{},
	"task.checkpointed":  Checkpointed{},
	"gate.repair":        RepairRound{},

	"consult.started":  RoleAsked{},
	"consult.ended":    RoleAnswered{},
	"consult.unusable": AnswerUnusable{},
	"review.done":      Reviewed{},
	"review.round":     FinalRound{},
	"review.outdated":  FinalReviewOutdated{},

	"baseline.started": BaselineStarted{},
	"baseline.ended":   BaselineEnded{},
	"gate.ran":         GateRan{},
	"gate.called":      GatesCalled{},
	"gate.returned":    GatesReturned{},
	"gate.excused":     FailuresAllowed{},
	"queue.joined":     Enqueued{},
	"queue.left":       Dequeued{},
	"verify.started":   VerifyStarted{},
	"verify.built":     CandidateBuilt{},
	"verify.ended":     VerifyEnded{},
	"verify.discarded": VerifyDiscarded{},
	"land.started":     LandStarted{},
	"land.ended":       Landed{},
	"branch.moved":     BranchMoved{},

	"person.asked":       PersonAsked{},
	"person.answered":    PersonAnswered{},
	"question.withdrawn": QuestionWithdrawn{},

	"person.relayed":    Relayed{},
	"run.continued":     Continued{},
	"run.crosses":       OverlapsRun{},
	"goal.edited":       GoalEdited{},
	"feedback.received": Feedback{},
	"merge.ordered":     MergeOrdered{},

	"person.directed":     Direction{},
	"amendment.requested": Amend{},
	"amendment.proposed":  AmendmentProposed{},
	"amendment.ended":     AmendmentEnded{},
	"task.stuck":          TaskStuck{},
	"task.taken":          Take{},
	"folder.opened":       FolderOpened{},
	"folder.submitted":    Submission{},
	"base.sync":           Sync{},
	"base.checking":       BaseCheckStarted{},
	"base.checked":        BaseChecked{},

	"compensation.started": CompensationStarted{},
	"compensation.ended":   CompensationEnded{},
	"undo.started":         UndoStarted{},
	"undo.ended":           UndoEnded{},

	"mail.sent":       MailSent{},
	"mail.delivered":  MailDelivered{},
	"topic.published": TopicPublished{},
	"topic.awaited":   TopicAwaited{},
	"agent.approach":  ApproachStated{},
	"agent.decision":  DecisionRecorded{},
	"agent.reported":  ReportGiven{},
	"tool.called":     ToolCalled{},
	"effect.started":  EffectStarted{},
	"effect.ended":    EffectEnded{},
}

var typeNames = func() map[reflect.Type]string {
	names := make(map[reflect.Type]string, len(bodies))
	for name, body := range bodies {
		names[reflect.TypeOf(body)] = name
	}
	return names
}()

// Type names the kind of event, such as "attempt.started".
func (e Event) Type() string { return typeNames[reflect.TypeOf(e.Body)] }

type eventJSON struct {
	Seq     int64           `json:"seq"`
	Time    time.Time       `json:"time"`
	Type    string          `json:"type"`
	Task    plan.ID         `json:"task,omitempty"`
	Version int             `json:"version"`
	Data    json.RawMessage `json:"data"`
}

// MarshalJSON writes the form in which events are both stored and shown.
func (e Event) MarshalJSON() ([]byte, error) {
	data, err := json.Marshal(e.Body)
	if err != nil {
		return nil, err
	}
	return json.Marshal(eventJSON{e.Seq, e.Time, e.Type(), e.Task, Version, data})
}

// UnmarshalJSON reads an event of this release or an earlier one. Decoding is most of the time that replaying a log
// takes, so it uses a faster decoder than the standard library's.
func (e *Event) UnmarshalJSON(data []byte) error {
	var stored eventJSON
	if err := quickjson.Unmarshal(data, &stored); err != nil {
		return err
	}
	zero, known := bodies[stored.Type]
	if !known || stored.Version > Version {
		return fmt.Errorf("event %d (%s) was written by a newer Symphony: upgrade to read this run", stored.Seq, stored.Type)
	}
	body := reflect.New(reflect.TypeOf(zero))
	if err := quickjson.Unmarshal(stored.Data, body.Interface()); err != nil {
		return fmt.Errorf("read event %d (%s): %w", stored.Seq, stored.Type, err)
	}
	*e = Event{Seq: stored.Seq, Time: stored.Time, Task: stored.Task, Body: body.Elem().Interface().(Body)}
	return nil
}
