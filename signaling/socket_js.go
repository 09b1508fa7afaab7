package signaling

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall/js"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
)

// socket is the browser's WebSocket, used directly. coder/websocket's wrapper
// can lose the message just before a close, which is our refusal; it cannot
// drop a dead socket without waiting; and it hides how much is still unsent.
type socket struct {
	ws       js.Value
	handlers map[string]js.Func
	frames   chan []byte
	closed   chan struct{}
	once     sync.Once
}

const (
	maxUnread = 4096     // frames; the browser cannot be told to wait, so more closes the socket
	maxUnsent = 64 << 10 // bytes; write waits while the browser holds more
)

var errSocketClosed = errors.New("the browser closed the WebSocket")

func dialSocket(ctx context.Context, url string, _ Options) (s *socket, err error) {
	defer func() {
		// The constructor throws for ws:// on an https page, and for blocked ports.
		if thrown := recover(); thrown != nil {
			s, err = nil, fmt.Errorf("%v", thrown)
		}
	}()
	s = &socket{
		ws:       js.Global().Get("WebSocket").New(url),
		handlers: map[string]js.Func{},
		frames:   make(chan []byte, maxUnread),
		closed:   make(chan struct{}),
	}
	s.ws.Set("binaryType", "arraybuffer")
	opened := make(chan struct{})
	s.on("onopen", func(js.Value) { close(opened) })
	s.on("onclose", func(js.Value) { s.close() })
	s.on("onerror", func(js.Value) { s.close() })
	s.on("onmessage", s.receive)
	select {
	case <-opened:
		return s, nil
	case <-s.closed:
		return nil, errSocketClosed
	case <-ctx.Done():
		s.close()
		return nil, ctx.Err()
	}
}

// on sets an event's handler, which must not block.
func (s *socket) on(name string, handle func(event js.Value)) {
	s.handlers[name] = js.FuncOf(func(_ js.Value, args []js.Value) any {
		handle(args[0])
		return nil
	})
	s.ws.Set(name, s.handlers[name])
}

func (s *socket) receive(event js.Value) {
	var frame []byte // a text message reads as an empty, malformed frame
	if data := event.Get("data"); data.Type() == js.TypeObject {
		bytes := js.Global().Get("Uint8Array").New(data)
		if bytes.Length() <= protocol.MaxServerFrame {
			frame = make([]byte, bytes.Length())
			js.CopyBytesToGo(frame, bytes)
		}
	}
	select {
	case s.frames <- frame:
	default:
		s.close()
	}
}

func (s *socket) read() ([]byte, error) {
	frame, ok := <-s.frames
	if !ok {
		return nil, errSocketClosed
	}
	return frame, nil
}

func (s *socket) write(frame []byte) error {
	for s.ws.Get("bufferedAmount").Int() > maxUnsent {
		select {
		case <-s.closed:
			return errSocketClosed
		case <-time.After(5 * time.Millisecond): // no event says that it has drained
		}
	}
	if s.ws.Get("readyState").Int() != 1 {
		return errSocketClosed
	}
	bytes := js.Global().Get("Uint8Array").New(len(frame))
	js.CopyBytesToJS(bytes, frame)
	s.ws.Call("send", bytes)
	return nil
}

func (s *socket) close() {
	s.once.Do(func() {
		for name, handler := range s.handlers {
			s.ws.Set(name, js.Null())
			handler.Release()
		}
		s.ws.Call("close")
		close(s.closed)
		close(s.frames)
	})
}
