//go:build !js

package signaling

import (
	"context"
	"net/http"

	"github.com/coder/websocket"

	"github.com/instep-netcode/instep/signaling/protocol"
)

// socket is a WebSocket that carries frames. One goroutine may read while
// another writes, and close ends the wait of both.
type socket struct{ conn *websocket.Conn }

func dialSocket(ctx context.Context, url string, opts Options) (*socket, error) {
	var dial websocket.DialOptions
	if opts.DialContext != nil {
		dial.HTTPClient = &http.Client{Transport: &http.Transport{DialContext: opts.DialContext, DisableKeepAlives: true}}
	}
	conn, _, err := websocket.Dial(ctx, url, &dial)
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(protocol.MaxServerFrame)
	return &socket{conn}, nil
}

func (s *socket) read() ([]byte, error) {
	_, frame, err := s.conn.Read(context.Background())
	return frame, err
}

func (s *socket) write(frame []byte) error {
	return s.conn.Write(context.Background(), websocket.MessageBinary, frame)
}

func (s *socket) close() { _ = s.conn.CloseNow() }
