package proc

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"path"
	"strconv"
	"syscall"
)

// confineFlag starts this program to confine itself, and then become a command.
// The supervisor cannot do that for it and still stay out of the command's reach.
const confineFlag = "--internal-confine"

// The descriptors that such a process is given.
const (
	rulesetFD = 3 + iota
	// supervisorFD is a socket. It brings the order, and takes back any error.
	supervisorFD
)

// spawnConfined starts the command of an order under its confinement. It returns
// once the command runs, so that a sandbox that fails is never taken for a command that fails.
func (o order) spawnConfined(c Command, sys *syscall.SysProcAttr) (*os.Process, func() error, error) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	ours, theirs := os.NewFile(uintptr(ends[0]), "command"), os.NewFile(uintptr(ends[1]), "supervisor")
	defer ours.Close()
	if len(o.Mounts) > 0 {
		newMountNamespace(sys)
	}
	program, _ := self() // Where there is Landlock, it cannot fail.
	c.Args, c.Env = []string{os.Args[0], confineFlag}, Named(os.Environ(), "GOCOVERDIR", "GOMAXPROCS")
	p, finish, err := spawn(program, c, sys, os.NewFile(firstHeldFD, "ruleset"), theirs)
	theirs.Close()
	if err != nil {
		return nil, nil, err
	}
	err = gob.NewEncoder(ours).Encode(o)
	if failure, _ := io.ReadAll(ours); len(failure) > 0 {
		err = errors.New("set up its sandbox: " + string(failure))
	}
	return p, finish, err
}

func becomeConfined() {
	supervisor := os.NewFile(supervisorFD, "supervisor")
	syscall.CloseOnExec(supervisorFD)
	syscall.CloseOnExec(rulesetFD)
	var o order
	err := gob.NewDecoder(supervisor).Decode(&o)
	if err == nil {
		err = o.confineAndExec()
	}
	_, _ = supervisor.WriteString(err.Error())
	os.Exit(126)
}

// removeScratch leaves what it cannot remove to the owner of the [View].
func (o order) removeScratch() {
	for i := range o.Mounts {
		_ = os.Chmod(path.Join(o.Scratch, strconv.Itoa(i), "work", "work"), 0o700) // The kernel makes it with no permissions.
	}
	_ = os.RemoveAll(o.Scratch)
}
