// Package proc starts and ends subprocesses. No other package does.
//
// [Run] and [Start] put a supervisor process between Symphony and the command. The supervisor ends the
// command's whole process tree, however the command or Symphony ends. It also suspends the tree while Symphony
// is suspended, as by Ctrl-Z. [Direct] uses no supervisor, and is for short calls to programs that Symphony
// trusts.
package proc

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Place is where commands run: a folder, an environment and a sandbox.
type Place struct {
	Dir string
	// Env is the whole environment: nothing is inherited.
	Env []string
	// Hold lists files that the supervisor keeps open until the whole process tree has ended. The command
	// does not get them. A file with a flock therefore keeps a workspace locked while any process can still
	// write to it.
	Hold []*os.File
	// Sandbox, if set, confines supervised commands to what it allows and to Reach.
	Sandbox Sandbox
	Reach   Reach
	// Refused, if set, is told of each host and socket that the sandbox refuses, as it
	// happens. It may be called from several goroutines, and more than once for a target.
	Refused func(Refusal)
}

// With returns a copy of p with these NAME=value settings. Later values win.
func (p Place) With(env ...string) Place {
	p.Env = lastOfEach(slices.Concat(p.Env, env))
	p.Hold = slices.Clone(p.Hold)
	return p
}

// Command is a program to run.
type Command struct {
	Place
	// Args begins with the program, which is looked up on the PATH of Env.
	Args []string
	// A nil stream is /dev/null. An *os.File does not pass through this
	// process, so what is written to it survives Symphony's death. Stdout and
	// Stderr may be one writer, which then gets both in order.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Timeout is how long the command may run, without any time in which Symphony is suspended or the
	// machine sleeps. Zero means no limit.
	Timeout time.Duration
	// Outcome, if set, is a file in which the supervisor records the Exit of a
	// command that ended by itself. See [ReadOutcome].
	Outcome string
}

// Shell returns the arguments that run script.
func Shell(script string) []string { return []string{"sh", "-c", script} }

// Quote returns text as one word of a shell script.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Exit is how a command ended.
type Exit struct {
	// Code is -1 when the command did not exit by itself.
	Code int `json:"code"`
	// Signal names the signal that killed the command, unless Symphony sent it.
	Signal   string `json:"signal,omitempty"`
	TimedOut bool   `json:"timedOut,omitempty"`
	Stopped  bool   `json:"stopped,omitempty"`
}

var (
	timedOut = Exit{Code: -1, TimedOut: true}
	stopped  = Exit{Code: -1, Stopped: true}
)

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: -1, Signal: unix.SignalName(status.Signal())}
	}
	return Exit{Code: status.ExitStatus()}
}

// OK reports whether the command exited with zero, by itself.
func (e Exit) OK() bool { return e == Exit{} }

func (e Exit) String() string {
	switch {
	case e.TimedOut:
		return "timed out"
	case e.Stopped:
		return "stopped"
	case e.Signal != "":
		return "killed by " + e.Signal
	default:
		return fmt.Sprintf("exit status %d", e.Code)
	}
}

// ReadOutcome returns what a supervisor recorded at [Command.Outcome]. If there is an outcome, the process
// tree has ended and its output is complete.
func ReadOutcome(path string) (Exit, bool) {
	var exit Exit
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &exit) != nil {
		return Exit{}, false
	}
	return exit, true
}

func writeOutcome(path string, exit Exit) error {
	data, err := json.Marshal(exit)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
