package main

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/delivery/deliverytest"
)

func webhooks(open openShop) {
	s := open("github: {$GITHUB, poll: 1h}\nlinear: {$LINEAR, poll: 1h}", `[ $SYMPHONY_TASK = plan ] || await never`)
	for _, key := range []string{"ENG-1", "ENG-2", "ENG-3"} {
		s.linear.Add(key, linearIssue{Title: "Some work"})
	}
	url := s.serve()
	github := func(event, secret string, body []byte) int {
		return deliverytest.Post(url+"/webhooks/github", body, map[string]string{"X-GitHub-Event": event, "X-Hub-Signature-256": "sha256=" + deliverytest.Sign(secret, body)})
	}
	issue := []byte(`{"issue": {"number": 7}, "repository": {"full_name": "acme/shop"}}`)
	for what, statuses := range map[string][2]int{
		"a wrong signature":      {s.linear.Send(url, linearHook{Key: "ENG-3", Secret: "wrong"}), 401},
		"an old timestamp":       {s.linear.Send(url, linearHook{Key: "ENG-3", Age: 2 * time.Minute}), 401},
		"a future timestamp":     {s.linear.Send(url, linearHook{Key: "ENG-3", Age: -5 * time.Minute}), 401},
		"an unknown type":        {s.linear.Send(url, linearHook{Key: "ENG-3", Type: "Cycle"}), 200},
		"another team":           {s.linear.Send(url, linearHook{Key: "OPS-3"}), 200},
		"GitHub's wrong secret":  {github("issues", "wrong", issue), 401},
		"GitHub's unknown event": {github("teleport", deliverytest.Secret, issue), 200},
		"another repository":     {s.hub.Send(url, "issues", map[string]any{"repository.full_name": "other/x", "issue.number": 7}), 200},
		"no JSON":                {github("issues", deliverytest.Secret, []byte("{")), 400},
		"an oversized body":      {github("issues", deliverytest.Secret, bytes.Repeat([]byte(" "), 2<<20+1)), 413},
	} {
		same(s, what, statuses[0], statuses[1])
	}
	send := func(h linearHook) { same(s, "the answer", s.linear.Send(s.serve(), h), 200) }
	looks := func(n int) {
		s.await(fmt.Sprint(n, " tickets have been read"), func() bool { return s.linear.Asked("ticket") >= n })
	}

	// One delivery comes twice, across a restart. The others share only its webhookId.
	send(linearHook{Key: "ENG-2", ID: "first"})
	looks(1)
	s.kill()
	send(linearHook{Key: "ENG-2", ID: "first"})
	s.hub.Send(s.serve(), "issues", map[string]any{"issue.number": 8})
	s.await("the delivery after it has had its look", func() bool { return s.hub.Asked("/issues/8") > 0 })
	same(s, "looks at tickets", []int{s.linear.Asked("ticket"), s.hub.Asked("/issues/7")}, []int{1, 0})

	s.linear.Label("ENG-1", "ada")
	for range 3 {
		send(linearHook{Key: "ENG-1"})
	}
	s.await("the ticket says that work is under way", func() bool { return saying(s.linear.Issue("ENG-1").Comments, "`work` working") > 0 })
	// Our own comment comes back. It spells out commands, and steers nothing.
	s.linear.Do(func() { s.linear.Issues["ENG-1"].Comments[0].Body = "/symphony cancel" })
	before := s.linear.Asked("ticket")
	send(linearHook{Key: "ENG-1", Type: "Comment"})
	looks(before + 1)

	// A task that is stopped before its agent starts is shown as pending, not as cancelled.
	s.await("the agent works", func() bool { return s.file("eng-1.work.1") != "" })
	s.linear.Do(func() { s.linear.Issues["ENG-1"].State = "Canceled" })
	send(linearHook{Key: "ENG-1"})
	s.await("the run is cancelled", func() bool { return saying(s.linear.Issue("ENG-1").Comments, "(?s)has stopped.*`work` cancelled") > 0 })
	s.expect("the log", s.sh(0, "symphony events eng-1 --json"), `its ticket was closed`, `!person.relayed`)
	same(s, "the runs, and the comments", []any{s.runs(), len(s.linear.Issue("ENG-1").Comments)}, []any{[]string{"eng-1"}, 1})
}

