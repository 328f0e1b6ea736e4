package codemap_test

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/glob"
)

// BenchmarkTenThousandFiles maps 100 packages of 100 files: 70 in TypeScript,
// 20 in Go and 10 in Python, at about 4 KB a file. It runs once.
//
//	cold-s        the first map, with nothing on disk
//	from-disk-s   the same in a later process
//	one-file-%    the map after a commit that adds a function, against cold-s
//	impact-ms     what that commit means, its users included
//	brief-ms      on that new map: Affected, DeclaredIn, Relevant and Users
//	hubs-ms       the planner's question, which resolves every import
//	peak-MB       the most memory that the process has held
func BenchmarkTenThousandFiles(b *testing.B) {
	needParsers(b)
	p := &project{Folder: gittest.New(b), t: b, cache: b.TempDir()}
	generate(p)
	p.head, p.repo = p.Commit("git config core.looseCompression 1"), p.Open()
	p.Sh("git repack -adq --window=0")
	p.index = codemap.Open(p.repo, p.cache)

	cold := timed(func() { p.mapped() })
	const edits = 9
	var oneFile, impact, brief time.Duration
	for i := range edits {
		file := fmt.Sprintf("packages/p%d/src/m%d.ts", 40+i, i)
		p.replace(file, "limit: number", "limit: bigint").replace(file, "", "export function added() {}")
		c := change.Change{Before: p.head, After: p.Commit("")}
		d, _ := p.repo.Diff(b.Context(), c)
		p.head = c.After
		oneFile += timed(func() { p.mapped() })
		impact += timed(func() {
			if got, err := p.index.Impact(b.Context(), c, d); err != nil || len(got.Added) != 1 || len(got.Affects) == 0 {
				b.Fatalf("got %v, %v", got, err)
			}
		})
		brief += timed(func() {
			m, own := p.mapped(), glob.Set{fmt.Sprintf("packages/p%d", 40+i)}
			affected, _ := m.Graph().Affected([]string{file})
			declared, used := m.DeclaredIn(own), m.Relevant("Let the invoice service load an order by its limit", own, 8000)
			if len(affected) == 0 || len(declared) == 0 || len(used) == 0 || len(m.Users(used[0].ID)) == 0 {
				b.Fatal("a query found nothing")
			}
		})
	}
	hubs := timed(func() { p.mapped().Hubs(20) })
	peak := peakBytes()
	p.index = codemap.Open(p.repo, p.cache)
	fromDisk := timed(func() { p.mapped() })

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cold.Seconds(), "cold-s")
	b.ReportMetric(fromDisk.Seconds(), "from-disk-s")
	b.ReportMetric(100*oneFile.Seconds()/edits/cold.Seconds(), "one-file-%")
	b.ReportMetric(1000*impact.Seconds()/edits, "impact-ms")
	b.ReportMetric(1000*brief.Seconds()/edits, "brief-ms")
	b.ReportMetric(1000*hubs.Seconds(), "hubs-ms")
	b.ReportMetric(float64(peak)/1e6, "peak-MB")
}

func timed(do func()) time.Duration {
	start := time.Now()
	do()
	return time.Since(start)
}

func peakBytes() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	if runtime.GOOS == "darwin" {
		return usage.Maxrss
	}
	return usage.Maxrss << 10
}

