// Package delivery starts runs for tickets, triggers and schedules, and takes
// each run's branch to a merged pull request.
//
// Each piece of work has a stored [WorkItem]. The [Reconciler] acts on the
// current state of a work item, and never on events: a webhook, a poll or a
// run's progress only puts the work item in a queue. To reconcile a work item,
// the Reconciler reads its ticket, its pull request and its run, asks the rules
// for the next step, applies that step, and reads again. Every step is safe to
// repeat. So after a lost or repeated webhook, an outage or a crash, the next
// pass does whatever is left.
//
// The rules do no I/O. They are in these files:
//
//   - state.go, item.go, tracker.go, forge.go: the facts that the rules read
//   - rules.go: the next step for the run, the branch or the pull request
//   - obstacles.go: when a person is asked, and what the answers do
//   - command.go: commands in comments
//   - amendments.go: which edits amend a run, and how amendments are reported
//   - updates.go, progress.go, questions.go, replies.go: the ticket's status and all comments
//   - body.go, evidence.go: the pull request's body
//   - text.go: how untrusted text is shown
//   - triggers.go, overlap.go, lessons.go: triggers, overlapping runs, memory
//
// The other files read the facts (observe.go), apply the steps, and queue the work. Start with reconcile.go. Packages
// github and linear implement [Tracker] and [Forge].
package delivery
