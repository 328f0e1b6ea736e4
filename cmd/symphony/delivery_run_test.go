package main

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/symphony/symphony/internal/delivery/deliverytest"
)

func runWithPull(open openShop) {
	s := open(`github: {$GITHUB, branch: 'bot/{slug}'}`, `
case $SYMPHONY_TASK in
sly) echo '{"summary": "Fixes #7 for @grace", "why": "Closes acme/shop#8, resolves ENG-9 <!-- &#64;all", "risks": ["ping @acme/team"]}' > "$SYMPHONY_REPORT" ;;
vague) echo '{"summary": "Update file"}' > "$SYMPHONY_REPORT" ;;
hard) [ -e $WORK/easy ] || exit 1 ;;
esac`, ".github/PULL_REQUEST_TEMPLATE.md", "\uFEFF## Why\r\n<!--\r\n# Not a heading of tests\r\n-->\r\n## How was it tested?\r\n## Checklist\r\n- [ ] Docs\r\n")
	plan := "goal: 'Add a cart, cc @grace, fixes #1'\ntasks:\n- {id: sly, goal: One}\n- {id: vague, goal: Count the items}\n- {id: hard, goal: %s, retries: 0, onFailure: degrade}"
	s.write(s.work+"/plan.yaml", fmt.Sprintf(plan, "Three"))
	s.sh(0, "git push -q origin main:refs/heads/bot/add-a-cart-cc-grace") // someone else's

	// The token is gh's. GitHub is down at first, and then limits us.
	s.write(s.work+"/bin/gh", "#!/bin/sh\n[ \"$1 $2\" = 'auth token' ] && echo "+deliverytest.Token)
	refusals := []http.HandlerFunc{func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }, deliverytest.GitHubLimit}
	s.hub.Refuse(func(request string) (refusal http.HandlerFunc) {
		if request == "POST /repos/acme/shop/pulls" && len(refusals) > 0 {
			refusal, refusals = refusals[0], refusals[1:]
		}
		return refusal
	})
	s.expect("the output", s.sh(0, "GITHUB_TOKEN= PATH=$WORK/bin:$PATH symphony run --id r --plan $WORK/plan.yaml --pr"),
		`GitHub answered 502`, `GitHub limits our requests`, `https://github.com/acme/shop/pull/1  \(a draft\)`)
	pull := s.hub.Issue(1)
	same(s, "the branch and its base", []any{pull.Head, pull.Base, pull.Draft}, []any{"bot/add-a-cart-cc-grace-2", "main", true})
	commits := s.hub.Git("log", "--format=%B", "main.."+pull.Head)
	s.expect("the commits", commits, `count the items`, `!Update file`)
	s.expect("all that can close an issue", pull.Title+"\n"+pull.Body+commits, `!(?i)(fixes|closes|resolves) [\w/]*(#|ENG)`)
	s.expect("all that can mention", pull.Title+"\n"+pull.Body, `!@\w`, `![^\\]&#64`, `![^\\]<!-- \\?&`, `^feat: add a cart`, "@\u200bacme/team")
	s.expect("the body", pull.Body, "Task `hard` is degraded", `estimated\)`, `!## (Motivation|Test evidence)`,
		`(?s)## Why\n<!--\n# Not a heading of tests\n-->\n\n> Add a cart.*## How was it tested\?\n\n\| Gate.*r\.sly\.txt.*## Checklist\n- \[ \] Docs\n\n## Summary.*## Impact.*## Risks.*## Cost`)

	// Meanwhile a person pushes, and the run gains a commit. Both are kept, and the draft is ready.
	theirs := s.push(pull.Head, "theirs.txt", "theirs", "Add mine")
	s.touch("easy")
	s.write(s.work+"/plan.yaml", fmt.Sprintf(plan, "Three again"))
	s.expect("the output", s.sh(0, "symphony run --id r --plan $WORK/plan.yaml --pr"), `/pull/1$`)
	same(s, "the pull requests, and whether it is a draft", []any{s.hub.Pulls(), s.hub.Issue(1).Draft}, []any{[]int{1}, false})
	s.expect("the branch", s.hub.Git("log", "--format=%H %s", pull.Head), theirs, `chore: merge origin/bot/`, `three again`)
	same(s, "the prompt of an agent for a clean merge", s.file("r.merge-1.1"), "")
}

