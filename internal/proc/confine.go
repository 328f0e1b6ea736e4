package proc

import (
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"syscall"
)

// confineFlag makes this program confine itself, and then execute a command. The supervisor cannot apply the
// confinement to itself, because it must stay out of the command's reach.
const confineFlag = "--internal-confine"

// The sockets that the confining process inherits.
const (
	// insideFD carries the descriptors of an [Inside] to Symphony.
	insideFD = 3 + iota
	// supervisorFD carries the request from the supervisor, and any error back.
	supervisorFD
)

// spawnConfined starts the requested command in its confinement. It returns only when the command is
// running, so that a failure of the sandbox is never mistaken for a failure of the command.
func (req request) spawnConfined(c Command, sys *syscall.SysProcAttr) (*os.Process, func() error, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	defer ours.Close()
	req.Confinement.unshare(sys)
	program, _ := self() // On Linux it cannot fail.
	c.Args, c.Env = []string{os.Args[0], confineFlag}, Named(os.Environ(), "GOCOVERDIR", "GOMAXPROCS")
	p, finish, err := spawn(program, c, sys, os.NewFile(firstHeldFD, "inside"), theirs)
	theirs.Close()
	if err != nil {
		return nil, nil, errors.New("set up its sandbox: " + err.Error())
	}
	err = gob.NewEncoder(ours).Encode(req)
	if failure, _ := io.ReadAll(ours); len(failure) > 0 {
		err = errors.New("set up its sandbox: " + string(failure))
	}
	return p, finish, err
}

func becomeConfined() {
	supervisor := os.NewFile(supervisorFD, "supervisor")
	syscall.CloseOnExec(supervisorFD)
	syscall.CloseOnExec(insideFD)
	var req request
	err := gob.NewDecoder(supervisor).Decode(&req)
	if err == nil {
		err = req.confineAndExec()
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

// sendInside sends a descriptor with its position. A listener has the index of its endpoint, and the
// filter's descriptor comes after all listeners.
func sendInside(position, fd int) error {
	return syscall.Sendmsg(insideFD, binary.NativeEndian.AppendUint32(nil, uint32(position)), syscall.UnixRights(fd), nil, syscall.MSG_DONTWAIT)
}

// receiveInside receives the descriptors that were sent before the command started.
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
