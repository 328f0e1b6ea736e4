package main

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// workbench is a repository whose agent waits, and an environment with nothing of the machine's user.
type workbench struct {
	dir   string
	env   []string
	store *store.Store
}

func newWorkbench(b *testing.B) workbench {
	w := workbench{dir: b.TempDir(), env: []string{"HOME=" + b.TempDir(), "PATH=" + pathWithoutAgents(b), "GIT_CONFIG_NOSYSTEM=1"}}
	w.run(b, "sh", "-c", `git init -q && git -c user.name=Ada -c user.email=ada@example.com commit -q --allow-empty -m base &&
		echo 'agents: {default: {command: sleep 3600}}' > symphony.yaml`)
	var err error
	if w.store, err = store.Open(b.Context(), filepath.Join(w.dir, ".git", "symphony")); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { w.store.Close() })
	return w
}

func (w workbench) run(b *testing.B, args ...string) string {
	cmd := exec.CommandContext(b.Context(), "env", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = w.dir, w.env, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		b.Fatal(args, err)
	}
	return strings.TrimSpace(string(out))
}

func (w workbench) serve(b *testing.B) *served {
	return startServing(b, w.dir, w.env, "serve", "--listen", "127.0.0.1:0")
}

func reportTimes(b *testing.B, name string, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, name+"-median-ms")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, name+"-worst-ms")
}

// BenchmarkStream is the time from sending mail until the last reader has its event.
func BenchmarkStream(b *testing.B) {
	w := newWorkbench(b)
	s := w.serve(b)
	s.do(s.request("POST /api/runs", `{"id": "r", "plan": "tasks: [{id: a, goal: Wait}]"}`))
	s.await("/api/runs/r", `"state":"working"`)
	for _, sender := range []struct {
		name string
		send func(text string)
	}{
		{"through the API", func(text string) {
			s.do(s.request("POST /api/runs/r/mail", asJSON(arguments{"to": "a", "text": text})))
		}},
		{"from another process", func(text string) {
			_, err := w.store.Log("r").Post(b.Context(), run.SendMail{To: "a", Text: text})
			s.must(err)
		}},
	} {
		for _, readers := range []int{1, 100} {
			b.Run(fmt.Sprintf("%s/%d readers", sender.name, readers), func(b *testing.B) {
				arrived := make(chan struct{}, readers)
				for range readers {
					response, err := http.DefaultClient.Do(s.request("GET /api/runs/r/events", ""))
					s.must(err)
					defer response.Body.Close()
					lines := bufio.NewScanner(response.Body)
					go func() {
						for lines.Scan() {
							if strings.Contains(lines.Text(), `"text":"`+b.Name()+`"`) {
								arrived <- struct{}{}
							}
						}
					}()
				}
				deliver := func() time.Duration {
					began := time.Now()
					sender.send(b.Name())
					for range readers {
						<-arrived
					}
					return time.Since(began)
				}
				deliver() // The readers have caught up now.
				var times []time.Duration
				for b.Loop() {
					times = append(times, deliver())
				}
				reportTimes(b, "last-reader", times)
			})
		}
	}
}

// wideRun makes the run "wide", whose one task adds 500 files of 100 lines.
const wideRun = `cat > agent.sh <<'END'
for n in $(seq 500); do mkdir -p p$n && seq -f "export const value%g = 'of package $n'; // a comment" 100 > p$n/values.ts; done
END
echo 'tasks: [{id: a, goal: Write many files}]' > plan.yaml
echo '{agents: {default: {command: sh agent.sh}}, review: false}' > symphony.yaml
git add -A && git -c user.name=Ada -c user.email=ada@example.com commit -q -m agent && symphony run --id wide --plan plan.yaml 2>&1`

// BenchmarkOpen is the time until Chromium has painted each page of a run of
// 1,000 tasks and 100,000 events, from a server that has not shown it before. The last
// page is the review of another run, which has changed 500 files.
func BenchmarkOpen(b *testing.B) {
	command := browserCommand(b, "open.mjs")
	w := newWorkbench(b)
	w.insert(b, longLog(b, 1000, 100_000))
	w.run(b, "sh", "-c", wideRun)
	times := map[string][]time.Duration{}
	for b.Loop() {
		began := time.Now()
		s := w.serve(b)
		s.await("/api/runs", `"done":1000`)
		times["server-start"] = append(times["server-start"], time.Since(began))
		for line := range strings.Lines(w.run(b, append(command, s.url, s.token)...)) {
			fields := strings.Fields(line)
			ms, err := strconv.Atoi(fields[1])
			s.must(err)
			times[fields[0]] = append(times[fields[0]], time.Duration(ms)*time.Millisecond)
		}
		s.must(s.Cancel())
	}
	for name, took := range times {
		reportTimes(b, name, took)
	}
}

