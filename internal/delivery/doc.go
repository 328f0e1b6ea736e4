// Package delivery takes a ticket, an event or a schedule to a run, and a run
// to a merged pull request.
//
// It goes by how things stand, never by what happened. A webhook, a poll or a
// run's progress only marks a [Case] as worth a look. A look reads the ticket,
// the pull request and the run's log; [situation.move] and [situation.news]
// decide, without I/O, what is missing; and each step that they return is safe
// to repeat. So a lost or repeated webhook, an outage and a kill all come to
// the same thing: the next look does what is left.
package delivery
