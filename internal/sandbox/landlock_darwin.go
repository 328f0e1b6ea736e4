package sandbox

import (
	"errors"

	"github.com/symphony/symphony/internal/proc"
)

func newLandlock(rules) (proc.Sandbox, error) {
	return nil, errors.New("the sandbox needs Linux")
}
