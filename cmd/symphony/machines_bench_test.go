package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/store/database/dbtest"
)

var fleetSleep = flag.Duration("fleet.sleep", 2*time.Minute, "how long each agent of BenchmarkFleet works")

// BenchmarkFleet has one server start 50 runs of 4 independent tasks, whose 200 agents
// sleep at once on 4 workers. Each process has a clone of its own; all share this machine's cores.
func BenchmarkFleet(b *testing.B) {
	const runs, tasks, workers = 50, 4, 4
	server := dbtest.Start(b)
	w := workbench{dir: b.TempDir(), env: []string{"HOME=" + b.TempDir(), "PATH=" + pathWithoutAgents(b), "GIT_CONFIG_NOSYSTEM=1", "SYMPHONY_DATABASE_URL=" + server.URL()}}
	remote := b.TempDir()
	settings := fmt.Sprintf("agents: {default: {command: 'sleep %.0f; echo $SYMPHONY_RUN > $SYMPHONY_TASK.txt'}}\n", fleetSleep.Seconds()) +
		fmt.Sprintf("gates: [test ! -e broken]\nreview: false\nparallel: %d\nworkers: {only: true}\n", runs*tasks)
	w.run(b, "sh", "-c", `git init -q && echo "$1" > symphony.yaml && git add . && git -c user.name=Ada -c user.email=ada@example.com commit -q -m base &&
		git clone -q --bare . "$0" && git remote add origin "$0"`, remote, settings)
	var processes []*exec.Cmd
	for range workers {
		clone := b.TempDir()
		w.run(b, "git", "clone", "-q", "--no-local", remote, clone)
		worker := exec.CommandContext(b.Context(), "env", "symphony", "worker", fmt.Sprint("--parallel=", runs*tasks/workers))
		worker.Dir, worker.Env = clone, append(slices.Clone(w.env), "HOME="+b.TempDir())
		worker.Cancel, worker.WaitDelay = func() error { return worker.Process.Signal(syscall.SIGTERM) }, 10*time.Second
		if err := worker.Start(); err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { _ = worker.Wait() })
		processes = append(processes, worker)
	}
	for strings.Count(w.run(b, "symphony", "status", "--workers"), " ready ") < workers {
		time.Sleep(100 * time.Millisecond)
	}
	s := w.serve(b)

	began, busy := time.Now(), busySeconds()
	for i := range runs {
		s.do(s.request("POST /api/runs", asJSON(arguments{"id": fmt.Sprint("r", i), "plan": "tasks: [{id: a, goal: A}, {id: b, goal: B}, {id: c, goal: C}, {id: d, goal: D}]"})))
	}
	var atOnce, serverMB, workerMB float64
	for done := 0; done < runs; time.Sleep(time.Second) {
		_, _, body := s.do(s.request("GET /api/runs", ""))
		if done = strings.Count(body, `"state":"done"`); time.Since(began) > 5**fleetSleep+5*time.Minute || strings.Contains(body, "escalated") {
			b.Fatalf("the runs do not end: %s", body)
		}
		atOnce = max(atOnce, float64(sleepers()))
		serverMB, workerMB = max(serverMB, residentMB(s.Process.Pid)), max(workerMB, residentMB(processes[0].Process.Pid))
	}
	took, busy := time.Since(began), busySeconds()-busy

	events := 0
	for i := range runs {
		id := fmt.Sprint("r", i)
		var status runStatus
		if err := json.Unmarshal([]byte(w.run(b, "symphony", "status", id, "--json")), &status); err != nil {
			b.Fatal(err)
		}
		if held := strings.Fields(w.run(b, "git", "grep", "-l", "-w", id, "symphony/"+id)); len(held) != tasks || slices.ContainsFunc(status.Tasks, func(t taskStatus) bool { return t.Attempts != 1 }) {
			b.Errorf("run %s has %v, after %+v", id, held, status.Tasks)
		}
		events += strings.Count(w.run(b, "symphony", "events", id), "\n") + 1
	}
	for unit, value := range map[string]float64{
		"ns/op": 0, "x-chain": took.Seconds() / fleetSleep.Seconds(), "agents-at-once": atOnce, "events/task": float64(events) / (runs * tasks),
		"core-s/task": busy / (runs * tasks), "server-MB": serverMB, "worker-MB": workerMB,
	} {
		b.ReportMetric(value, unit)
	}
}

func sleepers() (n int) {
	all, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range all {
		if readText(file) == fmt.Sprintf("sleep\x00%.0f\x00", fleetSleep.Seconds()) {
			n++
		}
	}
	return n
}

// busySeconds is the time that the machine's cores have worked, for any process.
func busySeconds() float64 {
	var user, nice, system float64
	_, _ = fmt.Sscanf(readText("/proc/stat"), "cpu %f %f %f", &user, &nice, &system)
	return (user + nice + system) / 100
}

func residentMB(pid int) float64 {
	var size, resident float64
	_, _ = fmt.Sscan(readText(fmt.Sprintf("/proc/%d/statm", pid)), &size, &resident)
	return resident * float64(os.Getpagesize()) / 1e6
}
