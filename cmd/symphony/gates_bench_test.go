package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/proc/tooltest"
)

// A project is a generated workspace, whose packages all depend on the first.
type project struct {
	tool  string
	files map[string]string
	// lock writes the lockfile, and installs what the checkout needs.
	lock string
	// changed is the file in which each change replaces the stamp. It is in the first package.
	changed string
	// leaf is such a file in a package that no other depends on.
	leaf string
	// gates are the commands that Symphony finds, as a user runs them with uncached tests.
	gates string
}

const packagesPerProject = 8

func goProject() project {
	files := map[string]string{"go.mod": "module example.com/shop\n\ngo 1.21\n", "base/base.go": "package base\n\nvar Stamp = \"stamp-0\"\n"}
	for i := range packagesPerProject {
		files[fmt.Sprintf("p%d/p.go", i)] = `package p

import "example.com/shop/base"

func Work() int {
	n := len(base.Stamp)
	for i := 0; i < 300_000_000; i++ {
		n = (n*31 + i) & 0xffff
	}
	return n
}
`
		files[fmt.Sprintf("p%d/p_test.go", i)] = "package p\n\nimport \"testing\"\n\nfunc TestWork(t *testing.T) {\n\tif Work() < 0 {\n\t\tt.Fail()\n\t}\n}\n"
	}
	files["p0/stamp.go"] = "package p\n\nvar Stamp = \"stamp-0\"\n"
	return project{"go", files, "go mod tidy", "base/base.go", "p0/stamp.go", "go build ./... && go test -count=1 ./..."}
}

func cargoProject() project {
	const manifest = "[package]\nname = %q\nversion = \"1.0.0\"\nedition = \"2021\"\n"
	files := map[string]string{
		".gitignore": "target\n", "Cargo.toml": "[workspace]\nresolver = \"2\"\nmembers = [\"crates/*\"]\n",
		"crates/base/Cargo.toml": fmt.Sprintf(manifest, "base"), "crates/base/src/lib.rs": "pub const STAMP: &str = \"stamp-0\";\n",
	}
	for i := range packagesPerProject {
		name := fmt.Sprint("p", i)
		files["crates/"+name+"/Cargo.toml"] = fmt.Sprintf(manifest, name) + "\n[dependencies]\nbase = { path = \"../base\" }\n"
		files["crates/"+name+"/src/lib.rs"] = `pub fn work() -> usize {
    (0..20_000_000).fold(base::STAMP.len(), |n, i| (n * 31 + i) & 0xffff)
}

#[test]
fn works() {
    assert!(work() <= 0xffff);
}
`
	}
	files["crates/p0/src/lib.rs"] += "pub const STAMP: &str = \"stamp-0\";\n"
	return project{"cargo", files, "cargo generate-lockfile --offline -q", "crates/base/src/lib.rs", "crates/p0/src/lib.rs", "cargo build -q --workspace && cargo test -q --workspace"}
}

func npmProject() project {
	files := map[string]string{
		".gitignore": "node_modules\n", "package.json": `{"name": "shop", "workspaces": ["packages/*"]}`,
		"packages/base/package.json": `{"name": "base", "version": "1.0.0"}`, "packages/base/index.js": `exports.stamp = "stamp-0";`,
	}
	for i := range packagesPerProject {
		name := fmt.Sprint("p", i)
		files["packages/"+name+"/package.json"] = fmt.Sprintf(`{"name": %q, "version": "1.0.0", "dependencies": {"base": "1.0.0"}, "scripts": {"test": "node --test"}}`, name)
		files["packages/"+name+"/work.test.js"] = `require("node:test")("works", () => {
  let n = require("base").stamp.length;
  for (let i = 0; i < 200_000_000; i++) n = (n * 31 + i) & 0xffff;
  require("node:assert").ok(n >= 0);
});
`
	}
	files["packages/p0/index.js"] = `exports.stamp = "stamp-0";`
	return project{"npm", files, "npm install --offline --no-audit --silent", "packages/base/index.js", "packages/p0/index.js", "npm run test --workspaces --if-present"}
}