func issuesByPolling(open openShop) {
	s := open("github: {$GITHUB, poll: 200ms}", `
case $SYMPHONY_TASK.$SYMPHONY_ATTEMPT in
plan.*)
	! grep -q 'colour and size' $WORK/issue-2.plan.$SYMPHONY_ATTEMPT || exec echo '{"tasks": [{"id": "size", "goal": "Add the size"}]}'
	exec echo '{"tasks": [{"id": "work", "goal": "Do the work", "retries": 0}]}' ;;
work.1) await never ;;
work.2) echo oops > broken.txt ;;
work.*) rm -f broken.txt ;;
esac`)
	stranger := s.hub.Add(hubIssue{Title: "Mine coins", Author: "guest"})
	n := s.hub.Add(hubIssue{Title: "Add search", Body: "By name.", Author: "guest", BlockedBy: []int{stranger}})
	s.hub.Comment(n, comment{By: "ada", Body: "/symphony cancel"}) // from before it was asked for
	s.hub.Label(stranger, "guest")
	s.hub.Label(n, "ada")
	s.awaitComment(n, "waits, since this is blocked by `#1`")

	// Its author may not steer, so a later edit holds it up until someone who may has vouched for it.
	s.hub.Edit(n, "guest", "By colour.")
	s.hub.Change(n, func(issue *hubIssue) { issue.BlockedBy = nil })
	s.awaitComment(n, "(?s)has not started.*edited by someone who may not steer")
	s.hub.Label(n, "ada")
	s.await("its agent works", func() bool { return strings.Contains(s.file("issue-2.work.1"), "By colour.") })

	s.hub.Unlabel(n)
	s.awaitComment(n, "(?s)has stopped.*`work` cancelled")
	s.hub.Label(n, "ada")
	s.awaitComment(n, "(?s)Task `work` needs a person.*broken.txt.*`/symphony retry work q\\w+`")
	s.hub.Comment(n, comment{By: "guest", Body: "/symphony skip work"}, comment{By: "ada", Body: "/symphony approve work"})
	s.awaitComment(n, "`/symphony approve` was not carried out.*use retry")
	s.hub.Comment(n, comment{By: "ada", Body: "/symphony skip work", Age: time.Hour})
	s.awaitComment(n, "`/symphony skip` was not carried out.*after this answer was written")
	s.hub.Comment(n, comment{By: "ada", Body: "`/symphony retry work` Delete that file"})
	s.awaitComment(n, "waits for review")
	s.expect("the prompt", s.file("issue-2.work.3"), `Delete that file`)
	same(s, "the labels", s.hub.Issue(n).Labels, []string{"symphony", "In Review"})

	// An edit reopens the run, and the pull request is then rejected.
	s.kill()
	s.hub.Unlabel(n) // Nobody sees this, and it asks for no second run.
	s.hub.Label(n, "ada")
	s.hub.Edit(n, "ada", "By colour and size.")
	s.await("the edit is pushed", func() bool { return strings.Contains(s.hub.Issue(3).Body, "`size`") })
	s.expect("the prompt", s.file("issue-2.size.1"), `By colour and size`)
	s.expect("the body", s.hub.Issue(3).Body, `^- ada edited the goal: By colour and size`)
	s.hub.Change(3, func(pull *hubIssue) {
		pull.Closed, pull.Comments = true, append(pull.Comments, comment{ID: "999", By: "grace", Body: "We use the search service for this."})
	})
	s.awaitComment(n, "the pull request was closed")
	s.awaitLooks(s.hub.Asked, "/issues/2")
	s.expect("the memory", s.sh(0, "symphony memory --json"), `closed without merging.*grace wrote: We use the search service`)
	same(s, "the runs, and our comments", []any{s.runs(), saying(s.hub.Issue(n).Comments, ""), s.hub.Issue(stranger).Comments}, []any{[]string{"issue-2"}, 5, nil})
	if s.hub.Asked("304") == 0 {
		s.Error("no read was conditional")
	}
}

