package server

import (
	"io"
	"net"
	"syscall"
	"unsafe"
)

// direct reads and writes a plain TCP socket with raw system calls. That is
// safe because the socket never blocks, and it spares the runtime waking its
// monitor thread for each message.
type direct struct{ socket syscall.RawConn }

// newDirect returns nil for any other kind of connection, such as TLS.
func newDirect(conn net.Conn) *direct {
	if tcp, plain := conn.(*net.TCPConn); plain {
		if socket, err := tcp.SyscallConn(); err == nil {
			return &direct{socket}
		}
	}
	return nil
}

func transfer(call, fd uintptr, p []byte) (int, syscall.Errno) {
	for {
		n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		if errno == 0 {
			return int(n), 0
		} else if errno != syscall.EINTR {
			return 0, errno
		}
	}
}

// Read waits for data as net.Conn's does, deadlines included.
func (d *direct) Read(p []byte) (n int, err error) {
	var errno syscall.Errno
	err = d.socket.Read(func(fd uintptr) bool {
		n, errno = transfer(syscall.SYS_READ, fd, p)
		return errno != syscall.EAGAIN
	})
	switch {
	case err == nil && errno != 0:
		return 0, errno
	case err == nil && n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return n, err
}

// writeNow writes as much of p as the socket takes without waiting. An error is
// left for the ordinary write that follows to find.
func (d *direct) writeNow(p []byte) (n int) {
	_ = d.socket.Write(func(fd uintptr) bool {
		n, _ = transfer(syscall.SYS_WRITE, fd, p)
		return true
	})
	return n
}
