package proxy

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/symphony/symphony/internal/proc"
)

// The columns of Linux's tables of sockets.
const (
	localColumn, remoteColumn = 1, 2
	userColumn, inodeColumn   = 7, 9
)

// findSocket returns the first TCP socket of this process's network namespace that matches, or nil.
func findSocket(matches func(columns []string) bool) ([]string, error) {
	for i, table := range []string{"/proc/self/net/tcp", "/proc/self/net/tcp6"} {
		file, err := os.Open(table)
		if err != nil && i == 0 {
			return nil, err
		} else if err != nil {
			break // The machine has no IPv6.
		}
		defer file.Close()
		for lines := bufio.NewScanner(file); lines.Scan(); {
			if columns := strings.Fields(lines.Text()); len(columns) > inodeColumn && matches(columns) {
				return columns, nil
			}
		}
	}
	return nil, nil
}

// inOtherNamespace reports whether l is on a command's own loopback, which nobody else can reach.
func inOtherNamespace(l net.Listener) bool {
	tcp, ok := l.(*net.TCPListener)
	if !ok {
		return false
	}
	var stat syscall.Stat_t
	raw, err := tcp.SyscallConn()
	if err != nil || raw.Control(func(fd uintptr) { err = syscall.Fstat(int(fd), &stat) }) != nil || err != nil {
		return false
	}
	inode := strconv.FormatUint(stat.Ino, 10)
	socket, err := findSocket(func(columns []string) bool { return columns[inodeColumn] == inode })
	return err == nil && socket == nil
}

// isOwn reports whether the other end of a connection belongs to the user who runs Symphony.
func isOwn(ctx context.Context, conn net.Conn) bool {
	client, ok := conn.RemoteAddr().(*net.TCPAddr)
	if !ok {
		return true // A unix socket is guarded by its folder.
	}
	server := conn.LocalAddr().(*net.TCPAddr)
	if user, ok := askKernel(client, server); ok {
		return user == os.Geteuid()
	}
	return listedInTables(ctx, strconv.Itoa(os.Geteuid()), client, server)
}

func listedInTables(ctx context.Context, user string, client, server *net.TCPAddr) bool {
	from, to := inTable(client), inTable(server)
	for range 3 { // A table that changes while it is read can skip a line.
		socket, err := findSocket(func(columns []string) bool { return from(columns[localColumn]) && to(columns[remoteColumn]) })
		if err != nil {
			return listedByLsof(ctx, user, client, server)
		}
		if socket != nil {
			// A socket that its program has closed shows user 0, and has no inode.
			return socket[userColumn] == user && (socket[inodeColumn] != "0" || user != "0")
		}
	}
	return false
}

// inTable returns a test for an address as the tables spell it. An IPv6 socket may have an IPv4 address.
func inTable(address *net.TCPAddr) func(string) bool {
	spell := func(ip net.IP) (text string) {
		for ; len(ip) > 0; ip = ip[4:] {
			text += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(ip))
		}
		return fmt.Sprintf("%s:%04X", text, address.Port)
	}
	short, long := spell(address.IP.To4()), spell(address.IP.To16())
	return func(text string) bool { return text == short || text == long }
}

// listedByLsof is for macOS, which has no /proc.
func listedByLsof(ctx context.Context, user string, client, server *net.TCPAddr) bool {
	var out strings.Builder
	_, _ = proc.Direct(ctx, proc.Command{ // If it fails, it lists nothing.
		Place:  proc.Place{Dir: "/", Env: []string{"PATH=/usr/sbin:/usr/bin"}},
		Args:   []string{"lsof", "-nP", "-Fn", "-a", "-u", user, "-iTCP:" + strconv.Itoa(client.Port)},
		Stdout: &out, Timeout: 10 * time.Second,
	})
	return strings.Contains(out.String(), "\nn"+client.String()+"->"+server.String()+"\n")
}
