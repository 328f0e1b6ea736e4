// Bench runs workloads on Symphony and on the baselines, and prints each figure
// beside its goal. Agents, reviewers and gates are scripts that sleep and edit, so the
// figures measure coordination and nothing else. It needs Linux, make and flock.
//
//	go run ./bench [flags] [workload…]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/symphony/symphony/bench/internal/lab"
)

// bench is what every workload is given.
type bench struct {
	// symphony is the binary, ralph the folder where ralph-tui is installed or
	// nothing, and history the repository to replay.
	symphony, ralph, history string
	round                    int
}

func main() {
	var b bench
	rounds := flag.Int("rounds", 5, "run each workload `N` times")
	flag.StringVar(&b.symphony, "symphony", "", "measure the binary at the absolute `PATH`, and build none")
	flag.StringVar(&b.ralph, "ralph", "", "compare with the ralph-tui that is installed under `DIR`/node_modules, beside @oven/bun-linux-*")
	flag.StringVar(&b.history, "history", ".", "replay the commits of `REPO`")
	flag.Usage = usage
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, flag.Args(), *rounds)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "usage: go run ./bench [flags] [workload…]")
	flag.PrintDefaults()
	fmt.Fprintln(os.Stderr, "workloads, by default all:")
	for _, w := range workloads {
		fmt.Fprintf(os.Stderr, "  %-12s %s\n", w.name, w.about)
	}
}

func (b *bench) run(ctx context.Context, names []string, rounds int) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if err := b.check(rounds); err != nil {
		return err
	}
	if b.symphony == "" {
		// A copy of its own shares no memory with a Symphony that runs elsewhere.
		bin, err := os.MkdirTemp("", "symphony-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(bin)
		b.symphony = filepath.Join(bin, "symphony")
		if _, err := lab.Output(exec.CommandContext(ctx, "go", "build", "-o", b.symphony, "github.com/symphony/symphony/cmd/symphony")); err != nil {
			return err
		}
	}

	fmt.Printf("%d cores, rounds: %d. Each figure is the median, then the least and the most.\n", runtime.NumCPU(), rounds)
	var failures []error
	for _, w := range chosen {
		fmt.Printf("\n%s: %s\n", w.name, w.about)
		readings, err := b.repeat(ctx, w, rounds)
		if ctx.Err() != nil {
			return errors.Join(ctx.Err(), err)
		}
		if err != nil {
			fmt.Println("  no figures: see the error below")
			failures = append(failures, fmt.Errorf("%s: %w", w.name, err))
			continue
		}
		printFigures(os.Stdout, readings)
	}
	return errors.Join(failures...)
}

func choose(names []string) (chosen []workload, err error) {
	if len(names) == 0 {
		return workloads, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no workload %q: -help lists them, and flags come first", name)
		}
		chosen = append(chosen, workloads[i])
	}
	return chosen, nil
}

func (b *bench) check(rounds int) (err error) {
	if rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	if runtime.GOOS != "linux" {
		return errors.New("the benchmarks read /proc, so they need Linux")
	}
	for _, program := range []string{"git", "awk", "make", "flock"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("the benchmarks need %s: install it", program)
		}
	}
	if b.ralph != "" {
		_, err = ralphCommand(b.ralph)
	}
	return err
}

func (b *bench) repeat(ctx context.Context, w workload, rounds int) (all []reading, err error) {
	for b.round = range rounds {
		readings, err := w.measure(ctx, b)
		if err != nil {
			return nil, err
		}
		all = append(all, readings...)
	}
	return all, nil
}
