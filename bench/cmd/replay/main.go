// Replay turns the last commits of a git repository into tasks, runs them through
// Symphony in a scratch clone, and checks the final tree. Start it as bench/replay.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/symphony/symphony/bench/internal/history"
	"github.com/symphony/symphony/bench/internal/lab"
	"github.com/symphony/symphony/internal/plan"
)

func main() {
	symphony := flag.String("symphony", "", "the absolute `PATH` of the binary")
	agents := flag.Int("agents", 8, "let `N` agents work at once")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: bench/replay [flags] REPO N, where N is from 1 to %d\n", plan.MaxTasks)
		flag.PrintDefaults()
	}
	flag.Parse()
	n, err := strconv.Atoi(flag.Arg(1))
	if flag.NArg() != 2 || err != nil || n < 1 || n > plan.MaxTasks || *agents < 1 || *symphony == "" {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = replay(ctx, *symphony, flag.Arg(0), n, *agents)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "replay:", err)
		os.Exit(1)
	}
}

func replay(ctx context.Context, symphony, repo string, n, agents int) (err error) {
	l, err := lab.New(symphony)
	if err != nil {
		return err
	}
	h, err := history.Read(ctx, l, repo, n)
	if err != nil {
		l.Close(new(error)) // It holds nothing to look at.
		return err
	}
	defer l.Close(&err)
	result, err := h.Replay(ctx, agents, func() time.Duration { return 0 })
	if err != nil {
		return err
	}
	describe(os.Stdout, result)
	return result.Verdict()
}

func describe(w io.Writer, r history.Result) {
	field := func(label string, value any) { fmt.Fprintf(w, "%-15s%v\n", label, value) }
	field("tasks", len(r.Tasks))
	field("longest chain", len(plan.LongestChain(r.Tasks, plan.Task.ExpectedDuration)))
	field("attempts", r.Attempts)
	field("added tasks", r.Added)
	field("repeated", r.Repeated)
	field("extra work", fmt.Sprintf("%.1f%% of the commits", 100*float64(r.Added.Total()+r.Repeated.Total())/float64(len(r.Tasks))))
	s := r.StaleReads
	field("stale reads", fmt.Sprintf("%d tasks by symbols, where whole files would make it %d", s.BySymbol, s.ByFile))
	field("", fmt.Sprintf("%d tasks use another file's interfaces; %.1f others land during a first attempt", s.Readers, float64(s.Overtaken)/float64(len(r.Tasks))))
	field("approvals", r.Approvals)
	field("set aside", fmt.Sprintf("%d paths that no agent can land, committed before the run", len(r.SetAside)))
	for _, name := range slices.Sorted(maps.Keys(r.SetAside)) {
		field("", fmt.Sprintf("%q: %s", name, r.SetAside[name]))
	}
	field("time", r.Took.Round(100*time.Millisecond))
	if r.Verdict() == nil {
		field("verdict", "identical to the real tree, "+r.Tree)
	} else {
		field("verdict", "DIFFERENT from the real tree, "+r.Tree)
	}
}
