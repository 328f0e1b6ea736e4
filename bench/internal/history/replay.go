package history

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/bench/internal/lab"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

const (
	runID         = run.ID("replay")
	exitEscalated = 3
)

// agent applies a patch, which fails unless its task starts on top of its dependencies.
// The tasks that Symphony adds, as for an amended contract, are met by later commits.
const agent = `set -e
[ -e "$LAB/tasks/$SYMPHONY_TASK.patch" ] || { echo 'Nothing needs to change.'; exit; }
read -r seconds <"$LAB/tasks/$SYMPHONY_TASK.seconds"
sleep "$seconds"
[ "$SYMPHONY_ATTEMPT" = 1 ] || { git reset -q --hard && git clean -qdf; }
git apply --allow-empty --whitespace=nowarn "$LAB/tasks/$SYMPHONY_TASK.patch"`

// waived are the checks that would ask a commit to be other than it was.
var waived = []string{
	config.CheckSecret, config.CheckLargeFile, config.CheckMassDeletion, config.CheckSQL, config.CheckLog, config.CheckLoop,
	config.CheckAudit, config.CheckDeletedTest, config.CheckSkippedTest, config.CheckTestScript,
}

// Result is how a replay went.
type Result struct {
	Tasks []plan.Task
	// SetAside are the paths that were committed before the run, not by a task.
	SetAside            map[string]Reason
	Attempts, Approvals int
	// Added counts the tasks that Symphony added, by the rule that added them.
	Added Tally
	// Repeated counts the attempts after a task's first, by the cause for which the task was sent back.
	Repeated   Tally
	StaleReads StaleReads
	Took       time.Duration
	// Tree is the real one. Differing are the paths that the run's branch has otherwise.
	Tree      string
	Differing []string
}

// Replay runs the commits as tasks. Pace says how long each one's agent takes.
// What a check asks of a person is approved, unless that check is named in waive.
func (h *History) Replay(ctx context.Context, agents int, pace func() time.Duration, waive ...string) (r Result, err error) {
	if r.SetAside, err = h.setAside(ctx); err != nil {
		return r, err
	}
	r.Tasks = tasks(h.commits, r.SetAside, pace)
	team := lab.Team{Agent: agent, Agents: agents, Waived: slices.Concat(waived, waive)}
	err = cmp.Or(h.checkOutBase(ctx, r.SetAside), h.writeWork(ctx, r.Tasks, r.SetAside), h.lab.Prepare(r.Tasks, team))
	if err != nil {
		return r, err
	}
	began := time.Now()
	for again := true; again; {
		approved, err := h.attend(ctx)
		r.Approvals += approved
		// A run with nothing else to do ends before its answer comes.
		exit, exited := errors.AsType[*exec.ExitError](err)
		if again = exited && exit.ExitCode() == exitEscalated && approved > 0; err != nil && !again {
			return r, err
		}
	}
	r.Took = time.Since(began)
	err = errors.Join(h.count(ctx, &r), h.compare(ctx, &r))
	return r, err
}

func (h *History) checkOutBase(ctx context.Context, aside setAside) error {
	overall, err := h.diff(ctx, h.base, h.tip())
	if err != nil {
		return err
	}
	var entries strings.Builder
	for _, c := range overall {
		if aside[c.path] != "" {
			fmt.Fprintf(&entries, "%s %s\t%s\x00", c.to.mode, c.to.id, c.path)
		}
	}
	cmd := h.lab.Command(ctx, "sh", "-ec", `git read-tree "$0"
		git update-index -z --index-info
		git reset -q --hard "$(git commit-tree -m 'The base of a replay' "$(git write-tree)")"`, h.base)
	cmd.Stdin = strings.NewReader(entries.String())
	_, err = lab.Output(cmd)
	return err
}

func (h *History) writeWork(ctx context.Context, tasks []plan.Task, aside setAside) error {
	for i, c := range h.commits {
		args := append(diffTree("--binary"), c.parent, c.id, "--")
		_, left := aside.split(c)
		for _, name := range left {
			args = append(args, ":(exclude,literal)"+name)
		}
		patch, err := lab.Output(h.lab.Command(ctx, "git", args...))
		if err != nil {
			return err
		}
		name, seconds := "tasks/"+string(tasks[i].ID), time.Duration(tasks[i].Estimate).Seconds()
		if err := cmp.Or(h.lab.Write(name+".patch", patch), h.lab.Write(name+".seconds", fmt.Sprintf("%.3f\n", seconds))); err != nil {
			return err
		}
	}
	return nil
}

var asksApproval = regexp.MustCompile(`^ *\d+ \S+ person\.asked +(\S+) +\{"kind":"` + string(run.NeedsApproval) + `"`)

// attend watches the run as a person would, and approves what it asks to have approved.
func (h *History) attend(ctx context.Context) (approved int, err error) {
	cmd := h.lab.Run(ctx, runID, "--trace")
	out, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	var said bytes.Buffer
	var refused error
	for lines := bufio.NewScanner(io.TeeReader(out, &said)); lines.Scan(); {
		if asked := asksApproval.FindStringSubmatch(lines.Text()); asked != nil {
			if _, err := lab.Output(h.lab.Symphony(ctx, "approve", string(runID), asked[1])); err != nil {
				refused = err
			} else {
				approved++
			}
		}
	}
	_, _ = io.Copy(&said, out) // whatever follows a line too long to scan
	if err := cmd.Wait(); err != nil {
		return approved, errors.Join(refused, lab.Failure(cmd, err, said.Bytes()))
	}
	return approved, nil
}

func (h *History) count(ctx context.Context, r *Result) error {
	events, err := h.lab.Events(ctx, runID)
	if err != nil {
		return err
	}
	r.Attempts, r.Added, r.Repeated = extraWork(events)
	r.StaleReads, err = h.staleReads(ctx, events)
	return err
}

func (h *History) compare(ctx context.Context, r *Result) (err error) {
	if r.Tree, err = h.lab.Git(ctx, "rev-parse", h.tip()+"^{tree}"); err != nil {
		return err
	}
	changes, err := h.diff(ctx, r.Tree, runID.Branch())
	for _, c := range changes {
		r.Differing = append(r.Differing, c.path)
	}
	return err
}

// Verdict is nil if the run ended on the real tree.
func (r Result) Verdict() error {
	if len(r.Differing) == 0 {
		return nil
	}
	return fmt.Errorf("the branch differs from the real tree in %d paths, first %q", len(r.Differing), r.Differing[:min(len(r.Differing), 10)])
}
