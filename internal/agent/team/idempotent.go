package team

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/symphony/symphony/internal/run"
)

const errUncertain run.Refusal = "an earlier call with this key was cut short, and may have had its effect: find out whether it did, or ask a person"

// effectKey identifies an idempotent call by its tool and key. The result is safe to use as a file name.
func effectKey(tool, key string) string {
	return fmt.Sprintf("%s-%.16x", tool, sha256.Sum256([]byte(tool+" "+key)))
}

// callOnce makes an idempotent call. If a call with the same key has already had its effect, it returns that
// call's result instead.
//
// A call is recorded in three steps: the log gets EffectStarted, the folder in OutcomeDir gets the command's
// exit status, and the log gets EffectEnded. After a crash between the last two steps, the next call with
// the key completes the record. Without an exit status nobody knows whether the effect happened, so the
// rules ask a person.
func (u userTool) callOnce(ctx context.Context, c *session, start run.EffectStarted, args object) (outcome, error) {
	dir := filepath.Join(c.OutcomeDir, start.Key)
	lock, err := lockFile(ctx, dir+".lock")
	if err != nil {
		return outcome{}, fmt.Errorf("lock the key %q: %w", start.Key, err)
	}
	defer lock.Close()

	if err := c.recordEarlierCall(ctx, start.Key, dir); err != nil {
		return outcome{}, err
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return outcome{}, err
	}
	decision, err := c.post(ctx, start)
	if _, begun := firstEvent[run.EffectStarted](decision); !begun {
		if err != nil {
			return outcome{}, err
		}
		text, err := c.answerFromState(ctx, func(s *run.State) (string, error) { return s.Effects[start.Key].Result, nil })
		return outcome{text: text}, err
	}
	result, err := u.execute(context.WithoutCancel(ctx), c, args, dir, lock)
	if err != nil {
		return outcome{}, err
	}
	return result, c.recordOutcome(ctx, start.Key, dir, result)
}

// recordEarlierCall records the outcome of an earlier call with this key that started but has no recorded
// end. The caller holds the key's lock, so that call is no longer running.
func (c *session) recordEarlierCall(ctx context.Context, key, dir string) error {
	var open, jobRunning bool
	if err := c.view(ctx, func(s *run.State) {
		if e := s.Effects[key]; e != nil {
			open, jobRunning = !e.Done, s.Jobs[e.Job] != nil
		}
	}); err != nil || !open {
		return err
	}
	result, err := recoverCommand(dir)
	switch {
	case err != nil:
		return err
	case result.uncertain && jobRunning:
		return errUncertain // The rules would assume that the earlier call is still running.
	}
	return c.recordOutcome(ctx, key, dir, result)
}

// recordOutcome logs the end of an idempotent call, and removes its folder. An uncertain outcome is not
// logged.
func (c *session) recordOutcome(ctx context.Context, key, dir string, result outcome) error {
	if result.uncertain {
		return nil
	}
	if _, err := c.record(ctx, run.EffectEnded{Key: key, Result: result.text, Failed: result.failed}); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// lockFile locks the file at path. It waits for another call with the same key, or for the supervisor of a
// call that a dead Symphony left running.
func lockFile(ctx context.Context, path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || ctx.Err() != nil {
			file.Close()
			return nil, cmp.Or(ctx.Err(), err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
