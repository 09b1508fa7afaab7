//go:build !js

package server

import (
	"bufio"
	"bytes"
	"net"
	"net/http"
	"runtime"
	"sync"
	"time"
)

const (
	// maxBacklog bounds what waits for one client. Past it the socket is closed.
	maxBacklog   = 1 << 20
	writeTimeout = 15 * time.Second
	// linger is how long a client has to read its last message. Closing at once
	// could reset the connection and lose it.
	linger = time.Second
)

// outbox is a connection whose Write never waits, so a slow reader delays
// nobody else. It has a buffer and a goroutine only while there is something to send.
type outbox struct {
	net.Conn

	mu       sync.Mutex
	waiting  *bytes.Buffer
	backlog  int // bytes waiting or being written
	corks    int // messages still being put together
	flushing bool
	closed   bool
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func getBuffer() *bytes.Buffer { return buffers.Get().(*bytes.Buffer) }

func putBuffer(b *bytes.Buffer) {
	if b.Cap() <= 64<<10 {
		b.Reset()
		buffers.Put(b)
	}
}

func (o *outbox) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.backlog+len(p) > maxBacklog {
		o.closeBy(time.Now())
	}
	if o.closed {
		return 0, net.ErrClosed
	}
	if o.waiting == nil {
		o.waiting = getBuffer()
	}
	o.backlog += len(p)
	o.waiting.Write(p)
	o.push()
	return len(p), nil
}

// cork holds writes back until uncork, so that a message leaves in one piece.
func (o *outbox) cork() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.corks++
}

func (o *outbox) uncork() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.corks--
	o.push()
}

// push sees that what is waiting will be sent.
func (o *outbox) push() {
	if o.waiting != nil && o.corks == 0 {
		o.startFlush()
	}
}

// Close closes the connection once what is waiting has been sent.
func (o *outbox) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closeBy(time.Now().Add(linger))
	return nil
}

func (o *outbox) closeBy(deadline time.Time) {
	if !o.closed {
		o.closed = true
		_ = o.SetDeadline(deadline)
		o.startFlush() // which closes, since with TLS even that can wait
	}
}

func (o *outbox) queued() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.backlog
}

// behind reports whether the reader has let more than limit bytes pile up. A
// sender's burst can also keep flush from running, so flush is given a turn
// well before that.
func (o *outbox) behind(limit int) bool {
	if o.queued() > limit/8 {
		runtime.Gosched()
	}
	return o.queued() > limit
}

func (o *outbox) startFlush() {
	if !o.flushing {
		o.flushing = true
		go o.flush()
	}
}

func (o *outbox) flush() {
	o.mu.Lock()
	for o.waiting != nil {
		batch := o.waiting
		o.waiting = nil
		if !o.closed {
			_ = o.SetWriteDeadline(time.Now().Add(writeTimeout))
		}
		o.mu.Unlock()
		_, err := o.Conn.Write(batch.Bytes())
		o.mu.Lock()
		o.backlog -= batch.Len()
		putBuffer(batch)
		if err != nil {
			o.closed, o.waiting = true, nil
		}
	}
	o.flushing = false
	closed := o.closed
	o.mu.Unlock()
	if closed {
		_ = o.Conn.Close()
	}
}

// hijacker gives the WebSocket library an outbox, and small buffers in place of
// net/http's two of 4 KB, which would be most of an idle connection's memory.
type hijacker struct {
	http.ResponseWriter
	out *outbox
}

func (h hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, large, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.out.Conn = conn
	// The library takes over what the reader has buffered, and then reads conn.
	early, _ := large.Peek(large.Reader.Buffered())
	reader := bufio.NewReaderSize(bytes.NewReader(early), max(1024, len(early)))
	_, _ = reader.Peek(len(early))
	return h.out, bufio.NewReadWriter(reader, bufio.NewWriterSize(h.out, 256)), nil
}
