package builtin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/proc"
)

const (
	defaultShellTimeout = 5 * time.Minute
	maxShellTimeout     = time.Hour
)

type shellArgs struct {
	Command string `json:"command" required:"true" jsonschema:"A script for sh."`
	Seconds int    `json:"seconds,omitempty" jsonschema:"How long it may run: 300 unless given, and at most 3600."`
}

func (w workspace) shell(ctx context.Context, args shellArgs) (string, error) {
	if strings.TrimSpace(args.Command) == "" {
		return "", errors.New(`"command" is empty`)
	}
	timeout := defaultShellTimeout
	if args.Seconds > 0 {
		timeout = time.Duration(min(args.Seconds, int(maxShellTimeout.Seconds()))) * time.Second
	}
	output := &clipper{limit: maxResult}
	exit, err := proc.Run(ctx, proc.Command{Place: w.place, Args: proc.Shell(args.Command), Stdout: output, Stderr: output, Timeout: timeout})
	switch {
	case err != nil:
		return "", err
	case exit.TimedOut:
		return "", fmt.Errorf("stopped after %s; if it needs longer, raise \"seconds\"\n%s", timeout, output)
	case !exit.OK():
		return "", fmt.Errorf("%s\n%s", exit, output)
	}
	return output.String(), nil
}
