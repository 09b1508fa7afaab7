//go:build !js

package server

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server/internal/relay"
)

const (
	helloTimeout = 10 * time.Second
	// A client pings every 5 s, unless it is busy receiving or its timers are
	// throttled. Then the server asks. It sends no pong unasked, since a client
	// takes any message as proof that its own are arriving.
	pingAfter   = 15 * time.Second
	silentLimit = 30 * time.Second

	// The burst lets a member open links to a whole room at once, twice over.
	// These, and the relay rate, are multiplied by a member's weight.
	messagesPerSecond = 200
	messageBurst      = 2000
	// updateCost, in messages, is for an update's going to the whole room.
	updateCost = 40
	// dropsPerMessage datagrams over the relay rate cost one message, so that a
	// burst is only thinned but a flood is ended.
	dropsPerMessage = 32

	// What others send a slow reader is dropped well before maxBacklog, or they
	// could have it disconnected.
	datagramBacklog = 128 << 10
	signalBacklog   = 512 << 10
)

// session is one client's socket.
type session struct {
	server  *Server
	address sessionAddress
	ip      netip.Addr
	opened  time.Time
	visitor *visitor // nil if the gate refused it
	ws      *websocket.Conn
	out     outbox
	ice     sessionICE

	// The reading goroutine owns these.
	messages, relayed *rate.Limiter
	drops             int
	weight            int

	answers chan *envelope        // to the one request being made
	place   atomic.Pointer[place] // set once it has asked to join
	refused atomic.Bool

	mu      sync.Mutex
	ticket  *ticket // set once it is admitted
	heard   time.Time
	pinged  bool
	renewed time.Time
}

// place is where a room lives.
type place struct {
	instance Instance
	name     string
}

var ping, pong = []byte{byte(protocol.KindPing)}, []byte{byte(protocol.KindPong)}

var errTooFast = protocol.ErrRateLimited.Because("this client sends too many messages; keep to %d a second, and to the relay rate", messagesPerSecond)

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	c := &session{
		server:  s,
		ip:      clientAddress(r, s.config.TrustedProxies),
		answers: make(chan *envelope, 1),
		opened:  time.Now(),
	}
	c.setWeight(1)
	if len(s.config.TrustedProxies) == 0 && r.Header.Get("X-Forwarded-For") != "" {
		s.warnOfProxy.Do(func() {
			s.config.Logger.Warn("a request came through a proxy; if it is yours, add it to -trusted-proxies, or all players share its limits", "address", c.ip)
		})
	}
	// A browser hides an HTTP refusal from the page, so even the origin is
	// checked after the upgrade, where the reason can be given.
	var err error
	c.ws, err = websocket.Accept(hijacker{w, &c.out}, r, &websocket.AcceptOptions{
		InsecureSkipVerify: true,
		OnPingReceived:     func(context.Context, []byte) bool { return c.charge(1) },
		OnPongReceived:     func(context.Context, []byte) { c.charge(1) },
	})
	if err != nil {
		return // Accept has answered
	}
	c.ws.SetReadLimit(-1) // read has its own, which explains itself
	if !s.register(c) {
		c.refuse(errStopping)
		_ = c.ws.CloseNow()
		return
	}
	// Returning frees the request, and the stack that the handshake has grown.
	// Deferred, so that a panic in the admission hook leaks no session.
	defer func() { go c.run() }()
	if refusal := c.greet(r); refusal != nil {
		c.refuse(refusal)
	}
}

// setWeight gives the session that many members' allowances.
func (c *session) setWeight(weight int) {
	if weight != c.weight {
		c.weight = weight
		c.messages = rate.NewLimiter(rate.Limit(weight*messagesPerSecond), weight*messageBurst)
		c.relayed = relay.NewLimiter(weight * c.server.config.Limits.RelayRate)
	}
}

func (c *session) run() {
	for c.read(c.handle) {
	}
	_ = c.ws.CloseNow()
	c.toRoom(opDetach, nil)
	c.ice.release()
	if c.visitor != nil {
		c.server.gate.leave(c.visitor)
	}
	c.server.unregister(c)
}

// read waits for a message and hands it to use, which must not keep its data.
// It returns false once the socket has closed.
func (c *session) read(use func(m protocol.Message, frame []byte)) bool {
	kind, reader, err := c.ws.Reader(context.Background())
	if err != nil {
		return false
	}
	buffer := getBuffer()
	defer putBuffer(buffer)
	if err := c.readFrame(buffer, reader); err != nil {
		return false
	}
	if c.refused.Load() {
		return true
	}
	m, err := protocol.Decode(buffer.Bytes())
	if kind != websocket.MessageBinary {
		err = protocol.ErrProtocol.Because("this is an Instep signaling server, whose messages are binary; connect with an Instep client")
	}
	if err != nil {
		c.refuse(asRefusal(err))
		return true
	}
	c.mu.Lock()
	c.heard, c.pinged = time.Now(), false
	c.mu.Unlock()
	use(m, buffer.Bytes())
	return true
}

func (c *session) readFrame(buffer *bytes.Buffer, reader io.Reader) error {
	n, err := buffer.ReadFrom(io.LimitReader(reader, protocol.MaxClientFrame+1))
	if n > protocol.MaxClientFrame {
		c.refuse(protocol.ErrTooLarge.Because("a message was over the limit of %d bytes", protocol.MaxClientFrame))
		_, err = io.Copy(io.Discard, reader)
	}
	return err
}

