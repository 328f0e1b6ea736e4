// Package agent is what Symphony needs from a coding agent. Each package
// beneath it drives one kind.
package agent

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

// Agent takes turns. Its methods may be called at the same time.
type Agent interface {
	// Probe proves, without spending, that the agent can work. It returns one
	// line that says what the agent is and who pays for it; its error names the fix.
	// The place is an empty folder, confined as a workspace is.
	Probe(ctx context.Context, place proc.Place) (string, error)

	// Run takes one turn, and leaves no process behind. Ending ctx stops the
	// turn, which is then run.Stopped. Whatever the agent does wrong is in the
	// turn; an error is a fault on Symphony's side.
	Run(ctx context.Context, req Request) (run.Turn, error)

	// Recover returns what a Run with this journal came to, after Symphony died
	// during or after it. A turn that had not ended is run.Crashed.
	Recover(journal Journal) run.Turn
}

// Request asks for one turn.
type Request struct {
	// Place is the workspace, with the allow-listed environment and the
	// SYMPHONY_ variables of this turn. An agent adds its provider's settings.
	Place proc.Place
	// Journal belongs to this turn alone.
	Journal Journal
	// ConversationDir is a folder that all turns of this task share, for agents that
	// keep their own conversations.
	ConversationDir string
	// SharedEnv lists the variables that the settings pass to every command.
	SharedEnv []string
	// OnSecrets, if set, is told the keys and tokens that the turn uses, as NAME=value settings.
	OnSecrets func(settings []string)

	// Instructions is the part of the brief that is the same for every turn of
	// the role, and Prompt is the rest. A new conversation gets both.
	Instructions string
	Prompt       string
	// Session, if set, is a conversation to continue with FollowUp instead. If
	// it is gone, the agent starts a new one.
	Session  string
	FollowUp string
	// Images are files for agents that accept them.
	Images []string
	// IsRelevant, if set, picks the files to send to an agent that cannot see the workspace.
	IsRelevant func(path string) bool

	Policy Policy
	// TeamCommand is the command line of the MCP server that offers the team's tools on
	// standard input and output. It needs the SYMPHONY_ variables of Place.
	TeamCommand []string
	// ReadMail, if set, takes delivery of the task's new mail. MailHook is a command
	// line that does so for Claude Code.
	ReadMail func(context.Context) (string, error)
	MailHook []string

	// Timeout of zero is none.
	Timeout time.Duration
	// Transcript, if set, receives a readable account of the turn as it goes.
	Transcript io.Writer
	// OnUsage, if set, is told the turn's running total whenever that is known. A
	// total may be an estimate that a later one lowers. The turn waits for it.
	OnUsage func(run.Usage)
}

// Brief is all that a new conversation is told.
func (r Request) Brief() string {
	if r.Instructions == "" {
		return r.Prompt
	}
	return strings.TrimRight(r.Instructions, "\n") + "\n\n" + r.Prompt
}

// CannotRunAdvice is advice for a program that a workspace could not run.
const CannotRunAdvice = "A workspace holds only committed files: if the program is a script of this repository, " +
	"commit it with its executable bit and start a new run, or give its absolute path."

// CouldNotRun reports whether a shell seems to have ended so because it could not
// find or run its program. Given a missing script, dash exits with 2.
func CouldNotRun(exit proc.Exit, stderr string) bool {
	return exit.Code == 126 || exit.Code == 127 || exit.Code == 2 && strings.Contains(stderr, ": 0: ")
}

// Policy is what an agent may do with its own tools.
type Policy struct {
	Read, Write, Shell bool
	// ReadOnly says that even its commands must leave the workspace as it is.
	ReadOnly bool
	// Paths bounds writes within the workspace. Empty means anywhere in it.
	Paths glob.Set
}
