package proc

import (
	"os"
	"slices"
)

// Sandbox confines the commands of a [Place].
type Sandbox interface {
	// Enclose returns what to run in c's stead and, unless that confines itself,
	// a Landlock ruleset to run it under, which the caller closes.
	Enclose(c Command) (enclosed Command, ruleset *os.File, err error)
}

// Reach is the files and folders that a place's commands may use, beyond what
// its sandbox allows every command.
type Reach struct{ Read, Write []string }

// Reaching returns a copy of p whose commands may use more.
func (p Place) Reaching(more Reach) Place {
	p.Reach = Reach{slices.Concat(p.Reach.Read, more.Read), slices.Concat(p.Reach.Write, more.Write)}
	return p
}

// ReadOnly returns a copy of p whose commands, if they are confined, cannot change its folder.
func (p Place) ReadOnly() Place {
	p = p.Reaching(Reach{Read: []string{p.Dir}})
	p.Reach.Write = slices.DeleteFunc(p.Reach.Write, func(path string) bool { return path == p.Dir })
	return p
}

// confineFlag starts this program to put itself under a ruleset, and become a
// command. The supervisor cannot do that for it, and stay out of its reach.
const confineFlag = "--internal-confine"

// rulesetFD is the descriptor that such a process is given.
const rulesetFD = 3

func becomeConfined(program string, args []string) {
	err := confineAndExec(program, args)
	_, _ = os.Stderr.WriteString("symphony: run " + program + " in the sandbox: " + err.Error() + "\n")
	os.Exit(126)
}
