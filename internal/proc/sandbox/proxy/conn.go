package proxy

import (
	"bufio"
	"io"
	"net"
	"sync"
)

// join copies each connection to the other until both have ended.
func (p *Proxy) join(client, server net.Conn) {
	defer p.hold(server)()
	var back sync.WaitGroup
	back.Go(func() { copyOneWay(client, server) })
	copyOneWay(server, client)
	back.Wait()
}

// copyOneWay copies one direction of a connection. When the sender has finished, the other direction stays
// open.
func copyOneWay(to, from net.Conn) {
	if _, err := io.Copy(to, from); err != nil || closeWrite(to) != nil {
		to.Close()
		from.Close()
	}
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// withUnread returns conn with the bytes that buffer took from it put back.
func withUnread(conn net.Conn, buffer *bufio.Reader) net.Conn {
	if buffer.Buffered() == 0 {
		return conn // The kernel can copy between bare connections by itself.
	}
	return bufferedConn{conn, io.MultiReader(io.LimitReader(buffer, int64(buffer.Buffered())), conn)}
}

type bufferedConn struct {
	net.Conn
	reader io.Reader
}

func (c bufferedConn) Read(data []byte) (int, error) { return c.reader.Read(data) }
func (c bufferedConn) CloseWrite() error             { return closeWrite(c.Conn) }

// oneConn is a listener that has a single connection to give.
type oneConn struct {
	net.Conn
	taken bool
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.Conn, nil
}

func (l *oneConn) Addr() net.Addr { return l.LocalAddr() }
func (l *oneConn) Close() error   { return nil }
