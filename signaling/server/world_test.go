//go:build !js

package server_test

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server"
)

const base = "ws://rooms.test/"

type options = signaling.Options

// world is a server and its clients on in-memory connections, in virtual time.
// A goroutine that outlives the test fails it.
type world struct {
	*testing.T
	server   atomic.Pointer[server.Server] // nil while it is stopped
	incoming chan net.Conn
	closed   chan struct{}
	lastIP   netip.Addr
}

func inWorld(t *testing.T, config server.Config, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, incoming: make(chan net.Conn), closed: make(chan struct{}), lastIP: netip.MustParseAddr("198.51.100.0")}
		w.start(config)
		mux := http.NewServeMux()
		mux.HandleFunc("/", func(rw http.ResponseWriter, r *http.Request) {
			if s := w.server.Load(); s != nil {
				s.ServeHTTP(rw, r)
			}
		})
		mux.Handle("mounted.test/signal/", http.StripPrefix("/signal", w.server.Load()))
		web := &http.Server{Handler: mux}
		go func() { _ = web.Serve(listener{w}) }()
		t.Cleanup(func() {
			web.Close()
			w.stop()
			time.Sleep(time.Minute) // lets the last writes time out
		})
		test(w)
	})
}

func (w *world) start(config server.Config) {
	s, err := server.New(config)
	require.NoError(w, err)
	w.server.Store(s)
}

func (w *world) stop() {
	if s := w.server.Swap(nil); s != nil {
		require.NoError(w, s.Close())
	}
}

func (w *world) stats() server.Stats {
	synctest.Wait()
	return w.server.Load().Stats()
}

type listener struct{ *world }

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.incoming:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}
func (l listener) Close() error { close(l.closed); return nil }
func (listener) Addr() net.Addr { return &net.TCPAddr{} }

// line is one machine's way to the server.
type line struct {
	world *world
	ip    netip.Addr
	down  atomic.Bool // refuses new connections
	// idleLimit, if set, is a proxy's that cuts quiet connections.
	idleLimit time.Duration

	mu    sync.Mutex
	wires []*wire
}

// wire is one connection, copied from end to end so that it can misbehave.
type wire struct {
	ends  [2]net.Conn
	muted atomic.Bool // loses everything, even a close
	stuck atomic.Bool // loses only what the client sends
}

func (c *wire) cut() {
	c.ends[0].Close()
	c.ends[1].Close()
}

func (c *wire) carry(from, to net.Conn, idleLimit time.Duration) {
	buffer := make([]byte, 4096)
	for {
		if idleLimit > 0 {
			_ = from.SetReadDeadline(time.Now().Add(idleLimit))
		}
		n, err := from.Read(buffer)
		if err != nil {
			break
		}
		if lost := c.muted.Load() || c.stuck.Load() && from == c.ends[0]; !lost {
			_, _ = to.Write(buffer[:n])
		}
	}
	if !c.muted.Load() {
		c.cut()
	}
}

type fromAddress struct {
	net.Conn
	ip netip.Addr
}

func (c fromAddress) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(c.ip, 5000))
}

func (w *world) line() *line {
	w.lastIP = w.lastIP.Next()
	return &line{world: w, ip: w.lastIP}
}

func (l *line) dial(context.Context, string, string) (net.Conn, error) {
	if l.down.Load() || l.world.server.Load() == nil {
		return nil, syscall.ECONNREFUSED
	}
	client, near := net.Pipe()
	far, accepted := net.Pipe()
	c := &wire{ends: [2]net.Conn{near, far}}
	go c.carry(near, far, l.idleLimit)
	go c.carry(far, near, l.idleLimit)
	l.mu.Lock()
	l.wires = append(l.wires, c)
	l.mu.Unlock()
	l.world.incoming <- fromAddress{accepted, l.ip}
	return client, nil
}

// last returns the newest connection.
func (l *line) last() *wire {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.wires[len(l.wires)-1]
}

// vanish is a killed process or a closed tab: the socket closes, and nothing redials.
func (l *line) vanish() {
	l.down.Store(true)
	l.last().cut()
	synctest.Wait()
}

// player is a client with its own line.
type player struct {
	*signaling.Client
	*line
}

func (l *line) try(url string, opts options) (player, error) {
	opts.DialContext = l.dial
	client, err := signaling.Dial(context.Background(), url, opts)
	if err == nil {
		l.world.Cleanup(func() { client.Close() })
	}
	return player{client, l}, err
}

// join, like refused, returns once the server has finished too: a client can
// have its answer before the server has counted it against a limit.
func (l *line) join(url string, opts options) player {
	l.world.Helper()
	p, err := l.try(url, opts)
	synctest.Wait()
	require.NoError(l.world, err)
	return p
}

