// Package run holds every rule of a run, and does no I/O.
//
// A run is its log of events. [State.Apply] adds one event to the state, and is all that replay needs. [Decide] takes
// an [Input], something that happened outside, and returns the events that follow from it and the jobs to start. The
// caller stores both in one transaction. Each job later ends with an input of its own.
//
// A run has tasks. A [Task] has a spec, a [Phase] and a list of attempts. An [Attempt] owns one version of
// the work and the verdicts on it. Finished work joins the merge queue as a [Candidate], and lands when it
// has every verdict and passes the [GateSet]. Other tasks may start on it meanwhile: see ahead.go. Work that fails
// at any step gets a [Setback], and the task gets another attempt. A task is parked when it gives up its agent
// and its [Lease] in order to wait. A gate is red when it fails.
//
// A person can steer a run at any time. What they say becomes a [Direction], which every later brief contains. An
// [Amendment] has the planner revise the plan, and a [Takeover] lets the person do a task themselves.
//
// Each event is in the file of its subject, beside its apply method and the rules that emit it. Only apply
// methods change the state. Start reading at decide.go, phase.go and attempt.go. The transcripts in testdata
// show each rule at work.
package run
