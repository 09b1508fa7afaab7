package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"runtime/debug"
	"syscall"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/sys/unix"
)

// deferAccept has the kernel hold a connection back until its request arrives,
// which saves a wake-up. It is a net.ListenConfig's Control.
func deferAccept(_, _ string, socket syscall.RawConn) error {
	const patienceSeconds = 1
	return socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, patienceSeconds) // without it the server only costs more
	})
}

// shortcut is a listener that hands each WebSocket request which has arrived
// whole straight to the handler. That spares it the goroutine, timers and 8 KB
// of buffers that net/http would discard at the upgrade. Any other connection
// goes on to net/http unread, so nothing here waits or needs a limit.
type shortcut struct {
	net.Listener
	web *http.Server

	// The accepting goroutine owns these.
	peeked     [4096]byte
	parser     bufio.Reader
	lastFailed bool
}

// withShortcut wraps a TCP listener that web is to serve without TLS.
func withShortcut(listener net.Listener, web *http.Server) net.Listener {
	return &shortcut{Listener: listener, web: web}
}

func (s *shortcut) Accept() (net.Conn, error) {
	for {
		conn, err := s.Listener.Accept()
		// net/http waits longer after each failure, until it is given a connection.
		if err != nil || s.lastFailed {
			s.lastFailed = err != nil
			return conn, err
		}
		request := s.takeUpgrade(conn.(*net.TCPConn))
		if request == nil {
			return conn, nil
		}
		go s.serve(&upgrade{Conn: conn, header: http.Header{}}, request)
	}
}

// takeUpgrade reads a WebSocket request if that is all that waits on conn.
func (s *shortcut) takeUpgrade(conn *net.TCPConn) *http.Request {
	var text []byte
	if socket, err := conn.SyscallConn(); err == nil {
		_ = socket.Control(func(fd uintptr) {
			n, _, _ := unix.Recvfrom(int(fd), s.peeked[:], unix.MSG_PEEK)
			text = s.peeked[:max(0, n)]
		})
	}
	if !bytes.HasSuffix(text, []byte("\r\n\r\n")) {
		return nil
	}
	s.parser.Reset(bytes.NewReader(text))
	request, err := http.ReadRequest(&s.parser)
	if err != nil || s.parser.Buffered() > 0 || !plainUpgrade(request) {
		return nil
	}
	_, _ = conn.Read(text) // if the socket has failed, the handler will find out
	request.RemoteAddr = conn.RemoteAddr().String()
	return request
}

// plainUpgrade must be false for whatever net/http's server refuses after parsing.
func plainUpgrade(r *http.Request) bool {
	for name := range r.Header {
		if name == "Expect" || !httpguts.ValidHeaderFieldName(name) {
			return false
		}
	}
	return r.Method == http.MethodGet && r.Proto == "HTTP/1.1" && r.Body == http.NoBody &&
		r.URL.Host == "" && r.Host != "" && httpguts.ValidHostHeader(r.Host) &&
		r.Header.Get("Upgrade") == "websocket"
}

func (s *shortcut) serve(w *upgrade, request *http.Request) {
	defer func() {
		if cause := recover(); cause != nil { // as net/http does
			s.web.ErrorLog.Printf("panic serving a WebSocket: %v\n%s", cause, debug.Stack())
		}
		if !w.hijacked {
			_ = w.Close() // which ends a refusal's body
		}
	}()
	growStack(0)
	s.web.Handler.ServeHTTP(w, request)
}

// growStack makes the goroutine's stack the 16 KB that a handshake needs, while
// it is still shallow. Doubling it on the way would copy a deep one each time.
//
//go:noinline
func growStack(i int) byte {
	var frame [10 << 10]byte
	return frame[i]
}

// upgrade is as much of a ResponseWriter as it takes to accept or refuse a
// WebSocket. Either answer fits in a new socket's buffer.
type upgrade struct {
	net.Conn
	header   http.Header
	hijacked bool
}

func (w *upgrade) Header() http.Header { return w.header }

func (w *upgrade) WriteHeader(status int) {
	head := bytes.NewBuffer(fmt.Appendf(make([]byte, 0, 192), "HTTP/1.1 %d %s\r\n", status, http.StatusText(status)))
	_ = w.header.Write(head)
	head.WriteString("\r\n")
	_, _ = head.WriteTo(w.Conn) // if the socket has failed, the next read will too
}

func (w *upgrade) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.hijacked = true
	const tiny = 1 // the server brings buffers of its own
	return w.Conn, bufio.NewReadWriter(bufio.NewReaderSize(w.Conn, tiny), bufio.NewWriterSize(w.Conn, tiny)), nil
}
