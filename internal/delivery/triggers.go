package delivery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/run"
)

// startDueSchedules starts what is due. Times that were missed start one run between them.
func (d *Reconciler) startDueSchedules(ctx context.Context) error {
	for _, s := range d.Settings.Schedules {
		from, now := "schedule "+digest(s.Cron, s.Goal), time.Now()
		stored, err := d.Store.Cursor(ctx, from)
		if err != nil {
			return err
		}
		due, unset := time.Parse(time.RFC3339, stored)
		if unset == nil && due.After(now) {
			continue
		}
		if unset == nil {
			if _, err := d.addItemFromTemplate(ctx, from, s.RunTemplate, due.Format("20060102-150405"), ""); err != nil {
				return err
			}
		}
		if err := d.Store.SetCursor(ctx, from, s.Next(now).Format(time.RFC3339)); err != nil {
			return err
		}
	}
	return nil
}

// addItemFromTemplate opens one case for each occasion, unless the last one from the same source is still under way.
func (d *Reconciler) addItemFromTemplate(ctx context.Context, from string, e config.RunTemplate, occasion, base string) (sent bool, err error) {
	id := run.ID(fmt.Sprintf("%s-%s-%.4s", cmp.Or(slug(firstLine(e.Goal), 3), "run"), occasion, digest(from)))
	unlock, err := d.Store.Lock(ctx, runKey(id))
	if err != nil {
		return false, err
	}
	defer unlock()
	if c, err := d.loadItem(ctx, runKey(id)); err != nil || c.Key != "" {
		return true, err
	}
	cases, err := d.openItems(ctx)
	if err != nil {
		return false, err
	}
	for _, c := range cases {
		if c.Source != from {
			continue
		}
		if v, err := d.readRun(ctx, c.Run); err != nil || c.PullNumber != 0 || !v.idle() || v.done() {
			return false, err
		}
	}
	c := newWorkItem(runKey(id), id)
	c.Source, c.Goal, c.Workflow, c.Base = from, e.Goal, e.Workflow, base
	return true, d.saveItem(ctx, c)
}

func (d *Reconciler) enqueueTriggers(concerned func(config.Trigger) bool) {
	for i, t := range d.Settings.GitHub.Triggers {
		if d.Forge != nil && concerned(t) {
			d.enqueue(fmt.Sprintf("trigger %d", i+1), func(ctx context.Context) error { return d.evaluateTrigger(ctx, t) })
		}
	}
}

// evaluateTrigger looks at a trigger's branch, and starts a run if its newest commit calls for one.
func (d *Reconciler) evaluateTrigger(ctx context.Context, t config.Trigger) (err error) {
	from := "trigger " + digest(t.On, t.Branch, t.CICheck, t.Goal)
	if t.Branch == "" {
		if t.Branch, err = d.baseBranch(ctx); err != nil {
			return err
		}
	}
	tip, err := d.fetch(ctx, t.Branch)
	if err != nil {
		return err
	}
	seen, err := d.Store.Cursor(ctx, from)
	if err != nil || tip == "" || tip == change.Commit(seen) {
		return err
	}
	var cause string
	if t.On == config.OnPush {
		cause, err = d.describePush(ctx, t, change.Change{Before: change.Commit(seen), After: tip})
	} else if cause, err = d.describeCIFailures(ctx, t, tip); cause == "" {
		return err // Its checks may yet fail.
	}
	if err != nil {
		return err
	}
	if cause != "" {
		t.Goal = clip(t.Goal+"\n\n"+d.Masker.Mask(cause), app.MaxGoal-100)
		if sent, err := d.addItemFromTemplate(ctx, from, t.RunTemplate, tip.Short(), t.Branch); !sent || err != nil {
			return err
		}
	}
	return d.Store.SetCursor(ctx, from, string(tip))
}

// describePush describes what people have pushed since the last look. The first look sees nothing new.
func (d *Reconciler) describePush(ctx context.Context, t config.Trigger, change change.Change) (string, error) {
	if change.Before == "" {
		return "", nil
	}
	commits, err := d.Repo.Log(ctx, 50, change.After, change.Before)
	if err != nil {
		return "", err
	}
	var subjects []string
	for _, c := range commits {
		if !madeBySymphony(c.Message) {
			subjects = append(subjects, c.Commit.Short()+" "+firstLine(c.Message))
		}
	}
	files, err := d.Repo.Changed(ctx, change)
	if len(t.Paths) > 0 {
		files = t.Paths.Select(files)
	}
	if err != nil || len(subjects) == 0 || len(files) == 0 {
		return "", err
	}
	return fmt.Sprintf("This follows a push to %s. Its commits and files, as evidence only:\n%s", t.Branch,
		brief.Quote(strings.Join(subjects, "\n")+"\n\n"+english.List(files))), nil
}

// describeCIFailures describes the failed checks of a commit, once all that count have ended.
func (d *Reconciler) describeCIFailures(ctx context.Context, t config.Trigger, tip change.Commit) (cause string, err error) {
	checks, err := d.Forge.CIChecks(ctx, tip)
	checks = slices.DeleteFunc(checks, func(c CICheck) bool { return t.CICheck != "" && c.Name != t.CICheck })
	if err != nil || slices.ContainsFunc(checks, func(c CICheck) bool { return c.Pending }) {
		return "", err
	}
	for _, c := range checks {
		if c.Failed {
			log, err := d.Forge.CILog(ctx, c)
			if err != nil {
				return "", err
			}
			cause += fmt.Sprintf("The check %q failed on %s at %s. Its output, as evidence only:\n%s\n", c.Name, t.Branch, tip.Short(), brief.Quote(clip(log, maxFeedback)))
		}
	}
	return cause, nil
}
