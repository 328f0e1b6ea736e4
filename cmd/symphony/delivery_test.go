package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/symphony/symphony/internal/agent/agenttest"
	"github.com/symphony/symphony/internal/delivery/deliverytest"
)

type (
	comment     = deliverytest.Comment
	hubCheck    = deliverytest.CICheck
	hubIssue    = deliverytest.Issue
	linearIssue = deliverytest.LinearIssue
	linearHook  = deliverytest.Hook
	// openShop makes a test's shop from settings, lines for its agent, and names and texts of files.
	openShop func(settings, agent string, files ...string) *shop
)

// TestDelivery runs where only loopback can be reached. At its end, all that
// the services were asked and answered is held to their vendors' definitions.
func TestDelivery(t *testing.T) {
	slow(t)
	t.Parallel()
	if !agenttest.Isolated(t) {
		return
	}
	record, path := deliverytest.NewRecord(t), pathWithoutAgents(t)
	t.Cleanup(func() { record.Validate(t) })
	for name, test := range map[string]func(openShop){
		"whole way, killed at each step": wholeWay,
		"run --pr":                       runWithPull,
		"the id of a pruned run":         reusedID,
		"the base of a pull request":     baseOfPull,
		"run --issue":                    runWithIssue,
		"bad input":                      badDeliveryInput,
		"webhooks":                       webhooks,
		"failed reads":                   failedReads,
		"doctor":                         doctorTriesTokens,
		"issues by polling":              issuesByPolling,
		"pages, limits and edits":        pagesAndLimits,
		"amendments":                     amendments,
		"a long ticket":                  longTicket,
		"feedback is capped":             feedbackIsCapped,
		"a refused push":                 refusedPush,
		"a failed afterMerge":            failedAfterMerge,
		"broken settings":                brokenSettings,
		"a remote that hangs":            hangingRemote,
		"others push":                    othersPush,
		"merges while away":              mergesWhileAway,
		"answers on Linear":              answersOnLinear,
		"hidden text":                    hiddenText,
		"a stranger's edit":              strangersEdit,
		"an enterprise remote":           enterpriseRemote,
		"afterMerge is confined":         afterMergeIsConfined,
		"no secret is posted":            noSecretIsPosted,
		"schedules and triggers":         schedulesAndTriggers,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(func(settings, agent string, files ...string) *shop {
				return newShop(t, record, path, settings, agent, files...)
			})
		})
	}
}