func (w *world) join(url string, opts options) player {
	w.Helper()
	return w.line().join(url, opts)
}

func (l *line) refused(cause error, url string, opts options) error {
	l.world.Helper()
	_, err := l.try(url, opts)
	synctest.Wait()
	require.ErrorIs(l.world, err, cause)
	return err
}

func (w *world) refused(cause error, url string, opts options) error {
	w.Helper()
	return w.line().refused(cause, url, opts)
}

// pair makes a room with Ann and Bo, who have heard of each other.
func (w *world) pair(opts options) (ann, bo player) {
	w.Helper()
	opts.Name = "Ann"
	ann = w.join(base, opts)
	opts.Name = "Bo"
	bo = w.join(ann.URL(), opts)
	ann.hears("joined Bo")
	bo.hears("joined Ann")
	return ann, bo
}

// together runs n dials at one moment.
func (w *world) together(n int, url string, opts options) (players []player, errs []error) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	for range n {
		l := w.line()
		wg.Go(func() {
			p, err := l.try(url, opts)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				errs = append(errs, err)
			} else {
				players = append(players, p)
			}
		})
	}
	wg.Wait()
	synctest.Wait()
	return players, errs
}

func (w *world) list(game string) []signaling.Listing {
	w.Helper()
	synctest.Wait()
	rooms, err := signaling.List(context.Background(), base, options{Game: game, DialContext: w.line().dial})
	require.NoError(w, err)
	return rooms
}

var eventWords = map[signaling.EventKind]string{
	signaling.Joined: "joined ", signaling.Left: "left ", signaling.Away: "away ", signaling.Returned: "returned ",
	signaling.Signal: "signal ", signaling.Updated: "updated", signaling.Disconnected: "disconnected ", signaling.Resumed: "resumed ",
}

// heard returns, in words, the events since it was last called.
func (p player) heard() (events []string) {
	for synctest.Wait(); len(p.Events()) > 0; synctest.Wait() {
		e := <-p.Events()
		text := eventWords[e.Kind] + e.Member.Name
		if e.Kind == signaling.Signal {
			text += ": " + string(e.Data)
		}
		events = append(events, text)
	}
	return events
}

func (p player) hears(events ...string) {
	p.world.Helper()
	require.Equal(p.world, events, p.heard())
}

func (p player) names() (names []string) {
	synctest.Wait()
	for _, m := range p.Room().Members {
		names = append(names, m.Name)
	}
	return names
}

func (p player) says(to player, text string) {
	p.world.Helper()
	require.NoError(p.world, p.Signal(to.ID(), []byte(text)))
}

// raw is a client that can break the rules.
type raw struct {
	*websocket.Conn
	world *world
}

func (l *line) raw(url string, header http.Header) raw {
	l.world.Helper()
	conn, _, err := websocket.Dial(context.Background(), url, &websocket.DialOptions{
		HTTPHeader: header, HTTPClient: &http.Client{Transport: &http.Transport{DialContext: l.dial}},
	})
	require.NoError(l.world, err)
	conn.SetReadLimit(protocol.MaxServerFrame)
	l.world.Cleanup(func() { _ = conn.CloseNow() })
	return raw{conn, l.world}
}

func plainHello() protocol.Hello {
	return protocol.Hello{Version: protocol.Version, Name: "Raw", Seats: 1, Settings: protocol.Settings{Players: 16}}
}

func (r raw) send(frame []byte) error {
	return r.Write(context.Background(), websocket.MessageBinary, frame)
}

func (r raw) next() protocol.Message {
	r.world.Helper()
	_, frame, err := r.Read(context.Background())
	require.NoError(r.world, err)
	m, err := protocol.Decode(frame)
	require.NoError(r.world, err)
	return m
}

func (r raw) greet(hello protocol.Hello) protocol.Message {
	r.world.Helper()
	require.NoError(r.world, r.send(protocol.Encode(hello)))
	return r.next()
}

func (r raw) enter() *protocol.Welcome {
	r.world.Helper()
	m := r.greet(plainHello())
	require.NotNil(r.world, m.Welcome, "%v", m.Refusal)
	return m.Welcome
}

// endsWith reads up to the refusal, which must have a reason and be the last message.
func (r raw) endsWith(cause protocol.Cause) {
	r.world.Helper()
	m := r.next()
	for m.Refusal == nil {
		m = r.next()
	}
	require.Equal(r.world, cause, m.Refusal.Cause)
	require.NotEmpty(r.world, m.Refusal.Reason)
	_, _, err := r.Read(context.Background())
	require.Error(r.world, err)
	synctest.Wait() // the room hears of it after the socket has closed
}

// slow marks a test that -short leaves out, because it runs for virtual hours or with hundreds of clients.
func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow")
	}
}
