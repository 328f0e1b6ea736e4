package main

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"modernc.org/sqlite"

	"github.com/symphony/symphony/internal/agent/agenttest"
	"github.com/symphony/symphony/internal/store/database/dbtest"
)

var (
	faultEvery = flag.Int("faults.every", 40, "kill at every `Nth` point; 1 tries them all")
	faultSeed  = flag.Uint64("faults.seed", 1, "chooses the points, and the random kills")
)

// A point is a moment at which an effect has happened and is not yet recorded,
// or is recorded and has not yet happened: before each commit to SQLite, before
// and after each call to git that writes, and at the end of each agent and gate.
// Each adds its name to $FAULTS/points. The one that $FAULTS/fatal numbers asks
// for the kill, and waits for it.
const point = `point() {
	echo "$1" >> "$FAULTS/points"
	read -r fatal < "$FAULTS/fatal"
	if [ "$(wc -l < "$FAULTS/points")" -ge "${fatal:-99999}" ]; then
		echo "$1" >> "$FAULTS/due"
		while [ -e "$FAULTS/due" ]; do sleep 0.01; done
	fi
}
`

const gitWithPoints = "#!/bin/sh\n" + point + `PATH=${PATH#*:}
for word; do
	case $word in update-ref | read-tree | write-tree | merge-tree | commit-tree | push | fetch)
		point "before git $word"
		git "$@"
		code=$?
		point "after git $word"
		exit $code
	esac
done
exec git "$@"
`

// addCommitPoints makes a point of each commit that this process makes, if it is under the harness.
func addCommitPoints() {
	dir := os.Getenv("FAULTS")
	if dir == "" {
		return
	}
	note := func(name string) {
		if file, err := os.OpenFile(filepath.Join(dir, name), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600); err == nil {
			_, _ = file.WriteString("before a commit\n")
			file.Close()
		}
	}
	reach := func() int32 {
		note("points")
		if fatal, err := strconv.Atoi(strings.TrimSpace(readText(dir, "fatal"))); err == nil && strings.Count(readText(dir, "points"), "\n") >= fatal {
			note("due")
			select {}
		}
		return 0
	}
	sqlite.RegisterConnectionHook(func(conn sqlite.ExecQuerierContext, _ string) error {
		conn.(sqlite.HookRegisterer).RegisterCommitHook(reach)
		return nil
	})
}

func readText(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

const faultyAgent = keepsLedger + point + `
case $SYMPHONY_ROLE:$SYMPHONY_TASK in
planner:*) cat plan.yaml ;;
reviewer:* | red-team:*) echo '{"findings": []}' ;;
*:clumsy) if [ -e clumsy.txt ]; then echo mended; else echo BUG; fi > draft && mv draft clumsy.txt ;;
*:left | *:right) { grep -v '^[<=>]' list.txt; echo $SYMPHONY_TASK; } | sort -u > draft && mv draft list.txt ;;
*) echo done > $SYMPHONY_TASK.txt ;;
esac
point "at an agent's end"
finish
`

// A scenario is a run to be killed. Its last task has `writes`, so that it works ahead.
type scenario struct {
	name, plan, settings string
	args                 []string
	shared               bool
}

var scenarios = []scenario{
	{
		name: "planned and reviewed", args: []string{"Build it"},
		plan: "tasks: [{id: a, goal: A}, {id: b, goal: B, writes: [b.txt, notes/b-*], dependsOn: a}]",
	},
	{
		name: "conflict, red gate and group", args: []string{"--plan", "plan.yaml"}, settings: "review: false",
		plan: `tasks: [{id: left, goal: L}, {id: right, goal: R}, {id: clumsy, goal: C, group: g}, {id: mate, goal: M, group: g, dependsOn: clumsy},
  {id: last, goal: L, writes: [last.txt, notes/last-*], dependsOn: mate}]`,
	},
	{
		name: "on PostgreSQL", args: []string{"--plan", "plan.yaml"}, settings: "review: false", shared: true,
		plan: "tasks: [{id: a, goal: A}, {id: clumsy, goal: C, writes: [clumsy.txt, notes/clumsy-*], dependsOn: a}]",
	},
}

// TestFaults kills Symphony at the points of mixed runs. Each run is then resumed,
// killed again at random, and resumed to its end, where every promise must hold.
func TestFaults(t *testing.T) {
	slow(t)
	t.Parallel()
	path := pathWithoutAgents(t)
	var mu sync.Mutex
	kills, runs := map[string]int{}, 0
	t.Cleanup(func() {
		total, table := 0, ""
		for _, name := range slices.Sorted(maps.Keys(kills)) {
			total, table = total+kills[name], fmt.Sprintf("%s\n%5d %s", table, kills[name], name)
		}
		if t.Logf("%d kills in %d runs:%s", total, runs, table); total == 0 && !t.Skipped() {
			t.Error("nothing was killed")
		}
	})
	for i, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			calm, began := s.begin(t, path), time.Now()
			calm.live(never, time.Hour)
			points, length := strings.Count(readText(calm.dir, "points"), "\n"), time.Since(began)
			for fatal := 1 + rand.New(rand.NewPCG(*faultSeed, uint64(i))).IntN(*faultEvery); fatal <= points; fatal += *faultEvery {
				t.Run(fmt.Sprint(fatal), func(t *testing.T) {
					t.Parallel()
					v, random := s.begin(t, path), rand.New(rand.NewPCG(*faultSeed, uint64(fatal)))
					deaths := []string{
						v.live(fatal, time.Hour),
						v.live(1+random.IntN(points/4), time.Hour),
						v.live(never, time.Duration(random.Int64N(int64(length/2)))),
						v.live(never, time.Hour),
					}
					v.auditPromises("FAULTS="+v.dir, filepath.Join(v.dir, "ledger"))
					v.expectWorkAhead()
					v.exits(0, "git", "fsck", "--no-dangling")
					mu.Lock()
					defer mu.Unlock()
					for _, death := range slices.DeleteFunc(deaths, func(death string) bool { return death == "" }) {
						kills[death]++
					}
					runs++
				})
			}
		})
	}
}

