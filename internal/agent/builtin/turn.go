package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/model"
	"github.com/symphony/symphony/internal/run"
)

// maxCutOffs bounds the replies in a row that may reach the limit on output.
const maxCutOffs = 3

// turn is one Run.
type turn struct {
	builtin
	req        agent.Request
	transcript io.Writer
	system     string
	tools      toolbox
	talk       *conversation
	// room is the size in tokens past which the conversation is compacted.
	room int64

	habits   habits
	cutOffs  int
	answered bool
	// said is the last text from the model, which may end on a call and then silence.
	said  string
	usage *run.Usage
}

func newTurn(b builtin, req agent.Request) *turn {
	return &turn{
		builtin: b, req: req, transcript: cmp.Or(req.Transcript, io.Discard),
		system: strings.TrimSpace(prompt("system") + "\n\n" + req.Instructions),
	}
}

func (t *turn) close() { t.tools.close() }

// take returns nil once the model has given its answer.
func (t *turn) take(ctx context.Context) error {
	if err := t.prepare(ctx); err != nil {
		return err
	}
	for range t.maxSteps {
		if done, err := t.step(ctx); done || err != nil {
			return err
		}
	}
	return end(run.Errored, "the agent reached the limit of %d steps in one turn; split the task", t.maxSteps)
}

func (t *turn) prepare(ctx context.Context) (err error) {
	if t.talk, err = converse(t.req); err != nil {
		return err
	}
	if err := t.save(); err != nil {
		return err
	}
	if err := t.tools.open(ctx, t.req, t.shellPlace(t.req.Place)); err != nil {
		return err
	}
	t.model, _ = t.model.Inspect(ctx) // whatever is wrong, the first call reports
	t.room = min(t.model.Window()*3/4, maxRoom)
	t.talk.adapt(t.model.String(), t.system, t.tools.offer)
	return nil
}

// step gets one reply and acts on it.
func (t *turn) step(ctx context.Context) (done bool, err error) {
	if t.talk.outgrows(t.room) {
		if err := t.compact(ctx); err != nil {
			return false, err
		}
	}
	reply, err := t.ask(ctx, model.Request{System: t.system, Tools: t.tools.offer, Messages: t.talk.Messages})
	if fault, ok := errors.AsType[*model.Error](err); ok {
		return false, t.mend(ctx, fault)
	} else if err != nil {
		return false, err
	}
	switch reply.Stop {
	case model.Refused:
		return false, end(run.Errored, "the model declined to go on: %s", cmp.Or(reply.Text, "it gave no reason")).spoilt()
	case model.WindowFull:
		return false, t.shrink(ctx, end(run.Errored, "the model's context window is full").spoilt())
	case model.CutOff:
		return false, t.askAgain(reply)
	case model.Complete:
	}
	t.cutOffs = 0
	if strings.TrimSpace(reply.Text) != "" {
		t.said = reply.Text
	}
	t.talk.hear(reply)
	if err := t.save(); err != nil || len(reply.Calls) == 0 {
		return true, err
	}
	return false, t.act(ctx, reply.Calls)
}

// ask calls the model and accounts for the call, however it ends.
func (t *turn) ask(ctx context.Context, req model.Request) (model.Reply, error) {
	reply, err := t.model.Ask(ctx, req, t.transcript)
	if reply.Text != "" {
		fmt.Fprintln(t.transcript)
	}
	t.answered = t.answered || err == nil
	if reply.Usage == (model.Usage{}) {
		return reply, err
	}
	spent := run.Usage{Tokens: reply.Usage.Tokens()}
	if t.price != nil {
		spent.USD = reply.Usage.USD(t.price.Input, t.price.Output)
	}
	if t.usage != nil {
		spent = t.usage.Plus(spent)
	}
	t.usage = &spent
	if saveErr := t.req.Journal.Save(t.soFar()); saveErr != nil {
		return reply, saveErr
	}
	if t.req.OnUsage != nil {
		t.req.OnUsage(spent)
	}
	return reply, err
}

