package main

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/coder/websocket"
)

// download reads what the command sends on a WebSocket, which spares the page
// an HTTP client. If that fails the result is empty, which the viewer reports.
func download(url string) []byte {
	socket, _, err := websocket.Dial(context.Background(), url, nil)
	if err != nil {
		return []byte{}
	}
	socket.SetReadLimit(-1)
	data, _ := io.ReadAll(websocket.NetConn(context.Background(), socket, websocket.MessageBinary))
	return data
}

// upload streams a recording to the command, without ever making the match wait.
type upload struct {
	records chan []byte
	failed  chan struct{}
}

func newUpload(url string) upload {
	u := upload{make(chan []byte, 1024), make(chan struct{})}
	go func() {
		defer close(u.failed)
		socket, _, err := websocket.Dial(context.Background(), url, nil)
		if err != nil {
			return
		}
		defer socket.Close(websocket.StatusNormalClosure, "")
		for record := range u.records {
			if socket.Write(context.Background(), websocket.MessageBinary, record) != nil {
				return
			}
		}
	}()
	return u
}

func (u upload) Write(record []byte) (int, error) {
	select {
	case <-u.failed:
	default:
		select {
		case u.records <- slices.Clone(record):
			return len(record), nil
		default:
		}
	}
	return 0, errors.New("the demo command is no longer taking the recording")
}

func (u upload) Close() error {
	close(u.records)
	return nil
}
