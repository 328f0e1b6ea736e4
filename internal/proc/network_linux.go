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
		if ip := e.Address.Addr(); ip.Is4() && !ip.IsLoopback() { // The device needs that address too.
			alias, _ := unix.NewIfreq("lo:" + strconv.Itoa(i))
			_ = cmp.Or(alias.SetInet4Addr(ip.AsSlice()), unix.IoctlIfreq(control, unix.SIOCSIFADDR, alias))
		}
		// One that fails, as IPv6 does on some machines, is left out.
		if socket, err := e.listen(); err == nil {
			if err := sendInside(i, socket); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e Endpoint) listen() (int, error) {
	ip, port := e.Address.Addr(), int(e.Address.Port())
	family, address := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: ip.As16(), Port: port})
	if ip.Is4() {
		family, address = unix.AF_INET, &unix.SockaddrInet4{Addr: ip.As4(), Port: port}
	}
	kind := unix.SOCK_STREAM
	if e.UDP {
		kind = unix.SOCK_DGRAM
	}
	socket, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = unix.Bind(socket, address)
	}
	if err == nil && !e.UDP {
		err = unix.Listen(socket, unix.SOMAXCONN)
	}
	return socket, err
}
