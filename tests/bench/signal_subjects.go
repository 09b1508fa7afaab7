//go:build !js

package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/instep-netcode/instep/signaling"
)

// signalSubject is a server to measure: how to start it, and to connect two peers through it.
type signalSubject struct {
	name    string
	command func(port string) *exec.Cmd
	// connect returns what it has opened, even with an error.
	connect func(ctx context.Context, address string) ([2]signalPeer, error)
}

// signalPeer is one of a pair.
type signalPeer interface {
	send(ctx context.Context, kind, text string) error
	receive(ctx context.Context) (string, error)
	io.Closer
}

var loopbackDials atomic.Uint32

// dialFromLoopback comes from 250 addresses in turn, so that the default limits can stay on.
func dialFromLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	source := &net.TCPAddr{IP: net.IPv4(127, 0, 1, byte(1+loopbackDials.Add(1)%250))}
	return (&net.Dialer{LocalAddr: source, KeepAlive: -1}).DialContext(ctx, network, address)
}

func instepSubject(binary string) signalSubject {
	return signalSubject{
		name: "instep-signal",
		command: func(port string) *exec.Cmd {
			return exec.Command(binary, "-listen", "127.0.0.1:"+port, "-log-level", "warn")
		},
		connect: func(ctx context.Context, address string) (pair [2]signalPeer, err error) {
			opts := signaling.Options{Game: "bench", Name: "player", Players: 2, DialContext: dialFromLoopback}
			host, err := signaling.Dial(ctx, "ws://"+address, opts)
			if err != nil {
				return pair, err
			}
			guest, err := signaling.Dial(ctx, host.URL(), opts)
			if err != nil {
				return pair, errors.Join(err, host.Close())
			}
			return [2]signalPeer{instepPeer{host, guest.ID()}, instepPeer{guest, host.ID()}}, nil
		},
	}
}

type instepPeer struct {
	*signaling.Client
	other signaling.MemberID
}

func (p instepPeer) send(_ context.Context, _, text string) error {
	return p.Signal(p.other, []byte(text))
}

func (p instepPeer) receive(ctx context.Context) (string, error) {
	for {
		select {
		case event, open := <-p.Events():
			if !open || event.Kind == signaling.Signal || event.Kind == signaling.Disconnected {
				return string(event.Data), cmp.Or(event.Err, p.Err())
			}
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

func peerJSSubject(command string) signalSubject {
	return signalSubject{
		name: "PeerJS",
		command: func(port string) *exec.Cmd {
			return exec.Command(command, "--host", "127.0.0.1", "--port", port, "--concurrent_limit", "1000000")
		},
		connect: func(ctx context.Context, address string) (pair [2]signalPeer, err error) {
			ids := [2]string{rand.Text(), rand.Text()}
			for i := range ids {
				peer, err := dialPeerJS(ctx, address, ids[i], ids[1-i])
				if err != nil {
					return pair, err
				}
				pair[i] = peer
			}
			return pair, nil
		},
	}
}

type peerJSPeer struct {
	conn      *websocket.Conn
	other     string
	heartbeat *time.Ticker
	closed    chan struct{}
}

type peerJSMessage struct {
	Type    string          `json:"type"`
	Dst     string          `json:"dst,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// dialPeerJS does as PeerJS's own client does with an id of its choosing, heartbeats included.
func dialPeerJS(ctx context.Context, address, id, other string) (*peerJSPeer, error) {
	conn, _, err := websocket.Dial(ctx, "ws://"+address+"/peerjs?key=peerjs&token=bench&id="+id, &websocket.DialOptions{
		HTTPClient: &http.Client{Transport: &http.Transport{DialContext: dialFromLoopback}},
	})
	if err != nil {
		return nil, err
	}
	p := &peerJSPeer{conn, other, time.NewTicker(5 * time.Second), make(chan struct{})}
	if _, opened, err := conn.Read(ctx); err != nil || string(opened) != `{"type":"OPEN"}` {
		return nil, errors.Join(fmt.Errorf("it answered %q", opened), err, p.Close())
	}
	go func() {
		for {
			select {
			case <-p.heartbeat.C:
				_ = conn.Write(ctx, websocket.MessageText, []byte(`{"type":"HEARTBEAT"}`)) // the last check finds a dead socket
			case <-p.closed:
				return
			}
		}
	}()
	return p, nil
}

func (p *peerJSPeer) send(ctx context.Context, kind, text string) error {
	message, err := json.Marshal(peerJSMessage{kind, p.other, json.RawMessage(text)})
	return cmp.Or(err, p.conn.Write(ctx, websocket.MessageText, message))
}

func (p *peerJSPeer) receive(ctx context.Context) (string, error) {
	_, text, err := p.conn.Read(ctx)
	var message peerJSMessage
	err = cmp.Or(err, json.Unmarshal(text, &message))
	return string(message.Payload), err
}

func (p *peerJSPeer) Close() error {
	p.heartbeat.Stop()
	close(p.closed)
	return p.conn.Close(websocket.StatusNormalClosure, "")
}
