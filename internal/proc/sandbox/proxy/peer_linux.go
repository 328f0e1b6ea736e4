package proxy

import (
	"bytes"
	"encoding/binary"
	"net"
	"slices"

	"golang.org/x/sys/unix"
)

// askKernel returns the user who holds the client's end of an IPv4 connection. It takes microseconds,
// where reading the tables takes milliseconds. It fails if the kernel lacks sock_diag.
func askKernel(client, server *net.TCPAddr) (user int, ok bool) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, false
	}
	defer unix.Close(fd)
	ports := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, uint16(client.Port)), uint16(server.Port))
	unused, all := make([]byte, 12), []byte{0xff, 0xff, 0xff, 0xff}
	// This is struct inet_diag_req_v2, for a socket in any state, on any interface and with any cookie.
	request := slices.Concat([]byte{unix.AF_INET, unix.IPPROTO_TCP, 0, 0}, all, ports, client.IP.To4(), unused, server.IP.To4(), unused, unused[:4], all, all)
	header, _ := binary.Append(nil, binary.NativeEndian, unix.NlMsghdr{ // It has a fixed size.
		Len: uint32(unix.NLMSG_HDRLEN + len(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST,
	})
	if client.IP.To4() == nil || unix.Sendto(fd, append(header, request...), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}) != nil {
		return 0, false
	}
	// These are offsets in the answer, whose body is struct inet_diag_msg.
	const kindAt, portsAt, userAt, inodeAt = 4, unix.NLMSG_HDRLEN + 4, unix.NLMSG_HDRLEN + 64, unix.NLMSG_HDRLEN + 68
	answer := make([]byte, 1024)
	n, _, err := unix.Recvfrom(fd, answer, unix.MSG_DONTWAIT)
	// If the connection has gone, the kernel may answer with a listener, or with a socket that nobody holds.
	ok = err == nil && n >= inodeAt+4 && binary.NativeEndian.Uint16(answer[kindAt:]) == unix.SOCK_DIAG_BY_FAMILY &&
		bytes.HasPrefix(answer[portsAt:], ports) && binary.NativeEndian.Uint32(answer[inodeAt:]) != 0
	return int(binary.NativeEndian.Uint32(answer[userAt:])), ok
}
