//go:build !js

package server

import (
	"io"
	"math/rand/v2"
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tcpOutbox is on a real socket, with buffers small enough to fill.
func tcpOutbox(t *testing.T) (*outbox, net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	conn, err := listener.Accept()
	require.NoError(t, err)
	require.NoError(t, conn.(*net.TCPConn).SetWriteBuffer(32<<10))
	t.Cleanup(func() { client.Close(); conn.Close() })
	return &outbox{Conn: conn}, client
}

func TestOutboxKeepsOrderThroughAFullSocket(t *testing.T) {
	out, client := tcpOutbox(t)
	want := make([]byte, maxBacklog)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	for range 2 { // the second time, after it has drained
		for rest := want; len(rest) > 0; rest = rest[min(len(rest), 999):] {
			_, err := out.Write(rest[:min(len(rest), 999)])
			require.NoError(t, err)
		}
		assert.Positive(t, out.queued())
		got := make([]byte, len(want))
		_, err := io.ReadFull(client, got)
		require.NoError(t, err)
		require.True(t, string(want) == string(got))
		for out.queued() > 0 {
			runtime.Gosched()
		}
	}
}

func TestOutboxClosesOnAClientThatNeverReads(t *testing.T) {
	out, _ := tcpOutbox(t)
	var err error
	for written := 0; err == nil; written += 1000 {
		require.Less(t, written, 16*maxBacklog)
		_, err = out.Write(make([]byte, 1000))
	}
	_, err = out.Read(make([]byte, 1))
	assert.Error(t, err)
}

// eager takes every write at once.
type eager struct{ net.Conn }

func (eager) Write(p []byte) (int, error)      { return len(p), nil }
func (eager) SetWriteDeadline(time.Time) error { return nil }

func TestABurstDoesNotPutAnEagerReaderBehind(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	out, signal := &outbox{Conn: eager{}}, make([]byte, 4000)
	for range 4 * signalBacklog / len(signal) {
		require.False(t, out.behind(signalBacklog))
		_, err := out.Write(signal)
		require.NoError(t, err)
	}
}
