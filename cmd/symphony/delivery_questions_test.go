package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
)

// notifyToFile is the setting that adds each notification to $WORK/notified.
const notifyToFile = "\nnotify: {command: 'cat >> $WORK/notified', env: [WORK]}"

// notified counts the notifications that fit a pattern.
func (s *shop) notified(pattern string) int {
	return len(regexp.MustCompile(pattern).FindAllString(s.file("notified"), -1))
}

func (s *shop) awaitNotified(n int, pattern string) {
	s.Helper()
	s.await(fmt.Sprintf("%d notifications fit %#q", n, pattern), func() bool { return s.notified(pattern) == n })
}

var printedToken = regexp.MustCompile(`token=(\S+)`)

// needs returns what the API lists as waiting for a person, as "RUN:KIND RUN:KIND".
func (s *shop) needs() string {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, s.serve()+"/api/needs", nil)
	s.must(err)
	tokens := printedToken.FindAllStringSubmatch(s.file("serve.log"), -1)
	request.Header.Set("Authorization", "Bearer "+tokens[len(tokens)-1][1])
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	var needs []struct{ Run, Kind string }
	s.must(json.Unmarshal(body, &needs))
	var all []string
	for _, n := range needs {
		all = append(all, n.Run+":"+n.Kind)
	}
	return strings.Join(all, " ")
}

func (s *shop) awaitNeeds(want string) {
	s.Helper()
	s.await(fmt.Sprintf("the needs are %q", want), func() bool { return s.needs() == want })
}

func refusedPush(open openShop) {
	s := open("github: {$GITHUB, poll: 200ms}"+notifyToFile, "")
	s.write(s.hub.Dir+"/hooks/pre-receive", "#!/bin/sh\n[ -e "+s.work+"/allowed ] || { echo the branch is protected; exit 1; }")
	const asked = `"event":"person.asked".*"run":"%s".*its delivery has failed.*the branch is protected`

	// At a terminal, the exit code is 1, and the question stays.
	s.expect("the output", s.sh(1, "symphony run --id r --pr 'Add a cart'"), `^The run needs you: its delivery has failed`, `symphony retry r --question \w+$`)
	s.sh(1, "symphony run --id r --pr")
	same(s, "the notifications", s.notified(fmt.Sprintf(asked, "r")), 1)
	s.expect("the list", s.sh(0, "symphony status"), `^r +done.*needs you`)
	s.expect("the status", s.sh(0, "symphony status r"), `the branch is protected`, `symphony skip r --question \w+$`)
	s.sh(0, "symphony skip r")

	// A server asks on the ticket, and tries again when it is told to.
	n := s.hub.Add(hubIssue{Title: "Add a footer", Author: "ada"})
	s.hub.Label(n, "ada")
	s.awaitComment(n, "needs a person:.. its delivery has failed(?s:.*)protected(?s:.*)/symphony retry")
	s.awaitNotified(1, fmt.Sprintf(asked, "issue-1"))
	same(s, "the needs", s.needs(), "issue-1:delivery")
	s.sh(0, "symphony retry issue-1")
	s.awaitNotified(2, fmt.Sprintf(asked, "issue-1"))

	s.touch("allowed")
	s.awaitComment(n, "waits for review")
	same(s, "the needs, and all questions that were notified", []any{s.needs(), s.notified("person.asked")}, []any{"", 3})
}

