package a2aserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// A client may send these replies, as well as the verbs of a person's answer.
const (
	say    run.Verb = "say"
	resume run.Verb = "resume"
	amend  run.Verb = "amend"
)

// client names the sender in a run's record of directions. A client holds the user's token, so it speaks for
// the user. The agents that Symphony itself calls are never given that token.
const client = "an A2A client"

// reply is a message to a run, as its data part or read from its text.
type reply struct {
	Verb     run.Verb       `json:"verb"`
	Question run.QuestionID `json:"question"`
	Task     plan.ID        `json:"task"`
	Note     string         `json:"note"`
	// Confirm makes the plan of an amendment wait for approval.
	Confirm bool `json:"confirm"`
}

var (
	replyForm = regexp.MustCompile(`(?is)^(approve|reject|retry|skip|say|resume)(?: +([^\s:]*[^\s:.]))??(?: +(` + run.QuestionIDPattern + `))?\.? *(?::\s*(.*))?$`)
	amendForm = regexp.MustCompile(`(?is)^amend *:\s*(.*)$`)
)

// parseReply reads "VERB TASK QUESTION: NOTE". Any other text answers an agent or the planner, if that is the only
// question that the client was shown. If the run waits for nothing, it is an amendment.
func parseReply(text string, status report.Status, shown showing) reply {
	if m := amendForm.FindStringSubmatch(text); m != nil {
		return reply{Verb: amend, Note: m[1]}
	}
	if m := replyForm.FindStringSubmatch(text); m != nil {
		return reply{Verb: run.Verb(strings.ToLower(m[1])), Task: plan.ID(m[2]), Question: run.QuestionID(m[3]), Note: m[4]}
	}
	waiting, named := answerable(status), run.QuestionID("")
	if len(shown.questions) > 0 {
		waiting, named = shown.questions, shown.questions[0].ID
	}
	switch {
	case status.State.Over(), len(waiting) == 0 && status.State != run.RunPaused:
		return reply{Verb: amend, Note: text}
	case len(waiting) == 1 && waiting[0].Kind == run.AgentAsks:
		return reply{Verb: run.Reply, Question: named, Task: waiting[0].Task, Note: text}
	case len(waiting) == 1 && waiting[0].Kind == run.PlannerAsks:
		return reply{Verb: run.Approve, Question: named, Note: text}
	}
	return reply{}
}

func (s server) steer(ctx context.Context, log *store.Log, m *a2a.Message) error {
	var r reply
	text, files, err := read(m, &r)
	if err != nil {
		return err
	} else if len(files) > 0 {
		return refusal(a2a.ErrUnsupportedContentType, "only the message that starts a run takes files")
	}
	status, err := log.Status(ctx)
	if err != nil {
		return err
	}
	shown := s.shown.last(log.ID)
	if r.Verb == "" && r.Task == "" && r.Note == "" {
		data := r
		r = parseReply(text, status, shown)
		r.Question, r.Confirm = cmp.Or(data.Question, r.Question), data.Confirm
	} else if r.Note == "" {
		r.Note = text
	}
	if status.State.Over() && r.Verb != amend {
		return refusal(a2a.ErrUnsupportedOperation, `run %s has ended: it is %s, and takes only "amend: TEXT"`, log.ID, status.State)
	}
	asksInWords := func(q question) bool { return q.Task == r.Task && q.Kind == run.AgentAsks }
	if r.Verb == say && (r.Question != "" || slices.ContainsFunc(slices.Concat(shown.questions, answerable(status)), asksInWords)) {
		r.Verb = run.Reply
	}
	// Two answers may be the same message, so only an amendment is known by its digest.
	switch r.Verb {
	case amend:
		err = s.relay(ctx, log, digest(m), run.Amend{Text: r.Note, Confirm: r.Confirm})
	case run.Approve, run.Reject, run.Retry, run.Reply, run.Skip:
		err = s.relay(ctx, log, rand.Text(), run.Answer{Verb: r.Verb, Question: r.Question, Task: r.Task, Note: r.Note, Written: shown.at})
	case say:
		err = s.relay(ctx, log, rand.Text(), run.SendMail{To: r.Task, Text: r.Note})
	case resume:
		err = s.host.Resume(ctx, log.ID)
	default:
		err = errors.New(`reply with "VERB TASK QUESTION: NOTE", where the verb is approve, reject, retry, skip, say or resume, and the rest may be left out; or with "amend: TEXT"`)
	}
	if err != nil {
		return refusal(a2a.ErrInvalidParams, "%v", err)
	}
	return nil
}

// relay gives the run an input in the client's name, unless it has had one with that key.
func (s server) relay(ctx context.Context, log *store.Log, key string, in run.Input) error {
	_, err := s.host.Steer(ctx, log.ID, run.Relayed{Key: key, From: client, Input: in})
	var refused error
	viewErr := log.View(ctx, func(state *run.State) {
		all := state.External.Relayed
		if i := slices.IndexFunc(all, func(r run.Relayed) bool { return r.Key == key }); i >= 0 && all[i].Refusal != "" {
			refused = run.Refusal(all[i].Refusal)
		}
	})
	return cmp.Or(refused, err, viewErr)
}
