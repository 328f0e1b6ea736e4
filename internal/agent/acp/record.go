package acp

import (
	"cmp"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/run"
)

// record is what is known of a turn so far. The conversation, the link and the
// deadlines all use it, and it keeps the journal and the transcript up to date.
type record struct {
	req agent.Request

	mu         sync.Mutex
	phase      phase
	transcript transcript
	meter      meter
	lastHeard  time.Time
	calls      map[sdk.ToolCallId]*toolCall
	message    lastMessage
	reply      reply

	earlier bookmark
	session sdk.SessionId
	// briefed is whether the session is known to hold the brief. Until then it is
	// not worth continuing: Gemini forgets a prompt that its provider refused.
	briefed bool
	// used is whether the agent has said or done anything in this turn.
	used bool
	// loading is set from when the earlier session is tried until a session is open.
	loading bool

	savedSession string
	savedUsage   run.Usage
}

type phase int

const (
	starting phase = iota
	open           // until the first prompt, updates are history that session/load replays
	prompting
	stopping // no further prompt, and no further permission
	ended
)

func newRecord(req agent.Request, price *config.Price) *record {
	return &record{
		req: req, transcript: transcript{to: req.Transcript}, meter: meter{price: price},
		calls: map[sdk.ToolCallId]*toolCall{}, earlier: parseBookmark(req.Session),
	}
}

// locked is used as `defer r.locked()()`.
func (r *record) locked() (unlock func()) {
	r.mu.Lock()
	return r.mu.Unlock
}

func (r *record) takeEarlier() bookmark {
	defer r.locked()()
	r.loading = true
	return r.earlier
}

// startOver forgets the earlier session, unless the turn has used it or is ending.
func (r *record) startOver() bool {
	defer r.locked()()
	if r.phase > prompting || r.used || r.meter.usage() != nil {
		return false
	}
	r.phase, r.session, r.earlier, r.meter = min(r.phase, open), "", bookmark{}, meter{price: r.meter.price}
	return true
}

func (r *record) opened(session sdk.SessionId, continued bool) {
	defer r.locked()()
	if r.phase > open {
		return
	}
	r.phase, r.session, r.briefed = open, session, continued
	if continued {
		r.meter.continueFrom(r.earlier)
	}
	r.save()
}

func (r *record) hasSession() bool {
	defer r.locked()()
	return r.session != ""
}

// beginPrompt reports whether the turn may go on.
func (r *record) beginPrompt() bool {
	defer r.locked()()
	r.phase, r.reply = max(r.phase, prompting), reply{}
	r.message.close()
	clear(r.calls)
	return r.phase == prompting
}

func (r *record) endPrompt(result sdk.PromptResponse) reply {
	defer r.locked()()
	r.meter.settle(result)
	r.save()
	if r.reply.acted {
		r.reply.lastWords = r.message.String()
	}
	return r.reply
}

func (r *record) audited(totals tokens, usd float64) {
	defer r.locked()()
	r.meter.audit(totals, usd)
	r.save()
}

func (r *record) activity() activity {
	defer r.locked()()
	if len(r.calls) > 0 {
		return activity{opened: true}
	}
	return activity{opened: r.phase > starting, quiet: time.Since(r.lastHeard)}
}

// interrupt returns the session whose prompt is to be cancelled, if there is one.
func (r *record) interrupt() (session sdk.SessionId) {
	defer r.locked()()
	if r.phase == prompting {
		r.phase = stopping
		return r.session
	}
	r.phase = ended
	return ""
}

func (r *record) note(text string) {
	defer r.locked()()
	if r.phase != ended {
		r.transcript.line("[" + text + "]")
	}
}

// end saves the turn. Nothing that the program says later changes it.
func (r *record) end(v verdict) (run.Turn, error) {
	defer r.locked()()
	turn := r.turn()
	turn.Ending, turn.Detail = v.ending, agent.Tail(strings.TrimSpace(v.detail), agent.MaxDetail)
	turn.Output = r.message.String()
	if r.session == "" && r.loading && (v.ending == run.Crashed || v.ending == run.TimedOut) {
		turn.Session = "" // or a session that kills its program would be tried for ever
	}
	r.phase = ended
	r.transcript.line("[" + strings.TrimSuffix(string(turn.Ending)+": "+turn.Detail, ": ") + "]")
	return turn, cmp.Or(r.req.Journal.Save(turn), r.transcript.err)
}

func (r *record) turn() run.Turn {
	turn := run.Turn{Usage: r.meter.usage()}
	if r.session == "" {
		turn.Session = r.earlier.String()
	} else if r.briefed {
		turn.Session = bookmark{r.session, folderOf(r.req), r.meter.usd, r.meter.context}.String()
	}
	return turn
}

// save passes on the session and the spend, if either has changed.
func (r *record) save() {
	if r.phase == ended {
		return
	}
	turn := r.turn()
	spent := turn.Usage != nil && *turn.Usage != r.savedUsage
	if spent || turn.Session != r.savedSession {
		r.savedSession = turn.Session
		_ = r.req.Journal.Save(turn) // if the disk stays full, end says so
	}
	if spent {
		r.savedUsage = *turn.Usage
		if r.req.OnUsage != nil {
			r.req.OnUsage(r.savedUsage)
		}
	}
}
