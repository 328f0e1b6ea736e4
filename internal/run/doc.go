// Package run holds every rule of a run, and does no I/O.
//
// A run is its log of events. [State.Apply] folds one event into the state, and
// is all that replay needs. [Decide] takes an [Input], something that happened
// outside, and returns the events that follow from it and the jobs to start.
// The caller stores both in one transaction. Each job later ends in an input
// of its own.
//
// An event lives in the file of its subject, beside its apply method and the
// rules that emit it. Only apply methods change the state.
//
// The transcripts in testdata show each rule at work.
package run
