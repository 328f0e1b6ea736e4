package history

import (
	"context"
	"slices"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// StaleReads compares read sets of symbols with read sets of whole files, for the first
// attempt of each task, over the landings that came between its start and its end.
type StaleReads struct {
	// Readers counts the tasks whose diff uses an interface of a file that it leaves alone.
	Readers int
	// Overtaken counts those landings, for all tasks together.
	Overtaken int
	// BySymbol counts the tasks that were sent back for a stale read. ByFile counts
	// those that would have been, by any change to a file that holds what they use.
	BySymbol, ByFile int
}

// firstTry is a task's first attempt, until it lands or is sent back.
type firstTry struct {
	work run.Work
	// ahead are the tasks whose unlanded work it started on. Their landings bring nothing new.
	ahead []plan.ID
	// changed are the files of the other landings since it started.
	changed  []string
	landings int
	stale    bool
}

// firstTries leaves out the tasks that Symphony added.
func firstTries(events []run.Event) (ended []*firstTry) {
	open, added := map[plan.ID]*firstTry{}, map[plan.ID]bool{}
	files, landsWith := map[plan.ID][]string{}, map[plan.ID][]plan.ID{}
	end := func(id plan.ID, stale bool) {
		if try := open[id]; try != nil {
			try.stale, ended = stale, append(ended, try)
			delete(open, id)
		}
	}
	for _, e := range events {
		switch body := e.Body.(type) {
		case run.TaskAdded:
			added[e.Task] = true
		case run.Enqueued:
			landsWith[e.Task] = body.Tasks
		case run.AttemptStarted:
			if body.Attempt == 1 && !added[e.Task] {
				open[e.Task] = &firstTry{ahead: body.Ahead}
			}
		case run.AttemptEnded:
			if files[e.Task] = body.Work.Files; open[e.Task] != nil {
				open[e.Task].work = body.Work
			}
		case run.SentBack:
			end(e.Task, body.Cause == run.StaleRead)
		case run.Landed:
			var changed []string
			for _, id := range landsWith[e.Task] {
				end(id, false)
				changed = append(changed, files[id]...)
			}
			for _, try := range open {
				if !slices.Contains(try.ahead, e.Task) {
					try.changed = append(try.changed, changed...)
					try.landings++
				}
			}
		}
	}
	return ended
}

func (h *History) staleReads(ctx context.Context, events []run.Event) (s StaleReads, err error) {
	repo, err := git.Open(ctx, h.lab.Path("repo"), h.lab.Command(ctx, "git").Env)
	if err != nil {
		return s, err
	}
	index := app.CodeMap(repo)
	for _, try := range firstTries(events) {
		read, err := filesRead(ctx, index, try.work)
		if err != nil {
			return s, err
		}
		s.Overtaken += try.landings
		if len(read) > 0 {
			s.Readers++
		}
		if try.stale {
			s.BySymbol++
		}
		if slices.ContainsFunc(try.changed, func(file string) bool { return read[file] }) {
			s.ByFile++
		}
	}
	return s, nil
}

// filesRead returns the files, other than its own, that hold what some work uses.
func filesRead(ctx context.Context, index *codemap.Index, work run.Work) (map[string]bool, error) {
	if len(work.Uses) == 0 {
		return nil, nil
	}
	m, err := index.At(ctx, work.After)
	if err != nil {
		return nil, err
	}
	read := map[string]bool{}
	for _, symbol := range work.Uses {
		if used, ok := m.Interface(codemap.ID(symbol)); ok && !slices.Contains(work.Files, used.File) {
			read[used.File] = true
		}
	}
	return read, nil
}