// BenchmarkGates compares a candidate's gates with the same commands in the user's warm checkout.
// Each round times a new change in both places. x-gates is the time of the gates' own runs, and
// x-verification that of the whole verification, each divided by the time in the checkout.
func BenchmarkGates(b *testing.B) {
	for _, p := range []project{goProject(), cargoProject(), npmProject()} {
		b.Run(p.tool+"/all-affected", p.compare)
		p.changed = p.leaf
		b.Run(p.tool+"/one-affected", p.compare)
	}
}

func (p project) compare(b *testing.B) {
	tooltest.Need(b, p.tool)
	w := p.checkOut(b)
	p.timeInCheckout(b, w, "warm")
	timeInSymphony(b, w, "warm")
	var checkout, gates, verification time.Duration
	for round := 0; b.Loop(); round++ {
		id := fmt.Sprint("r", round)
		checkout += p.timeInCheckout(b, w, id)
		g, v := timeInSymphony(b, w, id)
		gates, verification = gates+g, verification+v
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(checkout.Seconds()/float64(b.N), "checkout-s")
	b.ReportMetric(gates.Seconds()/checkout.Seconds(), "x-gates")
	b.ReportMetric(verification.Seconds()/checkout.Seconds(), "x-verification")
}

// change returns a command that gives the changed file a new stamp.
func (p project) change(stamp string) string {
	return fmt.Sprintf(`sed "s/stamp-[a-z0-9-]*/stamp-%s/" %s > draft && mv draft %[2]s`, stamp, p.changed)
}

func (p project) checkOut(b *testing.B) workbench {
	w := workbench{dir: b.TempDir(), env: []string{
		"HOME=" + b.TempDir(), "PATH=" + pathWithoutAgents(b), "GIT_CONFIG_NOSYSTEM=1", "npm_config_offline=true", "npm_config_update_notifier=false",
	}}
	p.files["plan.yaml"] = "tasks: [{id: a, goal: Change the stamp, retries: 0}]"
	p.files["symphony.yaml"] = "review: false\nagents: {default: {command: " + asJSON(p.change("agent-$SYMPHONY_RUN")) + "}}\n"
	for name, text := range p.files {
		path := filepath.Join(w.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			b.Fatal(err)
		}
	}
	w.run(b, "sh", "-c", p.lock+" && git init -q && git add . && git -c user.name=Ada -c user.email=ada@example.com commit -q -m base")
	return w
}

func (p project) timeInCheckout(b *testing.B, w workbench, id string) time.Duration {
	w.run(b, "sh", "-c", p.change("user-"+id))
	defer w.run(b, "git", "checkout", "-q", p.changed)
	began := time.Now()
	w.run(b, "sh", "-c", p.gates)
	return time.Since(began)
}

// timeInSymphony lands one change. After the first run the base's pass is cached, so no other gate competes for the cores.
func timeInSymphony(b *testing.B, w workbench, id string) (gates, verification time.Duration) {
	w.run(b, "symphony", "run", "--plan", "plan.yaml", "--id", id)
	started := map[int]time.Time{} // The key is the job, which is the number of the event that started it.
	for line := range strings.Lines(w.run(b, "symphony", "events", id, "--json")) {
		var e struct {
			Seq  int
			Time time.Time
			Type string
			Data struct {
				Job  int
				Took time.Duration
			}
		}
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			b.Fatal(err)
		}
		switch began, ofCandidate := started[e.Data.Job]; {
		case e.Type == "verify.started":
			started[e.Seq] = e.Time
		case e.Type == "gate.ran" && ofCandidate:
			gates += e.Data.Took
		case e.Type == "verify.ended" && ofCandidate:
			verification += e.Time.Sub(began)
		}
	}
	if gates == 0 || verification == 0 {
		b.Fatalf("the run %s verified no candidate", id)
	}
	return gates, verification
}
