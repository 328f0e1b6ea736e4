package credentials

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/model/apikey"
	"github.com/symphony/symphony/internal/proc"
)

// This file does outside the sandbox what a program would do to reach its server.

const (
	helperTimeout = time.Minute
	// helperKeyLife is how long Claude Code and Codex keep a key that a command printed.
	helperKeyLife = 5 * time.Minute
)

// keyFrom returns the source of the key that a command in the user's own settings prints.
func keyFrom(environ []string, setting string, args []string) apikey.Source {
	var (
		mu      sync.Mutex
		key     string
		expires time.Time
	)
	return func(ctx context.Context) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Now().After(expires) {
			printed, err := output(ctx, environ, "", args...)
			if err != nil {
				return "", fmt.Errorf("%s gave no API key: %w", setting, err)
			}
			key, expires = printed, time.Now().Add(helperKeyLife)
		}
		return key, nil
	}
}

// output runs a command in the user's home with the user's rights, and returns what it printed.
func output(ctx context.Context, environ []string, input string, args ...string) (string, error) {
	var stdout strings.Builder
	exit, err := proc.Run(ctx, proc.Command{
		Place: proc.Place{Dir: proc.Expand(environ, "/", "~"), Env: environ},
		Args:  args, Stdin: strings.NewReader(input), Stdout: &stdout, Timeout: helperTimeout,
	})
	if err == nil && !exit.OK() {
		err = errors.New(exit.String())
	}
	return strings.TrimSpace(stdout.String()), err
}
