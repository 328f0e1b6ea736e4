package proxy

import "net"

// askKernel fails, since macOS has no call that tells who holds a TCP socket.
func askKernel(_, _ *net.TCPAddr) (user int, ok bool) { return 0, false }