func (c *session) handle(m protocol.Message, frame []byte) {
	switch m.Kind {
	case protocol.KindDatagram:
		if relay.Allow(c.relayed, len(m.Data)) {
			c.relay(m.Data, frame)
			return
		}
		c.server.counters.overRate.Add(1)
		c.drops++
		if c.drops%dropsPerMessage == 0 {
			c.charge(1)
		}
	case protocol.KindSignal:
		if c.charge(1 + len(m.Data)/1024) {
			c.toRoom(opFrame, frame)
		}
	case protocol.KindUpdate:
		if c.charge(updateCost * c.weight) {
			c.toRoom(opFrame, frame)
		}
	case protocol.KindGoodbye:
		c.ice.leave()
		c.toRoom(opFrame, frame)
		c.hangUp()
	case protocol.KindPing:
		if c.charge(1) {
			c.send(pong)
		}
	case protocol.KindPong:
		c.charge(1)
	default:
		c.refuse(protocol.ErrProtocol.Because("a member of a room may not send a message of kind %d", m.Kind))
	}
}

// relay drops a datagram that is over the limits which this member shares with
// others. That is not held against the member.
func (c *session) relay(data, frame []byte) {
	if c.ice.share.Allow(len(data)) {
		c.toRoom(opFrame, frame)
	} else {
		c.server.counters.overRate.Add(1)
	}
}

// charge spends messages from the session's allowance, and refuses it if there are too few.
func (c *session) charge(messages int) bool {
	ok := c.messages.AllowN(time.Now(), messages)
	if !ok {
		c.refuse(errTooFast)
	}
	return ok
}

func (c *session) toRoom(op op, frame []byte) {
	at := c.place.Load()
	if at == nil {
		return
	}
	e := envelope{Op: op, Name: at.name, Session: c.address, Frame: frame}
	if op == opFrame && protocol.Kind(frame[0]) == protocol.KindSignal {
		e.Relay = c.server.relaySite()
	}
	c.server.post(at.instance, &e)
}

// receive takes an envelope from a room or lobby, which may hold its lock.
func (c *session) receive(e *envelope) {
	switch e.Op {
	case opDeliver:
		c.ice.meet(e.Relay)
		c.deliver(e.Frame)
	case opTicket:
		c.replaceTicket(e.Ticket)
	case opEvict:
		if is(e.Refusal, errKicked) {
			c.ice.leave()
		}
		c.refuse(e.Refusal)
	default:
		if e.Op == opAdmitted {
			c.welcome(e.Ticket, e.Room) // here, so that nothing from the room overtakes it
		}
		answer := *e
		answer.Room = nil
		select {
		case c.answers <- &answer:
		default:
		}
	}
}

func (c *session) welcome(t *ticket, room *protocol.Room) {
	c.send(protocol.Encode(protocol.Welcome{Self: t.Member, Room: *room, InGame: c.server.config.InGame, Pass: c.pass(*t)}))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ticket, c.renewed = t, time.Now()
}

func (c *session) replaceTicket(t *ticket) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ticket = t
	c.send(protocol.Encode(c.pass(*t)))
}

func (c *session) deliver(frame []byte) {
	kind := protocol.Kind(frame[0])
	if kind == protocol.KindDatagram && c.out.behind(datagramBacklog) || kind == protocol.KindSignal && c.out.behind(signalBacklog) {
		c.server.counters.slowReader.Add(1)
		return
	}
	c.send(frame)
}

// send never waits. If it fails, so does the next read.
func (c *session) send(frame []byte) {
	if !c.refused.Load() {
		c.write(frame)
	}
}

func (c *session) write(frame []byte) {
	c.out.cork()
	defer c.out.uncork()
	_ = c.ws.Write(context.Background(), websocket.MessageBinary, frame)
}

// refuse tells the client why its socket is closing. Whatever else it sends is ignored.
func (c *session) refuse(why *protocol.Refusal) {
	if c.refused.Swap(true) {
		return
	}
	c.server.counters.refused(why.Cause)
	c.server.config.Logger.Debug("refused a client", "address", c.ip, "code", string(why.Cause))
	c.write(protocol.Encode(why))
	_ = c.out.SetReadDeadline(time.Now().Add(linger))
}

// hangUp ends a session that has nothing more to say.
func (c *session) hangUp() {
	c.refused.Store(true)
	_ = c.ws.CloseNow()
}

func (c *session) sweep(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch silence := now.Sub(c.heard); {
	case c.ticket == nil:
		if age := now.Sub(c.opened); age > silentLimit || c.heard.IsZero() && age > helloTimeout {
			c.refuse(protocol.ErrUnavailable.Because("entering a room took too long; try again"))
		}
	case silence > silentLimit:
		c.refuse(protocol.ErrUnavailable.Because("the server heard nothing from this client for %v; check the network", silentLimit))
	case silence > pingAfter && !c.pinged:
		c.pinged = true
		c.send(ping)
	case c.ice.hosted.poll(now) || now.Sub(c.renewed) > passRenewal:
		c.renewed = now
		c.send(protocol.Encode(c.pass(*c.ticket)))
	}
}
