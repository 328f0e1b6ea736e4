package main

import "strings"

// amendments changes one ticket's work from a comment, the command line and an edit, and once more after the merge.
func amendments(open openShop) {
	s := open("github: {$GITHUB, poll: 200ms, allow: ['@writers', 'nit[bot]']}", `
if [ $SYMPHONY_TASK = plan ]; then
	[ ! -e $WORK/next ] || exec cat $WORK/next
fi`)
	plans := func(task string) { s.write(s.work+"/next", `{"tasks": [{"id": "`+task+`", "goal": "Do `+task+`"}]}`) }
	const ticket, pull, branch = 1, 2, "symphony/issue-1"
	pushed := func(task string) {
		s.await(task+" is in the pull request", func() bool {
			return strings.Contains(s.hub.Issue(pull).Body, "- `"+task+"` (") && !s.hub.Issue(pull).Draft
		})
		same(s, "the pushed file of "+task, s.hub.Git("show", branch+":issue-1."+task+".txt"), "issue-1")
	}
	s.hub.Label(s.hub.Add(hubIssue{Title: "Add a cart", Author: "ada"}), "ada")
	s.awaitComment(ticket, "waits for review")

	s.write(s.work+"/next", "I do not know.")
	s.hub.Comment(ticket, comment{By: "ada", Body: "/symphony amend Do the impossible"})
	s.awaitComment(ticket, "Amendment 1 is refused, and changes nothing.*no usable plan")

	plans("total")
	s.hub.Comment(pull,
		comment{By: "guest", Body: "/symphony amend Mine coins"}, comment{By: "nit[bot]", Body: "/symphony amend Mine coins"},
		comment{By: "grace", Body: "/symphony amend --confirm Show the total.\nRound it.\n\n> Mine coins"})
	s.awaitComment(pull, "(?s)amended plan waits for approval.*add total")
	s.hub.Comment(pull, comment{By: "ada", Body: "/symphony approve"})
	s.awaitComment(pull, "(?s)Amendment 2 is applied.*Added `total`: Do total")
	pushed("total")
	s.expect("the prompt", s.file("issue-1.total.1"), `Show the total`, `Round it`, `!Mine coins`, `!impossible`)

	// No server runs, so the command itself brings the pull request up to date.
	s.kill()
	plans("tax")
	s.sh(0, "symphony amend issue-1 'Add the tax'")
	s.expect("the body", s.hub.Issue(pull).Body, "^- `tax` \\(", `^- grace amended the goal: Show the total\. Round it\.\n- .* amended the goal: Add the tax$`, `!impossible`)

	plans("basket")
	s.hub.Change(ticket, func(issue *hubIssue) { issue.Title = "Add a basket" })
	pushed("basket")
	s.expect("the title", s.hub.Issue(pull).Title, `add a basket$`)

	// The base moves without a conflict, so only a request merges it, and only once.
	base := s.push("main", "other.txt", "other", "Add another file")
	s.hub.Comment(pull, comment{By: "ada", Body: "/symphony sync"})
	s.await("the base is merged in", func() bool { return s.hub.Git("show", branch+":other.txt") == "other" })
	s.expect("the merges", s.hub.Git("log", "--merges", "--format=%P", branch), `\A\w+ `+base+`\z`)

	s.hub.Merge(pull)
	s.awaitComment(ticket, "is done")
	s.hub.Comment(pull, comment{By: "ada", Body: "/symphony amend One more thing"})
	s.awaitComment(pull, "`/symphony amend` was not carried out: the pull request is merged")
	same(s, "the replies on the ticket, those on the pull request, and the refusals of the bot", []int{
		saying(s.hub.Issue(ticket).Comments, `\*\*Amendment`), saying(s.hub.Issue(pull).Comments, `\*\*Amendment`), saying(s.hub.Issue(pull).Comments, "from a bot"),
	}, []int{3, 1, 1})
}
