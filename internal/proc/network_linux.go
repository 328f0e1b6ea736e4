package proc

import (
	"cmp"
	"strconv"

	"golang.org/x/sys/unix"
)

// listenAll brings the new namespace's loopback device up, and sends Symphony its listeners.
func (c *Confinement) listenAll() error {
	if !c.OwnNetwork {
		return nil
	}
	control, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	loopback, _ := unix.NewIfreq("lo") // The name is short enough.
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(control, unix.SIOCSIFFLAGS, loopback); err != nil {
		return err
	}
	for i, e := range c.Listen {
		if len(e.IP) == 4 && e.IP[0] != 127 { // The device needs that address too.
			alias, _ := unix.NewIfreq("lo:" + strconv.Itoa(i))
			_ = cmp.Or(alias.SetInet4Addr(e.IP), unix.IoctlIfreq(control, unix.SIOCSIFADDR, alias))
		}
		// A listener that fails is left out. IPv6 fails on some machines.
		if socket, err := e.listen(); err == nil {
			if err := sendInside(i, socket); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e Endpoint) listen() (int, error) {
	family, address := unix.AF_INET, unix.Sockaddr(&unix.SockaddrInet4{Addr: [4]byte(e.IP), Port: int(e.Port)})
	if len(e.IP) == 16 {
		family, address = unix.AF_INET6, &unix.SockaddrInet6{Addr: [16]byte(e.IP), Port: int(e.Port)}
	}
	kind := unix.SOCK_STREAM
	if e.UDP {
		kind = unix.SOCK_DGRAM
	}
	socket, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err == nil { // With SO_REUSEADDR, connections that are still open do not keep a later server from using the port.
		err = cmp.Or(unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(socket, address))
	}
	if err == nil && !e.UDP {
		err = unix.Listen(socket, unix.SOMAXCONN)
	}
	return socket, err
}
