package engine

import (
	"context"
	"errors"

	"github.com/symphony/symphony/internal/panics"
	"github.com/symphony/symphony/internal/run"
)

// A panic never hangs a run, and never loses an agent's work. What happens depends on what panics:
//
//   - A job, or a goroutine or callback of a job: the job fails, and the run waits for a person. See job.guard.
//   - Work that the run can do without, such as indexing the docs: people get a notice. See runEnv.optional.
//   - Anything else, such as the heartbeat: Drive or RunAssignment returns the panic as an error, and
//     the run can be resumed as after a crash.

// guard calls f and returns its error. If f panics, or returns a recovered panic, guard stops the
// job. The job then reports the panic in place of its outcome. Any goroutine may call guard.
func (j *job) guard(f func() error) error {
	err := panics.Catch(f)
	if p, ok := errors.AsType[*panics.Error](err); ok {
		j.firstPanic.CompareAndSwap(nil, p)
		j.requestStop()
	}
	return j.maskPanic(err)
}

// guardFunc is guard for a function that returns no error.
func (j *job) guardFunc(f func()) {
	_ = j.guard(func() error { f(); return nil }) // The job reports any panic.
}

// optional calls f, which does work that the run can do without. If f panics, people get a notice.
func (env *runEnv) optional(ctx context.Context, f func(context.Context)) {
	env.noticePanic(ctx, panics.Catch(func() error { f(ctx); return nil }))
}

// noticePanic tells people about err if it is a recovered panic.
func (env *runEnv) noticePanic(ctx context.Context, err error) {
	if panics.Is(err) {
		// An error is ignored, because there is no other way to tell people.
		_, _ = env.submit(ctx, run.Notice{Text: env.withMachine(env.maskPanic(err).Error())})
	}
}

// maskPanic masks the secrets in a recovered panic, whose value may quote anything. It returns
// any other error unchanged.
func (e *Engine) maskPanic(err error) error {
	if !panics.Is(err) {
		return err
	}
	return errors.New(e.Checker.Mask(err.Error()))
}