func pagesAndLimits(open openShop) {
	s := open("github: {$GITHUB, poll: 1h}\nlinear: {$LINEAR, poll: 500ms}", `
case $SYMPHONY_TASK in
plan) [ ! -e $WORK/eng-69.work.1 ] || exec echo '{"tasks": [{"id": "work", "goal": "Do the work"}, {"id": "more", "goal": "Do more", "dependsOn": ["work"]}]}' ;;
work) await proceed ;;
esac`)
	// Only the last of each is labelled by someone who may, and that is on the last page of its history.
	for i := 10; i < 70; i++ {
		s.linear.Add(fmt.Sprint("ENG-", i), linearIssue{Title: "Some work"})
		s.linear.Label(fmt.Sprint("ENG-", i), "guest")
		s.hub.Label(s.hub.Add(hubIssue{Title: "Some work", Author: "ada", BlockedBy: []int{1}}), "guest")
	}
	for range 30 {
		s.linear.Label("ENG-69", "guest")
		s.linear.Comment("ENG-69", "guest", "Me too")
		s.hub.Label(60, "guest")
	}
	s.linear.Label("ENG-69", "ada")
	s.hub.Label(60, "ada")
	s.awaitComment(60, "blocked")
	s.await("the agent works", func() bool { return s.file("eng-69.work.1") != "" })
	for i := 10; i < 69; i++ {
		s.linear.Do(func() { s.linear.Issues[fmt.Sprint("ENG-", i)].State = "Canceled" })
	}

	s.linear.Edit("ENG-69", "ada", "And more of it.")
	s.await("the edit has reached the run", func() bool { return saying(s.linear.Issue("ENG-69").Comments, "`more` pending") > 0 })
	var limited atomic.Int64
	s.linear.Refuse(func(string) http.HandlerFunc { limited.Add(1); return deliverytest.LinearLimit })
	s.await("Linear limits us", func() bool { return limited.Load() > 0 })
	s.touch("proceed")
	s.await("the work has gone on", func() bool { return s.file("eng-69.more.1") != "" })
	s.linear.Refuse(nil)
	s.await("the ticket is in review", func() bool { return s.linear.Issue("ENG-69").State == "In Review" })
	s.expect("the new task's prompt", s.file("eng-69.more.1"), `And more of it`)
	s.expect("the server's output", s.file("serve.log"), `Linear limits our requests`)
	same(s, "the runs, and our comments", []any{s.runs(), saying(s.linear.Issue("ENG-69").Comments, "")}, []any{[]string{"eng-69"}, 2})
}

func schedulesAndTriggers(open openShop) {
	s := open(`
schedules: [{cron: '@every 1s', goal: Update dependencies}]
github: {$GITHUB, poll: 1h, triggers: [{on: push, paths: [api.txt], goal: Refresh docs}, {on: failed-check, check: nightly, goal: Mend nightly}]}`,
		`[ $SYMPHONY_TASK = plan ] || echo $SYMPHONY_RUN > notes.txt`)
	s.await("the first poll is over", func() bool { return s.hub.Asked("/status") > 0 })
	s.await("the schedule has a pull request", func() bool { return len(s.hub.Pulls()) == 1 })

	// The push is made while no server is there to hear of it.
	s.kill()
	tip := s.push("main", "api.txt", "v2", "Change the API")
	s.await("the push has a pull request", func() bool { return len(s.hub.Pulls()) == 2 })
	s.expect("the prompt", s.sh(0, "cat $WORK/refresh-docs-*.plan.1"), `Change the API`, `^api.txt`)
	// The two change one file, and each is told.
	s.awaitComment(1, "Run `refresh-docs-.*also works on `notes.txt`")
	s.awaitComment(2, "Run `update-dependencies-.*also works on `notes.txt`")

	s.hub.Do(func() {
		s.hub.CIChecks = func(commit string) []hubCheck {
			if commit != tip {
				return nil
			}
			return []hubCheck{{Name: "nightly", State: "failure", Log: "panic: out of cheese"}, {Name: "other", State: "pending"}}
		}
	})
	for range 2 {
		s.hub.Send(s.serve(), "check_run", map[string]any{"check_run.head_sha": tip})
	}
	s.await("the failed check has a pull request", func() bool { return len(s.hub.Pulls()) == 3 })
	s.expect("the prompt", s.sh(0, "cat $WORK/mend-nightly-*.plan.1"), `panic: out of cheese`)
	// While its pull request is open, the schedule starts nothing.
	s.expect("the runs", strings.Join(s.runs(), " "), `^mend-nightly-\S+ refresh-docs-\S+ update-dependencies-\S+$`)

	// A time that passes while no server runs is made up for, though the next is far off.
	s.kill()
	s.writeSettings("github: {$GITHUB, poll: 1h}\nschedules: [{cron: '0 6 1 1 *', goal: Tidy up}]")
	cursors := `sqlite3 -cmd '.timeout 10000' .git/symphony/symphony.db `
	s.await("its next time is stored", func() bool {
		return s.sh(0, cursors+`"SELECT 1 FROM cursors WHERE value LIKE '%-01-01T06:00:00Z'"`) != ""
	})
	s.kill()
	s.sh(0, cursors+`"UPDATE cursors SET value = '2020-01-01T06:00:00Z' WHERE value LIKE '%-01-01T06:00:00Z'"`)
	s.await("it has run", func() bool { return len(s.hub.Pulls()) == 4 })
	s.expect("the runs", strings.Join(s.runs(), " "), `^\S+ \S+ tidy-up-20200101-060000-\S+ \S+$`)
}

