package app

import (
	"errors"
	"fmt"
)

// A hinted error reads well in any front end. Its hint goes on with the sentence, and names the commands or
// flags that follow its advice.
type hinted struct {
	error
	hint string
}

func (h hinted) Unwrap() error { return h.error }

func withHint(err error, format string, args ...any) error {
	return hinted{err, fmt.Sprintf(format, args...)}
}

// CommandLineHint returns the text that the command line adds to the end of an error. Most errors have none.
func CommandLineHint(err error) string {
	h, _ := errors.AsType[hinted](err)
	return h.hint
}