// mend changes the conversation so that the model will take it, or returns the fault.
func (t *turn) mend(ctx context.Context, fault *model.Error) error {
	switch {
	case fault.Kind == model.TooLong:
		return t.shrink(ctx, fault)
	case fault.Kind == model.ImagesUnsupported && t.talk.dropImages():
		t.note("going on without the images: %v", fault)
		return t.save()
	}
	return fault
}

// askAgain answers a reply that was cut off. None of its calls runs, as the last may be partial.
func (t *turn) askAgain(reply model.Reply) error {
	if t.cutOffs++; t.cutOffs == maxCutOffs {
		return end(run.Errored, "%d replies in a row were cut off at the model's limit on output; give it a larger limit or context window, or split the task", maxCutOffs).spoilt()
	}
	t.note("the reply was cut off")
	reply.Calls, reply.Native = nil, nil
	t.talk.hear(reply)
	t.talk.tell(prompt("cut_off"))
	return t.save()
}

// act runs calls in their order, and saves each result before the next call begins.
func (t *turn) act(ctx context.Context, calls []model.Call) error {
	for _, call := range calls {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		fmt.Fprintf(t.transcript, "> %s %s\n", call.Tool, clip(call.Args, maxShown))
		result, err := t.tools.call(ctx, call)
		if err != nil {
			return err
		}
		fmt.Fprintf(t.transcript, "  %s\n", strings.ReplaceAll(clip(strings.TrimSpace(result.Text), maxShown), "\n", "\n  "))
		t.talk.answer(result)
		if err := t.save(); err != nil {
			return err
		}
	}

	results := t.talk.last().Results
	switch t.habits.add(calls, results) {
	case looping:
		t.note("the agent is warned that it repeats itself")
		results[len(results)-1].Text += "\n\n" + prompt("looping")
	case stuck:
		return end(run.Errored, "the agent was stuck in a loop: after a warning, it still made the same calls and got the same results, last %s %s",
			calls[0].Tool, clip(calls[0].Args, 200)).spoilt()
	case progressing:
	}
	return t.readMail(ctx, &results[len(results)-1])
}

// readMail adds the task's new mail to a result.
func (t *turn) readMail(ctx context.Context, result *model.Result) error {
	if t.req.ReadMail == nil {
		return nil
	}
	mail, err := t.req.ReadMail(ctx)
	if err != nil || mail == "" {
		return err
	}
	fmt.Fprintln(t.transcript, mail)
	result.Text += "\n\n" + mail
	return t.save()
}

func (t *turn) note(format string, args ...any) {
	fmt.Fprintf(t.transcript, "[%s]\n", fmt.Sprintf(format, args...))
}

func (t *turn) soFar() run.Turn {
	if t.talk == nil {
		return run.Turn{}
	}
	return run.Turn{Session: t.talk.session, Usage: t.usage}
}

// save stores the conversation, and then the turn that names it.
func (t *turn) save() error {
	if err := t.talk.save(); err != nil {
		return err
	}
	return t.req.Journal.Save(t.soFar())
}

// conclude records the turn that err, or nil, has ended.
func (t *turn) conclude(ctx context.Context, err error) (run.Turn, error) {
	turn := t.soFar()
	e, ok := endingOf(ctx, err)
	if !ok {
		return turn, err
	}
	turn.Ending, turn.Detail = e.as, clip(e.detail, agent.MaxDetail)
	if e.as == run.Finished {
		turn.Output = agent.Tail(t.said, agent.MaxOutput)
	}
	if e.as == run.Errored && !t.answered && turn.Usage == nil {
		turn.Usage = &run.Usage{} // known to be nothing, unlike what a server leaves unsaid
	}
	if e.afresh {
		turn.Session = ""
		if err := t.talk.forget(); err != nil {
			return turn, err
		}
	}
	return turn, t.req.Journal.Save(turn)
}
