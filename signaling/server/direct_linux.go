package server

import (
	"io"
	"net"
	"syscall"
	"unsafe"
)

// direct reads and writes a plain TCP socket with raw system calls. That is
// safe because the socket never blocks, and it spares the runtime waking its
// monitor thread for each message. One goroutine may read while another writes.
type direct struct {
	socket      syscall.RawConn
	read, write transfer
}

// newDirect returns nil for any other kind of connection, such as TLS.
func newDirect(conn net.Conn) *direct {
	tcp, plain := conn.(*net.TCPConn)
	if !plain {
		return nil
	}
	socket, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	d := &direct{socket: socket}
	d.read.try = func(fd uintptr) bool { return d.read.call(syscall.SYS_READ, fd) != syscall.EAGAIN }
	d.write.try = func(fd uintptr) bool { _ = d.write.call(syscall.SYS_WRITE, fd); return true }
	return d
}

// transfer holds a call's argument and results, which a closure would have to
// allocate for each message.
type transfer struct {
	try   func(fd uintptr) (done bool)
	data  []byte
	n     int
	errno syscall.Errno
}

func (t *transfer) call(number, fd uintptr) syscall.Errno {
	for t.errno = syscall.EINTR; t.errno == syscall.EINTR; {
		n, _, errno := syscall.RawSyscall(number, fd, uintptr(unsafe.Pointer(unsafe.SliceData(t.data))), uintptr(len(t.data)))
		t.n, t.errno = max(0, int(n)), errno
	}
	return t.errno
}

// Read waits for data as net.Conn's does, deadlines included.
func (d *direct) Read(p []byte) (int, error) {
	t := &d.read
	t.data = p
	err := d.socket.Read(t.try)
	t.data = nil
	switch {
	case err != nil:
		return 0, err
	case t.errno != 0:
		return 0, t.errno
	case t.n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return t.n, nil
}

// writeNow writes as much of p as the socket takes without waiting. An error is
// left for the ordinary write that follows to find.
func (d *direct) writeNow(p []byte) int {
	t := &d.write
	t.data, t.n = p, 0
	_ = d.socket.Write(t.try)
	t.data = nil
	return t.n
}
