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

const (
	helperTimeout = time.Minute
	// helperKeyTTL is how long a key that a command printed is cached. Claude Code and Codex cache it for as
	// long.
	helperKeyTTL = 5 * time.Minute
)

// keyFromCommand returns a source that gets a key by running a command from the program's own settings. The
// command runs outside the sandbox. setting names the command in errors.
func keyFromCommand(environ []string, setting string, args []string) apikey.Source {
	var (
		mu      sync.Mutex
		key     string
		expires time.Time
	)
	return func(ctx context.Context) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Now().After(expires) {
			printed, err := runAsUser(ctx, environ, "", args...)
			if err != nil {
				return "", fmt.Errorf("%s gave no API key: %w", setting, err)
			}
			key, expires = printed, time.Now().Add(helperKeyTTL)
		}
		return key, nil
	}
}

// runAsUser runs a command in the user's home folder without a sandbox, and returns its standard output.
func runAsUser(ctx context.Context, environ []string, input string, args ...string) (string, error) {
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
