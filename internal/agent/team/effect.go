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

const errUnsure run.Refusal = "an earlier call with this key was cut short, and may have had its effect: find out whether it did, or ask a person"

// effectKey is safe as a file name.
func effectKey(tool, key string) string {
	return fmt.Sprintf("%s-%.16x", tool, sha256.Sum256([]byte(tool+" "+key)))
}

// once makes an idempotent call, unless its key has had its effect.
//
// The log says that a call began, the journal how its command ended, and the log
// again that it is over. After a crash between the last two, the next call with
// the key finishes the record. Without an outcome nobody knows, so the rules ask
// a person.
func (o outside) once(ctx context.Context, c *session, start run.EffectStarted, args object) (outcome, error) {
	dir := filepath.Join(c.OutcomeDir, start.Key)
	lock, err := lockFile(ctx, dir+".lock")
	if err != nil {
		return outcome{}, fmt.Errorf("lock the key %q: %w", start.Key, err)
	}
	defer lock.Close()

	if err := c.settleEarlier(ctx, start.Key, dir); err != nil {
		return outcome{}, err
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return outcome{}, err
	}
	decision, err := c.post(ctx, start)
	if _, begun := emitted[run.EffectStarted](decision); !begun {
		if err != nil {
			return outcome{}, err
		}
		text, err := c.read(ctx, func(s *run.State) (string, error) { return s.Effects[start.Key].Result, nil })
		return outcome{text: text}, err
	}
	result, err := o.act(context.WithoutCancel(ctx), c, args, dir, lock)
	if err != nil {
		return outcome{}, err
	}
	return result, c.settle(ctx, start.Key, dir, result)
}

// settleEarlier records a call that has begun and not ended. Since we hold its
// lock, it is not running.
func (c *session) settleEarlier(ctx context.Context, key, dir string) error {
	var open, jobLives bool
	if err := c.view(ctx, func(s *run.State) {
		if e := s.Effects[key]; e != nil {
			open, jobLives = !e.Done, s.Jobs[e.Job] != nil
		}
	}); err != nil || !open {
		return err
	}
	result, err := recoverCommand(dir)
	switch {
	case err != nil:
		return err
	case result.unsure && jobLives:
		return errUnsure // The rules would take it to be under way.
	}
	return c.settle(ctx, key, dir, result)
}

func (c *session) settle(ctx context.Context, key, dir string, result outcome) error {
	if result.unsure {
		return nil
	}
	if _, err := c.record(ctx, run.EffectEnded{Key: key, Result: result.text, Failed: result.failed}); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// lockFile waits for another call with the same key, and for the supervisor of
// one that a dead Symphony left behind.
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
