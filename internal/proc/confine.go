package proc

import (
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"syscall"
)

// confineFlag starts this program to confine itself, and then become a command.
// The supervisor cannot do that for it and still stay out of the command's reach.
const confineFlag = "--internal-confine"

// The sockets that such a process is given.
const (
	// insideFD takes the files of an [Inside] to Symphony.
	insideFD = 3 + iota
	// supervisorFD brings the order, and takes back any error.
	supervisorFD
)

// spawnConfined starts the command of an order under its confinement. It returns
// once the command runs, so that a sandbox that fails is never taken for a command that fails.
func (o order) spawnConfined(c Command, sys *syscall.SysProcAttr) (*os.Process, func() error, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	defer ours.Close()
	o.Confinement.unshare(sys)
	program, _ := self() // On Linux it cannot fail.
	c.Args, c.Env = []string{os.Args[0], confineFlag}, Named(os.Environ(), "GOCOVERDIR", "GOMAXPROCS")
	p, finish, err := spawn(program, c, sys, os.NewFile(firstHeldFD, "inside"), theirs)
	theirs.Close()
	if err != nil {
		return nil, nil, errors.New("set up its sandbox: " + err.Error())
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
	syscall.CloseOnExec(insideFD)
	var o order
	err := gob.NewDecoder(supervisor).Decode(&o)
	if err == nil {
		err = o.confineAndExec()
	}
	_, _ = supervisor.WriteString(err.Error())
	os.Exit(126)
}

func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "ours"), os.NewFile(uintptr(ends[1]), "theirs"), nil
}

// sendInside sends a file with its position: that of its endpoint, or the next after those for the filter's.
func sendInside(position, fd int) error {
	return syscall.Sendmsg(insideFD, binary.NativeEndian.AppendUint32(nil, uint32(position)), syscall.UnixRights(fd), nil, syscall.MSG_DONTWAIT)
}

// receiveInside takes the files that were sent before the command started.
func receiveInside(socket *os.File, listeners, supervisor int) Inside {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	files := make([]*os.File, listeners+1)
	for {
		position, control := make([]byte, 4), make([]byte, syscall.CmsgSpace(4))
		_, n, _, _, err := syscall.Recvmsg(int(socket.Fd()), position, control, syscall.MSG_DONTWAIT)
		if err != nil || n == 0 {
			return Inside{Listeners: files[:listeners], Notifications: files[listeners], supervisor: supervisor}
		}
		fd := int(binary.NativeEndian.Uint32(control[syscall.CmsgLen(0):]))
		syscall.CloseOnExec(fd)
		_ = syscall.SetNonblock(fd, true) // So that closing the file ends a wait on it.
		files[binary.NativeEndian.Uint32(position)] = os.NewFile(uintptr(fd), "inside")
	}
}
