// Package engine carries out the jobs that the rules in package run order, and reports each job's
// outcome to the rules. It never decides what happens next.
//
// [Engine.Drive] does the jobs of a run that this process owns, and [Engine.RunAssignment] does one
// job on a worker. Both call job.do, which has a function for each kind of order:
//
//	run.AttemptStarted   attempt.go     an agent works on a task
//	                     submission.go  or the work that a person submitted is checked
//	run.RoleAsked        ask_role.go    a planner, judge or reviewer answers
//	run.VerifyStarted    candidate.go   tasks' work is merged into one commit, which package verify tests
//	run.BaselineStarted  verify/        the gates run on the branch as it is
//	run.LandStarted      land.go        the branch moves to a verified commit
//	run.BaseCheckStarted check_base.go  the base branch is compared with the run's branch
//	run.UndoStarted      undo.go        a task's undo command runs
//
// A person's own commands are no jobs, and work in any process: see take.go, folder.go, submission.go and look.go.
//
// Every job is safe to run again after a crash. A job whose agent had started collects what that
// agent did, and does not pay for another turn.
//
// A job has two contexts. The ctx that its functions are passed is never cancelled, so that git is
// not interrupted while it saves work. job.stop ends when the job is asked to stop, and interrupts
// only what can take long: agents, setup, gates and waiting. Only the tools that an agent calls get
// another ctx, which ends with the call.
//
// A step that can be slow names itself through package slow. Both contexts show such a step as the job's wait.
//
// The packages below engine do not import it. Package verify judges changes, checkout prepares
// workspaces, gate runs single gates, base looks at the base branch, remote works with other machines, and runref
// names git refs.
package engine