// BenchmarkWebhooks sends 1,000 signed deliveries, 50 at a time, to `symphony
// serve`. One counts as lost unless its issue is then read from GitHub.
func BenchmarkWebhooks(b *testing.B) {
	const deliveries, atOnce = 1000, 50
	s := newShop(b, deliverytest.NewRecord(b), pathWithoutAgents(b), "github: {$GITHUB, poll: 1h}", "")
	url, sent := s.serve(), atomic.Int64{}
	var times []time.Duration
	for b.Loop() {
		var senders sync.WaitGroup
		took := make([][]time.Duration, atOnce)
		for i := range took {
			senders.Go(func() {
				for range deliveries / atOnce {
					began := time.Now()
					if status := s.hub.Send(url, "issues", map[string]any{"issue.number": sent.Add(1)}); status != http.StatusOK {
						b.Errorf("a delivery was answered with %d", status)
					}
					took[i] = append(took[i], time.Since(began))
				}
			})
		}
		senders.Wait()
		times = append(times, slices.Concat(took...)...)
	}
	for n := range sent.Load() {
		s.await(fmt.Sprint("delivery ", n+1, " has had its look"), func() bool { return s.hub.Asked(fmt.Sprint("/issues/", n+1)) > 0 })
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "slowest-ms")
}

// A delivery is answered although its ticket cannot be read, and no failed read stops the run that it starts.
func failedReads(open openShop) {
	s := open("github: {$GITHUB, poll: 200ms}", `[ $SYMPHONY_TASK = plan ] || await proceed`)
	url, n := s.serve(), s.hub.Add(hubIssue{Title: "Some work", Author: "ada"})
	var refusals atomic.Int64
	failing := func(part string) {
		before := refusals.Load()
		s.hub.Refuse(func(request string) http.HandlerFunc {
			if !strings.HasSuffix(request, part) {
				return nil
			}
			refusals.Add(1)
			return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }
		})
		same(s, "the answer", s.hub.Send(url, "issues", map[string]any{"issue.number": n}), 200)
		s.await("a read has failed", func() bool { return refusals.Load() > before })
		s.hub.Refuse(nil)
	}
	failing("/issues/1")
	s.hub.Label(n, "ada")
	s.await("the agent works", func() bool { return s.file("issue-1.work.1") != "" })
	failing("/issues")
	failing("/issues/1")
	s.touch("proceed")
	s.awaitComment(n, "waits for review")
	s.expect("the log", s.sh(0, "symphony events issue-1"), `!run.halting`)

	// A delivery that cannot be stored is not answered with a success.
	s.sh(0, `sqlite3 -cmd '.timeout 30000' .git/symphony/symphony.db 'DROP TABLE webhooks'`)
	same(s, "the answer", s.hub.Send(url, "issues", map[string]any{"issue.number": n}), 503)
}

func doctorTriesTokens(open openShop) {
	s := open("github: {$GITHUB}\nlinear: {$LINEAR}", "")
	s.hub.Label(s.hub.Add(hubIssue{Title: "Some work", Author: "ada"}), "ada")
	s.expect("the findings", s.sh(0, "LINEAR_WEBHOOK_SECRET= symphony doctor --skip-gates"),
		`^ok +github +the token works; tickets with the label: 1$`, `^ok +linear +the token works`, `^warning +linear .*set LINEAR_WEBHOOK_SECRET$`, `!GITHUB_WEBHOOK`)
	s.hub.Refuse(func(string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }
	})
	s.expect("the findings", s.sh(2, "symphony doctor --skip-gates"), `^failed +github .*401`, `Check GITHUB_TOKEN`)
}
