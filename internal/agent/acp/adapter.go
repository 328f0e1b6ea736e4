package acp

import (
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/pinned"
)

// adapter is an npm package that speaks ACP for a program that does not.
type adapter struct{ command, npmPackage, version string }

// find returns the path of the adapter. It prefers a copy on the user's PATH to the pinned version.
func (a adapter) find(environ []string, home string) (string, error) {
	if path, ok := proc.LookPath(a.command, environ); ok {
		return path, nil
	}
	return pinned.Package{Name: a.npmPackage, Version: a.version, Program: a.command, Role: "the ACP adapter"}.Find(home)
}
