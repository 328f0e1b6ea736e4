// Retrieval measures what briefs retrieve, on the history of a git repository. Each of the last commits is
// one task. The commit's message is the goal, and retrieval runs on its parent. The truth is the existing
// interfaces that the commit's new lines use, and the existing files that it changes.
//
//	go run ./bench/cmd/retrieval [-v] REPO N
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/symphony/symphony/bench/internal/lab"
	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/change"
)

func main() {
	verbose := flag.Bool("v", false, "print all that is retrieved to standard error")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: retrieval [-v] REPO N")
		flag.PrintDefaults()
	}
	flag.Parse()
	n, err := strconv.Atoi(flag.Arg(1))
	if flag.NArg() != 2 || err != nil || n < 1 {
		flag.Usage()
		os.Exit(2)
	}
	trace := io.Discard
	if *verbose {
		trace = os.Stderr
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	totals, err := measure(ctx, flag.Arg(0), n, trace)
	stop()
	if err == nil {
		err = describe(os.Stdout, totals)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "retrieval:", err)
		os.Exit(1)
	}
}

// measure returns one total for each of the scopes, over the last n commits that have exactly one parent.
// It works in a scratch clone, so the repository's own memory and settings play no part.
func measure(ctx context.Context, repo string, n int, trace io.Writer) ([]total, error) {
	l, err := lab.New("")
	if err != nil {
		return nil, err
	}
	defer l.Close(new(error)) // It holds nothing to look at.
	if repo, err = filepath.Abs(repo); err != nil {
		return nil, err
	}
	if _, err := l.Git(ctx, "clone", "--shared", "--no-checkout", repo, "."); err != nil {
		return nil, err
	}
	list, err := l.Git(ctx, "rev-list", "--parents", "--min-parents=1", "--max-parents=1", "--max-count="+strconv.Itoa(n), "HEAD", "--")
	if err != nil {
		return nil, err
	}
	if list == "" {
		return nil, fmt.Errorf("%q has no commit with a parent", repo)
	}
	loaded, err := app.Project{Dir: l.Path("repo"), Environ: l.Command(ctx, "git").Env}.Load(ctx)
	if err != nil {
		return nil, err
	}
	defer loaded.Close()
	totals := make([]total, len(scopes))
	for _, line := range slices.Backward(strings.Split(list, "\n")) {
		commit, parent, _ := strings.Cut(line, " ")
		t, err := readTask(ctx, loaded.Engine(), change.Change{Before: change.Commit(parent), After: change.Commit(commit)})
		if err != nil {
			return nil, err
		}
		if err := loaded.Engine().Memory.Index(ctx, t.base); err != nil {
			return nil, err
		}
		for i, s := range scopes {
			found, err := loaded.Engine().Retrieve(ctx, t.base, t.focus(s))
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(trace, "=== %s, writes %s\n%s\n--- retrieved\n%s\n", commit, s.name, t.goal, strings.Join(sections(found), "\n"))
			totals[i].add(t, found)
		}
	}
	return totals, nil
}