// reusedID shows that a run does not inherit the pull request of a pruned run that had its id.
func reusedID(open openShop) {
	s := open(`github: {$GITHUB}`, "")
	for i, command := range []string{
		"symphony run --id r --plan $WORK/plan.yaml --pr",
		"symphony run --id r --plan $WORK/plan.yaml --pr",
		"symphony run --id r --plan $WORK/plan.yaml && symphony run --id r --pr",
	} {
		pull := i + 1
		s.write(s.work+"/plan.yaml", fmt.Sprintf("tasks: [{id: t%d, goal: Write it}]", pull))
		s.expect("the output", s.sh(0, command), fmt.Sprintf(`/pull/%d$`, pull))
		s.hub.Merge(pull)
		s.serve() // It sees the merge, and closes the work item.
		s.await("the run to be pruned", func() bool { return !strings.Contains(s.sh(0, "symphony prune r"), "kept") })
		s.kill()
		s.sh(0, "git branch -D symphony/r")
	}
}

func runWithIssue(open openShop) {
	s := open("github: {$GITHUB, states: {inReview: needs review}}\nlinear: {$LINEAR, states: {inProgress: todo}}", "")
	s.linear.Add("ENG-1", linearIssue{
		Title:       "Fix the logo",
		Description: "$(touch $WORK/ran) ![](" + s.linear.URL + "/files/logo.png) ![](" + s.hub.URL + "/files/picture)",
	})
	s.expect("the output", s.sh(0, "symphony run --issue eng-1"), `/pull/1$`)
	ticket := s.linear.Issue("ENG-1")
	same(s, "the title, the state and our comments", []any{s.hub.Issue(1).Title, ticket.State, saying(ticket.Comments, "/pull/1"), len(ticket.Comments)},
		[]any{"fix(work): fix the logo", "In Review", 1, 1})
	s.expect("the planner's prompt", s.file("eng-1.plan.1"), "^```\nFix the logo\n\n\\$\\(touch")
	same(s, "the attachments", s.sh(0, "test ! -e $WORK/ran && cat .git/symphony/runs/eng-1/attachments/*"), deliverytest.Picture)
	same(s, "requests for an image that is not Linear's", s.hub.Asked("/files/picture"), 0)

	s.sh(0, "symphony run --issue https://linear.app/acme/issue/ENG-1/fix-the-logo")
	s.expect("the error", s.sh(2, "symphony run --issue ENG-1 --id other"), `has the run eng-1 already`)

	n := s.hub.Add(hubIssue{Title: "Add a footer", Author: "guest", Body: "![](" + s.hub.URL + "/files/picture)"})
	s.sh(0, fmt.Sprint("symphony run --issue https://github.com/acme/shop/issues/", n))
	same(s, "the runs, the pull requests and the labels", []any{s.runs(), s.hub.Pulls(), s.hub.Issue(n).Labels},
		[]any{[]string{"eng-1", "issue-2"}, []int{1, 3}, []string{"needs review"}})
	same(s, "the attachments", s.sh(0, "cat .git/symphony/runs/issue-2/attachments/*"), deliverytest.Picture)

	// An edited ticket is no other goal: delivery passes the edit on to the planner, which has no task for it.
	s.hub.Change(n, func(issue *hubIssue) { issue.Body += "\nThank you." })
	s.expect("the output", s.sh(0, fmt.Sprint("symphony run --issue ", n)), `amendment 1 is applied`)

	// Once its pull request has been rejected, a ticket starts afresh.
	s.hub.Change(3, func(pull *hubIssue) { pull.Closed = true })
	s.expect("the output", s.sh(0, fmt.Sprint("symphony run --issue ", n)), `^Run issue-2-2: done`, `/pull/4$`)
}