// BenchmarkFirstAnswer is the server's part of [BenchmarkOpen], if each page is the first that the server shows.
// A page asks for the run and for its own data at once.
func BenchmarkFirstAnswer(b *testing.B) {
	w := newWorkbench(b)
	w.insert(b, longLog(b, 1000, 100_000))
	for _, page := range [][2]string{{"run", "/activity"}, {"task", "/tasks/t500"}, {"timeline", "/report"}} {
		b.Run(page[0], func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				s := w.serve(b)
				s.await("/api/runs", `"done":1000`)
				began := time.Now()
				var requests sync.WaitGroup
				for _, path := range []string{"/api/needs", "/api/runs/long", "/api/runs/long" + page[1]} {
					requests.Go(func() {
						if status, _, body := s.do(s.request("GET "+path, "")); status != http.StatusOK {
							b.Errorf("%s: %d %s", path, status, body)
						}
					})
				}
				requests.Wait()
				times = append(times, time.Since(began))
				s.must(s.Cancel())
			}
			reportTimes(b, "answer", times)
		})
	}
}

// longLog has the real rules decide a run: 25 chains of tasks, whose agents report and call tools.
func longLog(b testing.TB, tasks, least int) (events []run.Event) {
	var p plan.Plan
	for i := range tasks {
		task := plan.Task{ID: plan.ID(fmt.Sprint("t", i)), Goal: "Write one more package", Role: plan.DefaultRole, Writes: glob.Set{fmt.Sprint("src/t", i)}}
		if i >= 25 {
			task.DependsOn = []plan.ID{p.Tasks[i-25].ID}
		}
		p.Tasks = append(p.Tasks, task)
	}
	state, now := run.NewState(), time.Now().Add(-24*time.Hour).UTC()
	var jobs []run.JobID
	post := func(in run.Input) {
		now = now.Add(50 * time.Millisecond)
		decision, err := run.Decide(state, in, now)
		if err != nil {
			b.Fatal(err)
		}
		events, jobs = append(events, decision.Events...), append(jobs, decision.Jobs...)
	}
	post(run.Created{ID: "long", Goal: "Write many packages", Base: "base", BaseName: "main"})
	post(run.Opened{Plan: &p, Rules: run.Rules{
		Parallel: 5, ParallelGates: 2, Roles: map[string]run.Role{plan.DefaultRole: {Agent: "default"}},
		Budget: run.Budget{Usage: run.Usage{Tokens: 1e9}, Time: document.Duration(8 * time.Hour)},
	}})
	for ; len(jobs) > 0; jobs = jobs[1:] {
		j := state.Jobs[jobs[0]]
		commit, files := change.Commit(j.Task), []string{"src/" + string(j.Task) + "/main.go"}
		switch j.Order.(type) {
		case run.AttemptStarted:
			for step := range int64(least/tasks-8) / 2 {
				post(run.ToolCalled{Job: j.ID, Task: j.Task, Tool: "query_context", Arguments: `{"query":"login"}`, Result: strings.Repeat("src/auth.ts ", 10)})
				post(run.UsageReported{Job: j.ID, Cost: run.Cost{Usage: run.Usage{Tokens: 1000 * (step + 1)}}})
			}
			post(run.AttemptEnded{Job: j.ID, Turn: run.Turn{Ending: run.Finished, Cost: new(j.Used)}, Work: run.Work{Files: files, Digest: string(commit)}})
		case run.VerifyStarted:
			post(run.VerifyEnded{Job: j.ID, Commit: commit, Files: files})
		case run.LandStarted:
			post(run.Landed{Job: j.ID, Commit: commit})
		default:
			post(run.BaselineEnded{Job: j.ID})
		}
	}
	if state.Status() != run.RunDone || len(events) < least {
		b.Fatalf("the run is %s after %d events", state.Status(), len(events))
	}
	return events
}

// insert stores a log in one transaction. To post it would take minutes.
func (w workbench) insert(b testing.TB, events []run.Event) {
	db := w.openDatabase(b)
	defer db.Close()
	rows := make([]string, len(events))
	for i, e := range events {
		rows[i] = asJSON(e)
	}
	if _, err := db.Exec(`INSERT INTO runs (id, created) VALUES ('long', 0);
		INSERT INTO events (run, seq, event) SELECT 'long', key + 1, value FROM json_each($1)`, asJSON(rows)); err != nil {
		b.Fatal(err)
	}
}
