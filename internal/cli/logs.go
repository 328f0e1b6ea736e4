package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// The words that `logs` accepts in place of a task, for jobs that belong to none.
const (
	plannerTask = "plan"
	finalTask   = "final"
	baseTask    = "base"
)

func (a *invocation) logsCommand() *cobra.Command {
	var asJSON, follow bool
	var only int64
	cmd := &cobra.Command{
		Use:   "logs ID TASK",
		Short: "Print what a task's agents and gates said",
		Long: `Print what a task's agents and gates said. In place of a task, "plan" is the
planner, "final" the final review, and "base" the gates on the base.`,
		Args: between(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			encoder := report.NewJSONEncoder(a.out)
			var last run.JobID
			return a.withRun(cmd.Context(), args[0], func(log *store.Log) error {
				return streamTranscripts(cmd.Context(), log, plan.ID(args[1]), follow, func(line transcriptLine) error {
					if only != 0 && line.Job != run.JobID(only) {
						return nil
					}
					if asJSON {
						return encoder.Encode(line)
					}
					if line.Job != last {
						fmt.Fprintf(a.out, "── %s\n", report.Inert(line.Title))
					}
					last = line.Job
					_, err := fmt.Fprintln(a.out, report.Inert(line.Text))
					return err
				})
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the task or the run ends")
	cmd.Flags().Int64Var(&only, "job", 0, "print only the job `N`, as --json numbers them")
	return cmd
}

type transcriptLine struct {
	Job   run.JobID `json:"job"`
	Title string    `json:"title"`
	Text  string    `json:"text"`
}

// transcript is one job's output. offset is how much of it has been printed.
type transcript struct {
	job    run.JobID
	title  string
	offset int64
}

func streamTranscripts(ctx context.Context, log *store.Log, task plan.ID, follow bool, emit func(transcriptLine) error) error {
	var transcripts []*transcript
	var labeller report.JobLabeller
	var seen int64
	for {
		var working []run.JobID
		var unknown error
		var more, isTask bool
		err := errors.Join(log.Reap(ctx), log.View(ctx, func(s *run.State) {
			t, err := s.Lookup(task)
			if isTask = t != nil; !slices.Contains([]plan.ID{plannerTask, finalTask, baseTask}, task) {
				unknown = err
			}
			if more = follow && s.Live && (t == nil || !t.Ended()); more {
				working = slices.Collect(maps.Keys(s.Jobs))
			}
		}))
		if err := cmp.Or(err, unknown); err != nil {
			return err
		}
		for e, err := range log.Events(ctx, seen, false) {
			if err != nil {
				return err
			}
			for _, label := range labeller.Record(e) {
				if logName(label.Task, e.Body) == task && isTask == (e.Task != "") {
					transcripts = append(transcripts, &transcript{job: run.JobID(e.Seq), title: label.Title})
					break
				}
			}
			seen = e.Seq
		}
		for _, t := range transcripts {
			if err := t.read(ctx, log, slices.Contains(working, t.job), emit); err != nil {
				return err
			}
		}
		if !more {
			return nil
		}
		time.Sleep(pollInterval)
	}
}

// logName returns the TASK argument that selects a job in `symphony logs`.
func logName(task plan.ID, order run.Body) plan.ID {
	switch order := order.(type) {
	case run.BaselineStarted:
		return baseTask
	case run.RoleAsked:
		if order.Verdict.Kind == run.FromPlanner {
			return plannerTask
		}
		return cmp.Or(task, finalTask)
	}
	return task
}

// read emits the transcript's new lines. It holds back an unfinished last line while the job is running.
func (t *transcript) read(ctx context.Context, log *store.Log, working bool, emit func(transcriptLine) error) error {
	f, err := log.Open(ctx, log.Files().Transcript(t.job))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	for lines := bufio.NewReader(io.NewSectionReader(f, t.offset, 1<<62)); ; {
		text, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) && (working || text == "") {
			return nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		t.offset += int64(len(text))
		if err := emit(transcriptLine{Job: t.job, Title: t.title, Text: strings.TrimRight(text, "\r\n")}); err != nil {
			return err
		}
	}
}