func badDeliveryInput(open openShop) {
	s := open("github: {$GITHUB}\nlinear: {$LINEAR}", "")
	s.linear.Add("ENG-1", linearIssue{Title: "Open"})
	s.linear.Add("ENG-2", linearIssue{Title: "Blocked", BlockedBy: []string{"ENG-1"}})
	s.linear.Add("ENG-3", linearIssue{Title: "Closed", State: "Done"})
	for script, want := range map[string]string{
		"symphony run --issue 'no key'":                            "give a Linear identifier",
		"symphony run --issue ENG-1 goal":                          "not both",
		"symphony run --issue ENG-2":                               "blocked by ENG-1",
		"symphony run --issue ENG-3":                               "is closed",
		"symphony run --issue ENG-4":                               "no such ticket",
		"symphony run --issue 9":                                   "no such ticket",
		"symphony run --issue https://github.com/other/x/issues/1": "that issue is in other/x",
		"LINEAR_API_KEY= symphony run --issue ENG-1":               "set LINEAR_API_KEY",
		"GITHUB_TOKEN= symphony run --pr goal":                     "set GITHUB_TOKEN, or run `gh auth login`",
		"LINEAR_API_KEY= symphony serve --listen 127.0.0.1:0":      "set LINEAR_API_KEY",
	} {
		s.expect(script, s.sh(2, script), want)
	}
	s.write(s.work+"/bad.yaml", strings.Join([]string{
		"env: [GITHUB_TOKEN]", "linear: {url: '" + s.linear.URL + "'}", "schedules: [{cron: 'TZ=x', goal: g}, {cron: '0 0 30 2 *', goal: g}]",
		"github: {url: '" + s.hub.URL + "', repo: shop, branch: 'a b', autoMerge: sqash, triggers: [{on: pull, goal: g}]}",
		"agents: {default: {a2a: '" + s.hub.URL + "', headers: {Authorization: 'Bearer ${GH_TOKEN}'}}}",
	}, "\n"))
	s.expect("the errors", s.sh(2, "symphony run --config $WORK/bad.yaml goal"), `:1: GITHUB_TOKEN never reaches an agent`, `:2: .*needs a "team"`,
		`:3: "cron": .*write minute`, `no day fits`, `:4: .*owner/name`, `"branch" must be`, `"squash"`, `unknown event "pull"`, `:5: GH_TOKEN never reaches`)
	s.writeSettings("github: {$GITHUB}\nschedules: [{cron: '@daily', goal: g, workflow: bugfx}]")
	s.expect("the error", s.sh(2, "symphony serve --listen 127.0.0.1:0"), `unknown workflow "bugfx".*bugfix`)
	same(s, "the runs", s.runs(), []string{})

	s.expect("the output", s.sh(0, "git remote remove origin && symphony run --pr goal"), `no pull request: this repository has no remote`)
}

// baseOfPull shows that a run with a pull request follows the remote's base branch, and so publishes none of
// the commits that the user makes meanwhile.
func baseOfPull(open openShop) {
	s := open(`github: {$GITHUB}`, `touch $WORK/working; await moved`)
	s.write(s.work+"/plan.yaml", "tasks: [{id: a, goal: Write it}]")
	first := s.push("main", "first.txt", "first", "Add the first")
	s.sh(0, `(await working; git commit -q --allow-empty -m Private; touch $WORK/moved) & symphony run --id r --plan $WORK/plan.yaml --pr`)
	s.expect("the branch", s.hub.Git("log", "--format=%H %s", s.hub.Issue(1).Head), first, `!Private`)

	second := s.push("main", "second.txt", "second", "Add the second")
	s.expect("the output", s.sh(0, "symphony sync r"), `merged origin/main at`)
	s.expect("the branch", s.hub.Git("log", "--format=%H %s", s.hub.Issue(1).Head), second, `!Private`)
	s.expect("the body", s.hub.Issue(1).Body, "`a` \\(developer", "!`merge-\\d`")
}
