package delivery

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/check/secret"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// postComment adds or edits the work item's one comment on a topic. The topic is part of the comment's
// marker, so a topic's spelling must never change.
type postComment struct {
	topic, text string
	onPull      bool
	thread      string
}

func (c postComment) apply(ctx context.Context, l *reconciliation) (err error) {
	comment := Comment{Marker: l.marker(c.topic), Text: l.mask(c.text)}
	if c.onPull {
		if i := slices.IndexFunc(l.pull.Comments, func(n PullComment) bool { return n.Marker == comment.Marker }); i >= 0 {
			comment.ID = l.pull.Comments[i].ID
		}
		err = l.Forge.PostPullComment(ctx, *l.pull, c.thread, comment)
	} else {
		if i := slices.IndexFunc(l.ticket.Comments, func(old Comment) bool { return old.Marker == comment.Marker }); i >= 0 {
			comment.ID = l.ticket.Comments[i].ID
		}
		err = l.Trackers[l.Ticket.Tracker].PostComment(ctx, *l.ticket, comment)
	}
	if err != nil {
		return err
	}
	if l.Posted == nil {
		l.Posted = map[string]string{}
	}
	l.Posted[c.topic] = digest(c.text)
	return nil
}

// setTicketStatus shows a status on the ticket.
type setTicketStatus TicketStatus

func (m setTicketStatus) apply(ctx context.Context, l *reconciliation) error {
	err := l.Trackers[l.Ticket.Tracker].SetStatus(ctx, *l.ticket, TicketStatus(m))
	if err == nil {
		l.TicketStatus = TicketStatus(m)
	}
	return err
}

var unescape = regexp.MustCompile(`\\(.)|` + zeroWidth)

// mask removes the secrets from text that is about to be posted. It also finds a secret whose spelling
// [escape] or [sanitize] has changed.
func (d *Reconciler) mask(text string) string {
	for _, found := range d.Masker.SecretsIn(unescape.ReplaceAllString(text, "$1")) {
		text = strings.NewReplacer(escape(found), escape(secret.Masked), sanitize(found), secret.Masked).Replace(text)
	}
	return d.Masker.Mask(text)
}

// postOverlaps tells each run that is working, or waiting to be merged, about new overlaps with the other such runs.
func (d *Reconciler) postOverlaps(ctx context.Context, items []WorkItem) error {
	runs, err := d.unmergedRuns(ctx, items)
	if err != nil {
		return err
	}
	for _, r := range runs {
		for _, overlap := range r.newOverlaps(runs) {
			if _, err := d.Store.Log(r.id).Post(ctx, overlap); err != nil {
				return err
			}
		}
	}
	return nil
}

// unmergedRuns returns the live runs, and the readable runs that the items expect to be merged.
func (d *Reconciler) unmergedRuns(ctx context.Context, items []WorkItem) (runs []unmergedRun, err error) {
	add := func(s *run.State) {
		if s.Seq > 0 && !slices.ContainsFunc(runs, func(r unmergedRun) bool { return r.id == s.ID }) {
			runs = append(runs, unmergedRun{s.ID, s.Footprint(), s.External})
		}
	}
	if err := d.Store.EachLive(ctx, add); err != nil {
		return nil, err
	}
	for _, item := range items {
		if !item.awaitsMerge() {
			continue
		}
		err := d.Store.Log(item.Run).View(ctx, add)
		if _, unreadable := errors.AsType[*store.UnreadableError](err); err != nil && !unreadable {
			return nil, err
		}
	}
	return runs, nil
}