const never = 99999

// victim is a user whose Symphony is killed.
type victim struct {
	*user
	scenario
	dir string
}

func (s scenario) begin(t *testing.T, path string) victim {
	v := victim{user: &user{T: t, model: new(agenttest.Model), repo: t.TempDir(), home: t.TempDir()}, scenario: s, dir: t.TempDir()}
	v.env = []string{"HOME=" + v.home, "PATH=" + path, "GIT_CONFIG_NOSYSTEM=1"}
	v.write(filepath.Join(v.home, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n")
	v.write(filepath.Join(v.dir, "git"), gitWithPoints)
	v.check(os.Chmod(filepath.Join(v.dir, "git"), 0o700))
	v.commit(map[string]string{
		"agent.sh": faultyAgent, "gate.sh": point + "point \"at a gate's end\"\n" + noRed, "plan.yaml": s.plan, "list.txt": "",
		"symphony.yaml": "agents: {default: {command: sh agent.sh}}\nenv: [FAULTS, LEDGER]\nsandbox: {write: $FAULTS}\ngates: [sh gate.sh]\n" + s.settings,
	})
	if s.shared {
		v.exits(0, "sh", "-c", `git clone -q --bare . "$0" && git remote add origin "$0"`, t.TempDir())
		v.env = append(v.env, "SYMPHONY_DATABASE_URL="+dbtest.URL(t))
	}
	return v
}

// live starts or resumes the run, and kills Symphony at a point or after a time.
// It returns where that was, or "" if the run got to its end.
func (v victim) live(fatal int, longest time.Duration) (death string) {
	v.Helper()
	v.write(filepath.Join(v.dir, "points"), "")
	v.write(filepath.Join(v.dir, "fatal"), fmt.Sprintln(fatal))
	var said strings.Builder
	cmd := exec.Command("env", append([]string{"symphony", "run", "--id", "r"}, v.args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = v.repo, &said, &said, time.Second
	cmd.Env = append(slices.Clone(v.env), "FAULTS="+v.dir, "LEDGER="+filepath.Join(v.dir, "ledger"), "PATH="+v.dir+":"+v.getenv("PATH"))
	v.check(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for began := time.Now(); death == ""; {
		select {
		case err := <-ended:
			if v.Logf("to its end:\n%s", &said); err != nil {
				v.Fatal(err)
			}
			v.endLife()
			return ""
		case <-time.After(2 * time.Millisecond):
		}
		if death, _, _ = strings.Cut(readText(v.dir, "due"), "\n"); time.Since(began) > min(longest, 2*patience) {
			death = "at a random time"
		}
	}
	_ = cmd.Process.Signal(syscall.SIGKILL) // It may just have ended.
	<-ended
	if v.Logf("killed %s:\n%s", death, &said); death == "at a random time" && longest > patience {
		v.Fatal("the run hangs")
	}
	v.endLife()
	return death
}

// endLife lets whatever waits at a point go on.
func (v victim) endLife() {
	v.write(filepath.Join(v.dir, "fatal"), fmt.Sprintln(never))
	v.check(os.RemoveAll(filepath.Join(v.dir, "due")))
}