func failedAfterMerge(open openShop) {
	settings := "github: {$GITHUB, poll: 200ms, afterMerge: 'echo $SYMPHONY_RUN >> $WORK/deployed; %s'}" + notifyToFile
	s := open("github: {$GITHUB, poll: 200ms}"+notifyToFile, "")
	s.sh(0, "symphony run --id old --pr One && symphony run --id new --pr Two")
	s.serve()
	s.writeSettings(fmt.Sprintf(settings, "exit 3")) // The server started without the command.
	s.hub.Merge(1)
	s.awaitComment(1, "the afterMerge command failed: exit status 3(?s:.*) .git/symphony/runs/old/after-merge/output.log")
	same(s, "the needs", s.needs(), "old:after-merge")

	// A later deployment settles the earlier one.
	s.hub.Merge(2)
	s.awaitNeeds("new:after-merge")
	s.awaitNotified(2, "the afterMerge command failed")

	// A retry uses the settings as they are now.
	s.writeSettings(fmt.Sprintf(settings, "echo mended >> $WORK/deployed"))
	s.hub.Comment(2, comment{By: "ada", Body: "/symphony retry"})
	for _, id := range []string{"old", "new"} {
		s.await("the work item is closed", func() bool { return !strings.Contains(s.sh(0, "symphony prune "+id), "kept") })
	}
	same(s, "the deployments, and the notifications", []any{s.file("deployed"), s.notified("person.asked")}, []any{"old\nnew\nnew\nmended\n", 2})
}

func brokenSettings(open openShop) {
	const settings = "github: {$GITHUB, poll: 200ms}" + notifyToFile
	s := open(settings, `[ $SYMPHONY_TASK != plan ] || exec echo '{"tasks": [{"id": "a", "goal": "One", "acceptance": [{"manual": "Look"}]}]}'`)
	first := s.hub.Add(hubIssue{Title: "Add a footer", Author: "ada"})
	s.hub.Label(first, "ada")
	s.awaitNotified(1, "Run issue-1: escalated")

	s.writeSettings(settings + "\nparallell: 2")
	s.sh(0, "symphony approve issue-1")
	s.hub.Label(s.hub.Add(hubIssue{Title: "Add a header", Author: "ada"}), "ada")
	s.awaitComment(first, "the server cannot resume it(?s:.*)parallell")
	s.awaitNeeds(":server :server issue-1:resume")
	s.expect("the status", s.sh(0, "symphony status 2>&1"), `the settings do not load(?s:.*)parallell`)
	once := []string{
		`"event":"server.problem".*The settings no longer load.*parallell`,
		`"event":"server.problem".*The work on ticket #2 cannot start.*parallell`,
		`"event":"person.asked".*"run":"issue-1".*cannot resume it.*parallell.*"answers":\["retry"\]`,
	}
	for _, pattern := range once {
		s.awaitNotified(1, pattern)
	}

	// A missing file does not bring the defaults. It is a new cause, so the question is asked again.
	s.sh(0, "rm symphony.yaml")
	s.awaitNotified(1, `"event":"person.asked".*"run":"issue-1".*cannot resume it.*no such file`)

	s.writeSettings(settings + "\ndailyBudget: {tokens: 9000000}")
	s.awaitComment(first, "waits for review")
	s.awaitNeeds("issue-2:approval")
	s.expect("the server's log", s.file("serve.log"), `the limits have changed to .*dailyBudget.tokens 9000000, from .*no dailyBudget`)
	same(s, "the notifications of the mistake", s.notified("(?m)^.*parallell.*$"), len(once))
}

func hangingRemote(open openShop) {
	s := open("github: {$GITHUB}", "")
	s.sh(0, `git config remote.origin.receivepack 'echo $$ > $WORK/hung; exec sleep 600 #'`)
	s.expect("the output", s.sh(1, `symphony run --id r --pr 'Add a cart' > $WORK/out 2>&1 &
		until grep -q 'pushing to the remote origin' $WORK/out; do sleep 0.1; done
		kill -INT $!; wait $!; code=$?; cat $WORK/out; exit $code`), `the delivery was interrupted`, `symphony run --id r --pr. tries again`, `!needs you`)
	s.expect("the hung process", s.sh(0, `pid=$(cat $WORK/hung) && { cat /proc/$pid/stat || true; }`), `!\(sleep\) S`)
	s.expect("the output", s.sh(0, "git config --unset remote.origin.receivepack && symphony run --id r --pr"), `/pull/1$`)
}
