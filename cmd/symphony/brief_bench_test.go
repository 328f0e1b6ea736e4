package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/run"
)

// BenchmarkBrief makes whole briefs, with the map, memory and the masking of
// secrets, in a mapped repository of 100 packages with 100 TypeScript files each.
// It runs once, and reports medians over 25 tasks.
//
//	brief-ms           on a commit that has been mapped
//	after-landing-ms   on one that is a file away from that
//	tokens             the size of a brief
func BenchmarkBrief(b *testing.B) {
	const tasks = 25
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	ctx, repo := b.Context(), gittest.New(b)
	writeMonorepo(repo)
	head := repo.Commit("")
	repo.Sh("git repack -adq --window=0")

	written := "tasks:\n"
	for i := range tasks {
		written += fmt.Sprintf("- {id: t%d, goal: Let a customer load an invoice by its limit, writes: packages/p%d, reads: packages/p%d/src/m1.ts}\n", i, 50+i, 49+i)
	}
	loaded, err := app.Project{Dir: repo.Dir, Environ: repo.Env}.Load(ctx)
	must(err)
	defer loaded.Close()
	must(loaded.UseStore(ctx))
	e, opened := loaded.Engine(), run.Opened{}
	opened.Plan, err = loaded.WrittenPlan(app.Request{Plan: &app.File{Name: "plan.yaml", Data: []byte(written)}})
	must(err)
	opened.Rules, err = e.Rules(ctx, head)
	must(err)
	// Nothing drives the run, so no agent starts.
	owner, err := loaded.Store.Log("r").Own(ctx, func(*run.State) []run.Input {
		return []run.Input{run.Created{ID: "r", Goal: opened.Plan.Tasks[0].Goal, Base: head}, opened}
	})
	must(err)
	defer func() { must(owner.Release(ctx)) }()
	must(e.Memory.Index(ctx, head))
	_, err = e.Code.At(ctx, head)
	must(err)

	var afterLanding, mapped []time.Duration
	var size int
	for i, t := range opened.Plan.Tasks {
		file := fmt.Sprintf("packages/p%d/src/new.ts", i)
		repo.Write(file, "export function added() {}")
		_, err := owner.Post(ctx, run.BranchMoved{Commit: repo.Commit(""), Files: []string{file}})
		must(err)
		for _, times := range []*[]time.Duration{&afterLanding, &mapped} {
			start := time.Now()
			text, err := loaded.Brief(ctx, "r", t.ID)
			*times, size = append(*times, time.Since(start)), len(text)
			must(err)
			for _, want := range []string{"depends on p", ": async function load", "- comment ("} {
				if !strings.Contains(text, want) {
					b.Fatalf("the brief lacks %q:\n%s", want, text)
				}
			}
		}
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return 1000 * times[len(times)/2].Seconds()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(mapped), "brief-ms")
	b.ReportMetric(median(afterLanding), "after-landing-ms")
	b.ReportMetric(float64(size/3), "tokens")
}

// writeMonorepo writes files that each offer eight interfaces, and use the package before theirs.
func writeMonorepo(repo gittest.Folder) {
	nouns := strings.Fields("Order Invoice Customer Session Payment Report Address Basket Coupon Parcel Review")
	name := func(pkg, file, n int) string {
		return fmt.Sprintf("%s%dx%dx%d", nouns[(file+n)%len(nouns)], pkg, file, n)
	}
	repo.Write("pnpm-workspace.yaml", "packages: [packages/*]")
	repo.Write("AGENTS.md", strings.Repeat("Keep each function short, and test it.\n", 100))
	for pkg := range 100 {
		below := max(pkg-1, 0)
		var barrel strings.Builder
		for file := range 100 {
			text := fmt.Sprintf("import { load%s as near } from \"p%d\";\n", name(below, file, 0), below)
			for n := range 4 {
				text += fmt.Sprintf(`
/** %[2]s, as the service keeps it, with the limit that applies to its owner. */
export interface %[1]s { id: string; limit: number; tags: string[] }

export async function load%[1]s(id: string): Promise<%[1]s[]> {
  return (await near(id)).filter((record) => record.limit > 0);
}
`, name(pkg, file, n), nouns[(file+n)%len(nouns)])
			}
			repo.Write(fmt.Sprintf("packages/p%d/src/m%d.ts", pkg, file), text)
			fmt.Fprintf(&barrel, "export * from './m%d';\n", file)
		}
		repo.Write(fmt.Sprintf("packages/p%d/src/index.ts", pkg), barrel.String())
		repo.Write(fmt.Sprintf("packages/p%d/package.json", pkg), fmt.Sprintf(`{"name": "p%d", "main": "src/index.ts", "dependencies": {"p%d": "workspace:*"}}`, pkg, below))
	}
}
