package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	number uint32
	_      [3]uint32
	args   [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// A call is a connect or a bind that waits for its answer.
type call struct {
	notification
	listener syscall.RawConn
}

// eachCall handles each call in a goroutine of its own, until the listener is closed or its processes have ended.
//
// It waits in a thread of its own. The kernel reports POLLERR when a signal merely
// interrupts a look at the listener, and Go's poller would take that for the end.
func eachCall(listener *os.File, handle func(call)) {
	conn, err := listener.SyscallConn()
	for ended := false; err == nil && !ended; {
		err = conn.Control(func(fd uintptr) {
			// The request that receives would wait for ever, so this asks first. After a second it checks whether the listener is closed.
			ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			_, _ = unix.Poll(ready, 1000)
			ended = ready[0].Revents&unix.POLLHUP != 0
			if c := (call{listener: conn}); ready[0].Revents&unix.POLLIN != 0 && ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification) == nil {
				go handle(c)
			}
		})
	}
}

func ioctl[T any](fd, request uintptr, argument *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(unsafe.Pointer(argument))); errno != 0 {
		return errno
	}
	return nil
}

// answer ends the call with a result. The caller may have ended meanwhile.
func (c call) answer(errno unix.Errno) { c.respond(response{id: c.id, errno: -int32(errno)}) }

// proceed lets the kernel carry the call out, with its arguments as they are by then.
func (c call) proceed() { c.respond(response{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}) }

func (c call) respond(r response) {
	_ = c.listener.Control(func(fd uintptr) {
		for errors.Is(ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_SEND, &r), unix.EINTR) {
			continue
		}
	})
}

// proc returns the path of one of the caller's files in /proc.
func (c call) proc(name string) string { return fmt.Sprint("/proc/", c.thread, "/", name) }

// socketPath returns the path in /proc of the socket that the call is about.
func (c call) socketPath() string { return c.proc(fmt.Sprint("fd/", int32(c.args[0]))) }

// address returns a copy of the address that the call was given.
func (c call) address() (sockaddr, error) {
	memory, err := os.Open(c.proc("mem"))
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	address := make(sockaddr, min(uint32(c.args[2]), unix.SizeofSockaddrAny+16))
	_, err = memory.ReadAt(address, int64(c.args[1]))
	return address, err
}

// setAddress changes the address in the caller's memory.
func (c call) setAddress(address sockaddr) error {
	memory, err := os.OpenFile(c.proc("mem"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer memory.Close()
	// If the call is still waiting, its thread's id has not passed to another process.
	if closed := c.listener.Control(func(fd uintptr) { err = ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.id) }); closed != nil || err != nil {
		return errors.Join(closed, err)
	}
	_, err = memory.WriteAt(address, int64(c.args[1]))
	return err
}

// borrowSocket returns a descriptor of the caller's own socket.
func (c call) borrowSocket() (int, error) {
	status, _ := os.ReadFile(c.proc("status"))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	var pid int
	if _, err := fmt.Sscan(rest, &pid); err != nil {
		return 0, err
	}
	return borrow(pid, int(int32(c.args[0])))
}

func borrow(pid, fd int) (int, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(process)
	return unix.PidfdGetfd(process, fd, 0)
}

// canBorrowSockets is false in a container that forbids pidfd_getfd, as Docker's does.
var canBorrowSockets = sync.OnceValue(func() bool {
	_, err := borrow(os.Getpid(), -1)
	return errors.Is(err, unix.EBADF)
})

// isUDP reports whether the socket at a path in /proc is one.
func isUDP(socket string) bool {
	name := make([]byte, 32)
	_, err := unix.Getxattr(socket, "system.sockprotoname", name)
	return err == nil && strings.HasPrefix(string(name), "UDP")
}

// sockaddr is an address as the kernel takes it.
type sockaddr []byte

func (a sockaddr) family() uint16 {
	if len(a) < 2 {
		return unix.AF_UNSPEC
	}
	return binary.NativeEndian.Uint16(a)
}

// ip returns an internet address. It is invalid if the bytes are too few for one.
func (a sockaddr) ip() netip.AddrPort {
	switch {
	case a.family() == unix.AF_INET && len(a) >= 8:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(a[4:8])), binary.BigEndian.Uint16(a[2:]))
	case a.family() == unix.AF_INET6 && len(a) >= 24:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(a[8:24])).Unmap(), binary.BigEndian.Uint16(a[2:]))
	}
	return netip.AddrPort{}
}

// toLoopback changes an internet address into a port of 127.0.0.1.
func (a sockaddr) toLoopback(port uint16) {
	binary.BigEndian.PutUint16(a[2:], port)
	if mapped := netip.MustParseAddr("::ffff:127.0.0.1").As16(); a.family() == unix.AF_INET6 {
		copy(a[8:], mapped[:])
	} else {
		copy(a[4:], mapped[12:])
	}
}

// name returns the path of a unix socket, or its abstract name as /proc shows it, with @ for each zero byte.
func (a sockaddr) name() (name string, abstract bool) {
	if len(a) > 2 && a[2] == 0 {
		return strings.ReplaceAll(string(a[2:]), "\x00", "@"), true
	}
	name, _, _ = strings.Cut(string(a[2:]), "\x00")
	return name, false
}

func unixAddress(path string) sockaddr {
	return append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), path...)
}

func connect(socket int, to sockaddr) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(unsafe.SliceData(to))), uintptr(len(to)))
	return errno
}