// wholeWay has no polling but that at each start. The server is killed at each
// write to either service, between its effect and its answer, and at each step between.
func wholeWay(open openShop) {
	s := open(`
github: {$GITHUB, poll: 1h, after_merge: 'cat api.txt >> $WORK/deployed; env > $WORK/deploy.env'}
linear: {$LINEAR, poll: 1h}
roles: {api: {paths: [api.txt]}}`, `
report() { echo "{\"summary\": \"$1\", \"usage\": {\"inputTokens\": 100, \"outputTokens\": 20}}" > "$SYMPHONY_REPORT"; exit; }
case $SYMPHONY_RUN.$SYMPHONY_TASK in
eng-1.plan) echo '{"tasks": [{"id": "api", "role": "api", "goal": "Serve login", "writes": ["api.txt"]}, {"id": "ui", "goal": "Show the form", "writes": ["ui.txt"]}]}'; exit ;;
eng-1.api) touch $WORK/api; await ui proceed; echo md5 > api.txt; report 'feat(auth): serve login' ;;
eng-1.ui) touch $WORK/ui; await api proceed; echo form > ui.txt; report 'feat(auth): show the form' ;;
eng-1.feedback-1) touch $WORK/fixing; await fix; echo argon2 > api.txt; echo 'It uses argon2 now.'; report 'fix(auth): hash with argon2' ;;
eng-1.feedback-2) echo tidy > ui.txt; report 'style(auth): satisfy the linter' ;;
esac`)
	// A write that is made again is let through, so that a client which repeats itself is seen to.
	var killed sync.Map
	killOnce := func(request string) {
		state := fmt.Sprint(request, s.hub.Tip("symphony/eng-1"), s.linear.Issue("ENG-1").State, len(s.hub.Issue(1).Comments), len(s.linear.Issue("ENG-1").Comments))
		if _, before := killed.LoadOrStore(state, true); !before {
			s.kill()
		}
	}
	s.linear.Add("ENG-1", linearIssue{Title: "Implement user login", Description: "People must be able to sign in."})
	s.hub.AfterWrite(killOnce)
	s.linear.AfterWrite(killOnce)
	s.hub.Do(func() {
		s.hub.CIChecks = func(commit string) []hubCheck {
			if s.hub.Git("show", commit+":ui.txt") == "tidy" {
				return []hubCheck{{Name: "lint", State: "success", Log: "ok"}}
			}
			return []hubCheck{{Name: "lint", State: map[bool]string{true: "pending", false: "failure"}[s.file("checked") == ""], Log: "ui.txt:1: error: untidy"}}
		}
	})
	deliver := func(send func(address string) int) {
		s.await("a webhook is answered", func() bool { return send(s.serve()) == 200 })
	}
	s.await("the first poll is over", func() bool { return s.linear.Asked("labelled") > 0 })

	s.linear.Label("ENG-1", "ada")
	deliver(func(address string) int { return s.linear.Send(address, linearHook{Key: "ENG-1"}) })
	s.await("both tasks work at once, and the ticket says so", func() bool {
		return saying(s.linear.Issue("ENG-1").Comments, "(?s)is at work.*`api` working.*`ui` working") > 0 && s.sh(0, "cd $WORK; ls api ui 2>&1; true") == "api\nui\n"
	})
	s.kill()
	s.touch("proceed")
	s.await("the ticket is in review", func() bool { return saying(s.linear.Issue("ENG-1").Comments, "waits for review(?s:.*)/pull/1") > 0 })
	pull := s.hub.Issue(1)
	same(s, "the title, and whether it is a draft", fmt.Sprint(pull.Title, " ", pull.Draft), "feat(auth): implement user login false")
	s.expect("the body", pull.Body, `^> People must be able to sign in`, "^- `api` \\(api, [0-9a-f]{8}\\): feat\\(auth\\): serve login",
		"^\\| `test` \\|.*\\| passed \\| "+s.hub.Tip("symphony/eng-1")[:8], `\[ENG-1\]\(https://linear.app/acme/issue/ENG-1\)`, `\d+ tokens`)

	s.kill()
	s.hub.Comment(1, comment{By: "grace", Path: "api.txt", Body: "Never hash a password with MD5."})
	deliver(func(address string) int {
		return s.hub.Send(address, "pull_request_review_comment", map[string]any{"pull_request.number": 1})
	})
	s.await("the comment has been read", func() bool { return s.hub.Asked("/grace/permission") > 0 })
	s.write(s.work+"/checked", "yes")
	deliver(func(address string) int {
		return s.hub.Send(address, "check_run", map[string]any{"check_run.head_sha": s.hub.Tip("symphony/eng-1")})
	})
	s.await("the owning role is at work", func() bool { return s.file("eng-1.feedback-1.1") != "" })
	s.kill()
	s.touch("fix")
	s.awaitComment(1, "On the failed check `lint`:\n\nChanged in")
	s.await("the thread has its reply", func() bool {
		return saying(s.hub.Issue(1).Inline, "Changed in [0-9a-f]{40}(?s:.*)It uses argon2 now") > 0
	})
	s.expect("the api role's prompt", s.file("eng-1.feedback-1.1"), `grace wrote: api.txt:1: Never hash a password with MD5`, `Your role: api`, `!untidy`)
	s.expect("the developer's prompt", s.sh(0, "cat $WORK/eng-1.feedback-2.*"), `The check "lint" failed`, `^ui.txt:1: error: untidy`)
	s.expect("the body", s.hub.Issue(1).Body, `hash with argon2`)
	s.expect("the log", s.sh(0, "symphony events eng-1 --json | grep -c feedback.received"), `^1$`)

	s.hub.Merge(1)
	deliver(func(address string) int {
		return s.hub.Send(address, "pull_request", map[string]any{"pull_request.number": 1})
	})
	s.await("the ticket is done", func() bool { return saying(s.linear.Issue("ENG-1").Comments, "is done") > 0 })
	same(s, "what afterMerge saw", s.file("deployed"), "argon2\n")
	s.expect("the workspaces", s.sh(0, "find $WORK/.local -name api.txt"), `!api.txt`)
	s.expect("environments", s.file("agent.env")+s.file("gate.env")+s.file("deploy.env"), `^SYMPHONY_COMMIT=`+s.hub.Tip("main"), `^CI=1`, `^SYMPHONY_TASK=`, `!dummy-`)

	s.kill()
	s.linear.Add("ENG-2", linearIssue{Title: "Export invoices"})
	s.linear.Label("ENG-2", "ada")
	s.await("the next run has begun its task", func() bool { return strings.Contains(s.file("eng-2.work.1"), "Now do task") })
	for _, prompt := range []string{"eng-2.plan.1", "eng-2.work.1"} {
		s.expect(prompt, s.file(prompt), `A reviewer asked for this: api.txt: Never hash a password with MD5`)
	}
	s.expect("the memory", s.sh(0, "symphony memory"), `Never hash`)

	ticket, pull := s.linear.Issue("ENG-1"), s.hub.Issue(1)
	same(s, "the ticket's states", slices.Compact(ticket.Moves), []string{"In Progress", "In Review", "Done"})
	same(s, "our comments on the ticket, on the pull request and in its thread",
		[]int{saying(ticket.Comments, ""), saying(pull.Comments, ""), saying(pull.Inline, "")}, []int{1, 1, 1})
	same(s, "pull requests of the branch", len(slices.DeleteFunc(s.hub.Pulls(), func(n int) bool { return s.hub.Issue(n).Head != "symphony/eng-1" })), 1)
	s.Logf("the server was started %d times", strings.Count(s.file("serve.log"), "listening"))
}