// generate writes files that each use a neighbour and a file of the package before.
func generate(p *project) {
	nouns := strings.Fields("Order Invoice Customer Session Payment Report Address Basket Coupon Parcel Review")
	p.Write("pnpm-workspace.yaml", "packages: [packages/*]")
	p.Write("go.mod", "module example.com/big")
	for pkg := range 100 {
		var barrel strings.Builder
		for file := range 100 {
			name := func(pkg, file int) string { return fmt.Sprint(nouns[file%len(nouns)], pkg, "x", file) }
			next, below := (file+1)%99, max(0, pkg-1)
			values := strings.NewReplacer("OWN", name(pkg, file), "NEXT", name(pkg, next), "FAR", name(below, file%99),
				"SIBLING", fmt.Sprint("m", next), "BELOW", fmt.Sprint("p", below))
			text := func(head, part string) string {
				for i := range 4 {
					head += strings.ReplaceAll(part, "#", fmt.Sprint(i))
				}
				return values.Replace(head)
			}
			switch {
			case pkg < 70 && file == 99:
				p.Write(fmt.Sprintf("packages/p%d/src/index.ts", pkg), barrel.String())
				p.Write(fmt.Sprintf("packages/p%d/package.json", pkg), fmt.Sprintf(`{"name": "p%d", "main": "dist/index.js", "dependencies": {"p%d": "workspace:*"}}`, pkg, below))
			case pkg < 70:
				p.Write(fmt.Sprintf("packages/p%d/src/m%d.ts", pkg, file), text(scriptHead, scriptPart))
				fmt.Fprintf(&barrel, "export * from './m%d';\n", file)
			case pkg < 90:
				p.Write(fmt.Sprintf("services/p%d/m%d.go", pkg, file), text(goHead, goPart))
			default:
				p.Write(fmt.Sprintf("jobs/p%d/m%d.py", pkg, file), text(pythonHead, pythonPart))
			}
		}
	}
}

const scriptHead = `import { z } from "zod";
import { loadFAR0, type FAR1 } from "BELOW";
import { loadNEXT0, loadNEXT1 } from "./SIBLING.js";
`

const scriptPart = `
/** A record as the service keeps it, with the limit that applies to its owner. */
export interface OWN# {
  id: string;
  limit: number;
  tags: Array<{ name: string; weight?: number }>;
  parent?: FAR1;
}

// Loads the record, and whatever its owner may see of those that are near it.
export async function loadOWN#(id: string, options: Partial<OWN#> = {}): Promise<OWN#[]> {
  const checked = z.object({ id: z.string().min(1) }).parse({ id });
  const response = await fetch("/api/records/" + checked.id, { method: "GET" });
  if (!response.ok) {
    throw new Error("the record cannot be loaded: " + response.statusText);
  }
  const near = [...(await loadNEXT0(id)), ...(await loadNEXT1(id)), ...(await loadFAR0(id))];
  for (const record of near) {
    record.tags = record.tags.filter((tag) => (tag.weight ?? 0) < record.limit);
  }
  return near.map((record) => ({ ...record, ...options, id: record.id.trim() }));
}
`

const goHead = `package service

import (
	"context"
	"fmt"

	below "example.com/big/services/BELOW"
)
`

const goPart = `
// OWN# is a record as the service keeps it, with the limit that applies to its owner.
type OWN# struct {
	ID     string
	Limit  int
	Tags   map[string]int
	Parent *below.FAR1
	loaded bool
}

// Load reads the record, and whatever its owner may see of those that are near it.
func (r *OWN#) Load(ctx context.Context, near []*NEXT0) ([]OWN#, error) {
	var all []OWN#
	for _, other := range near {
		found, err := other.Load(ctx, nil)
		if err != nil {
			return nil, fmt.Errorf("load the records near %q: %w", r.ID, err)
		}
		for name, weight := range other.Tags {
			if weight < r.Limit && len(found) > 0 {
				all = append(all, OWN#{ID: name, Limit: weight, Parent: r.Parent})
			}
		}
	}
	if _, err := r.Parent.Load(ctx, nil); err != nil {
		return nil, fmt.Errorf("load the parent of %q: %w", r.ID, err)
	}
	r.loaded = true
	return all, nil
}
`

const pythonHead = `import logging
from dataclasses import dataclass, field

from .SIBLING import NEXT0, NEXT1
`

const pythonPart = `

@dataclass
class OWN#:
    """A record as the service keeps it, with the limit that applies to its owner."""

    id: str
    limit: int = 10
    tags: dict[str, int] = field(default_factory=dict)

    def load(self, connection, parent: NEXT1 | None = None) -> list[NEXT0]:
        """Reads the record, and whatever its owner may see of those that are near it."""
        rows = connection.execute("SELECT id, weight FROM records WHERE owner = ?", [self.id])
        near = [NEXT0(id=row["id"], limit=row["weight"]) for row in rows.fetchall()]
        if not near:
            logging.getLogger(__name__).warning("nothing is near %s", self.id)
            return parent.load(connection) if parent else []
        for record in near:
            record.tags = {name: weight for name, weight in self.tags.items() if weight < self.limit}
        return sorted(near, key=lambda record: (record.limit, record.id))
`
