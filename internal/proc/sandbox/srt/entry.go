package srt

import (
	"encoding/gob"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
)

// entryFlag starts this program inside the sandbox. The argument is the socket at which Symphony waits.
const entryFlag = "--internal-sandbox-entry"

// request is the command to execute. It is sent over a socket, so that its variables are in no file and on
// no command line.
type request struct {
	Program, Dir string
	Args, Env    []string
	Listen       []netip.AddrPort
}

func init() {
	if len(os.Args) == 3 && os.Args[1] == entryFlag {
		fmt.Fprintln(os.Stderr, "start a command under sandbox-runtime:", enter(os.Args[2]))
		os.Exit(126)
	}
}

// enter returns only if it fails.
func enter(socket string) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: socket})
	if err != nil {
		return err
	}
	var req request
	if err := gob.NewDecoder(conn).Decode(&req); err != nil {
		return err
	}
	for _, address := range req.Listen {
		if err := sendListener(conn, address); err != nil {
			return err
		}
	}
	if req.Dir != "" {
		if err := os.Chdir(req.Dir); err != nil {
			return err
		}
	}
	return syscall.Exec(req.Program, req.Args, req.Env)
}

// sendListener sends one byte, with a listener at the address unless there can be none, as without IPv6.
func sendListener(conn *net.UnixConn, address netip.AddrPort) error {
	var rights []byte
	if listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address)); err == nil {
		defer listener.Close()
		file, err := listener.File()
		if err != nil {
			return err
		}
		defer file.Close()
		rights = syscall.UnixRights(int(file.Fd()))
	}
	_, _, err := conn.WriteMsgUnix([]byte{0}, rights, nil)
	return err
}

// serveEntry sends the request to the first client, which is this program inside the sandbox. It then serves
// the listeners that the client sends back. If it fails, the client reports that.
func serveEntry(listener *net.UnixListener, req request, serve map[netip.AddrPort]func(net.Listener)) {
	conn, err := listener.AcceptUnix()
	if listener.Close(); err != nil {
		return
	}
	defer conn.Close()
	req.Listen = slices.Collect(maps.Keys(serve))
	if gob.NewEncoder(conn).Encode(req) != nil {
		return
	}
	for _, address := range req.Listen {
		if inside, ok := receiveListener(conn); ok {
			serve[address](inside)
		}
	}
}

func receiveListener(conn *net.UnixConn) (net.Listener, bool) {
	control := make([]byte, syscall.CmsgSpace(4))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, false
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		return nil, false
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(descriptors) == 0 {
		return nil, false
	}
	file := os.NewFile(uintptr(descriptors[0]), "listener")
	defer file.Close()
	listener, err := net.FileListener(file)
	return listener, err == nil
}
