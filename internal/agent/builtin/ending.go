package builtin

import (
	"context"
	"errors"
	"fmt"

	"github.com/symphony/symphony/internal/model"
	"github.com/symphony/symphony/internal/run"
)

// ending is an error that ends a turn through no fault of Symphony's.
type ending struct {
	as     run.Ending
	detail string
	// afresh means that the conversation is spoilt, and a further turn should not continue it.
	afresh bool
}

func end(as run.Ending, format string, args ...any) ending {
	return ending{as: as, detail: fmt.Sprintf(format, args...)}
}

func (e ending) Error() string { return e.detail }

func (e ending) spoilt() ending {
	e.afresh = true
	return e
}

// endingOf says how an error ends a turn, unless it is Symphony's own fault.
func endingOf(ctx context.Context, err error) (ending, bool) {
	if err == nil {
		return ending{as: run.Finished}, true
	}
	if ctx.Err() != nil {
		if e, ok := errors.AsType[ending](context.Cause(ctx)); ok {
			return e, true
		}
		return ending{as: run.Stopped}, true
	}
	fault, ok := errors.AsType[*model.Error](err)
	if !ok {
		e, ok := errors.AsType[ending](err)
		e.detail = err.Error()
		return e, ok
	}
	e := end(run.Errored, "%v", err)
	switch fault.Kind {
	case model.RateLimited:
		e.as = run.RateLimited
	case model.Denied:
		e.as = run.Denied
	case model.TimedOut:
		e.as = run.TimedOut
	case model.Invalid, model.TooLong, model.ImagesUnsupported:
		e = e.spoilt()
	case model.ServerFailed:
	}
	return e, true
}
