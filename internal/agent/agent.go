// Package agent defines the interface between Symphony and a coding agent. The engine gives an [Agent] a
// [Request], and gets back one turn of work. A [Journal] keeps that turn on disk, so that it survives a
// crash.
//
// Four packages implement Agent: acp (programs such as Claude Code), builtin (Symphony's own agent), command
// (a shell command) and a2a (a remote agent). Package loader builds them from the settings. Packages role
// and brief decide what an agent is told, package team serves the tools that it calls, and package
// credentials gives it access to its model.
package agent

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

// Agent is a coding agent, which works in turns: each turn takes one prompt and ends with one answer. Its
// methods are safe for concurrent use.
type Agent interface {
	// Probe tests that the agent can work, without spending anything. It returns one line that says what the
	// agent is and who pays for it. Its error says how to fix the problem. The place is an empty folder, with
	// the same sandbox as a workspace.
	Probe(ctx context.Context, place proc.Place) (string, error)

	// Run takes one turn, and leaves no process behind. If ctx ends, the turn ends as [run.Stopped]. A
	// failure of the agent is reported in the turn. An error means that Symphony itself failed.
	Run(ctx context.Context, req Request) (run.Turn, error)

	// Recover returns the result of the Run that used this journal, after Symphony died during or after that
	// Run. A turn that had not ended is [run.Crashed].
	Recover(journal Journal) run.Turn
}

// ErrAway is wrapped by the error of a Probe that failed only because the provider is away.
var ErrAway = errors.New("its provider is away")

// MaxRetryTime is how long an agent may retry its provider within a turn. After that the run's rules do the
// waiting: they let one turn try for all, and may have a fallback.
const MaxRetryTime = 10 * time.Second

// Request holds everything that an agent needs for one turn.
type Request struct {
	// Place is the workspace, with the allow-listed environment and the SYMPHONY_ variables of this turn. The
	// agent adds the settings of its model provider.
	Place proc.Place
	// Journal belongs to this turn alone.
	Journal Journal
	// ConversationDir is a folder that all turns of this task share. Agents keep their conversations in it.
	ConversationDir string
	// SharedEnv names the environment variables that the settings pass to every command.
	SharedEnv []string
	// OnSecrets, if set, receives the keys and tokens that the turn uses, as NAME=value pairs.
	OnSecrets func(settings []string)

	// Instructions is the part of the brief that is the same for every turn of
	// the role, and Prompt is the rest. A new conversation gets both.
	Instructions string
	Prompt       string
	// Session, if set, names an earlier conversation. The agent continues it, and sends FollowUp in place of
	// Instructions and Prompt. If that conversation is gone, the agent starts a new one.
	Session  string
	FollowUp string
	// HasNews is true if the task's base, its mail, its description or what the user has said has changed since
	// the last turn.
	HasNews bool
	// Images are the paths of image files, for agents that accept images.
	Images []string
	// LongTexts are the paths of the files that hold what the brief had to cut. They are in Policy.LongTextDir.
	LongTexts []string
	// IsRelevant, if set, selects the files to send to an agent that cannot see the workspace.
	IsRelevant func(path string) bool

	Policy Policy
	// TeamCommand starts the MCP server that offers the team's tools on standard input and output. The
	// command needs the SYMPHONY_ variables of Place.
	TeamCommand []string
	// ReadMail, if set, returns the task's new mail and marks it as delivered. MailHook is a command line
	// that does the same for Claude Code.
	ReadMail func(context.Context) (string, error)
	MailHook []string
	// NewDirections, if set, returns all that people have told the run, if they have said more since the brief
	// was written. An agent that drops a part of its conversation adds this, because that part may hold mail.
	NewDirections func() string

	// Timeout limits the turn. Zero means no limit.
	Timeout time.Duration
	// Transcript, if set, receives a readable log of the turn while it runs.
	Transcript io.Writer
	// OnCost, if set, receives the turn's total cost each time that it changes. A total may be an estimate,
	// so a later one may be lower. A cost tells the run that the provider answers, so there is none until
	// the model has answered. The turn waits for OnCost to return.
	OnCost func(run.Cost)
	// OnProviderWait, if set, receives the provider's error while the agent waits for the provider within the
	// turn, and "" while it does not. It must ignore repeats. Agents call it through [Request.ShowWait].
	OnProviderWait func(detail string)
}

// ShowWait passes detail to OnProviderWait, if that is set.
func (r Request) ShowWait(detail string) {
	if r.OnProviderWait != nil {
		r.OnProviderWait(Tail(detail, MaxDetail))
	}
}

// Brief returns the full text for a new conversation: the instructions, and then the prompt.
func (r Request) Brief() string {
	if r.Instructions == "" {
		return r.Prompt
	}
	return strings.TrimRight(r.Instructions, "\n") + "\n\n" + r.Prompt
}

// CannotRunAdvice is shown to the user when a program could not be run in a workspace.
const CannotRunAdvice = "A workspace holds only committed files: if the program is a script of this repository, " +
	"commit it with its executable bit and start a new run, or give its absolute path."

// CouldNotRun reports whether a shell seems to have exited because it could not find or run its program.
// Most shells then exit with 126 or 127, but dash exits with 2 if a script is missing.
func CouldNotRun(exit proc.Exit, stderr string) bool {
	return exit.Code == 126 || exit.Code == 127 || exit.Code == 2 && strings.Contains(stderr, ": 0: ")
}

// Policy says what an agent may do with its own tools.
type Policy struct {
	Read, Write, Shell bool
	// ReadOnly forbids any change to the workspace, even by the agent's shell commands.
	ReadOnly bool
	// Throwaway is set if the agent may try things out in the workspace, and nothing that it writes is kept.
	Throwaway bool
	// Paths limits where the agent may write. If it is empty, the agent may write anywhere in the workspace.
	Paths glob.Set
	// LongTextDir, if set, is a folder outside the workspace whose files the agent may read. The brief names them.
	LongTextDir string
}

// DeliversFiles reports whether the files that the agent writes are its work.
func (p Policy) DeliversFiles() bool { return p.Write && !p.Throwaway }
