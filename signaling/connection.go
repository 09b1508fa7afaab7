package signaling

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
)

// Silence is counted in ticks of a second, not read off the clock, so that a
// throttled tab or a laptop just woken asks before it gives up.
const (
	pingAfterTicks   = 4
	redialAfterTicks = 7
	checkTimeout     = 2 * time.Second
	goodbyeTimeout   = time.Second
)

// run keeps the member's place, on one socket after another.
func (c *Client) run(sock *socket, present []Member) {
	c.emit(memberEvents(Room{}, Room{Members: present}, c.self.ID)...)
	var pause backoff
	var err error
	for sock != nil {
		since := time.Now()
		err = c.serve(sock)
		c.locked(func() { c.connected = false })
		if c.closing.Err() != nil || !passing(err) && !c.remakes(err) {
			break
		}
		c.emit(Event{Kind: Disconnected, Member: c.self, Err: err})
		if time.Since(since) > lastBackoff {
			pause = 0
		}
		sock, err = c.resume(&pause)
	}
	if c.closing.Err() != nil {
		err = ErrClosed.Because("the signaling client is closed")
	}
	c.locked(func() { c.err = err })
	close(c.events)
	close(c.datagrams)
	close(c.done)
}

// passing reports whether a later attempt to resume may fare better.
func passing(err error) bool {
	return errors.Is(err, ErrUnreachable) || errors.Is(err, ErrUnavailable) ||
		errors.Is(err, ErrRateLimited) || errors.Is(err, ErrFull)
}

// remakes reports whether this is a dedicated host whose room the server has
// lost. Nobody else could bring players to its match, so it makes the room again.
func (c *Client) remakes(err error) bool { return c.self.Dedicated && errors.Is(err, ErrRoomGone) }

func (c *Client) remakeHello() protocol.Hello {
	c.mu.Lock()
	defer c.mu.Unlock()
	hello := c.dialer.hello
	hello.Code, hello.Settings, hello.Quick = c.room.Code, c.room.Settings, c.room.Quick
	hello.Former = &protocol.FormerIDs{Host: c.self.ID, Last: c.lastID}
	return hello
}

// resumeHello leaves out what the token stands for, so that it fits one frame.
func (c *Client) resumeHello() protocol.Hello {
	hello, room := c.dialer.hello, c.Room()
	for i := range room.Members {
		room.Members[i].Identity = "" // the server believes only a member's own token
		room.Members[i].Away = false
		if len(room.Members) > protocol.SmallRoom {
			room.Members[i].Name = "" // each brings its own back within seconds
		}
	}
	hello.Room, hello.Password, hello.Settings.Details, hello.Pool = &room, "", "", ""
	c.locked(func() { hello.Token = c.pass.Token })
	return hello
}

func (c *Client) resume(pause *backoff) (*socket, error) {
	hello := c.resumeHello()
	for pause.wait(c.closing) {
		if !c.probe.worthDialing(c.closing) {
			continue
		}
		sock, answer, err := c.dialer.greet(c.closing, hello, protocol.KindWelcome, redialTimeout)
		if c.remakes(err) {
			hello = c.remakeHello()
			continue
		}
		// A stranger who took the code while the room was lost will not keep it for ever.
		if passing(err) || hello.Former != nil && errors.Is(err, ErrDenied) {
			continue
		}
		if err != nil {
			return nil, err
		}
		c.setPass(answer.Welcome.Pass)
		c.locked(func() {
			for len(c.relayed) > 0 {
				<-c.relayed
				c.stats.Unsent++
			}
			c.connected = true
			c.stats.Resumes++
		})
		c.emit(append([]Event{{Kind: Resumed, Member: c.self}}, c.setRoom(answer.Welcome.Room)...)...)
		notify(c.updated)
		return sock, nil
	}
	return nil, c.closing.Err()
}

// connection is the life of one socket.
type connection struct {
	*Client
	sock       *socket
	heard      atomic.Uint64 // messages
	ping, pong chan struct{}
	ended      context.Context
}

// serve reads and writes sock until it fails or the client closes.
func (c *Client) serve(sock *socket) error {
	ended, end := context.WithCancelCause(context.Background())
	conn := &connection{Client: c, sock: sock, ping: make(chan struct{}, 1), pong: make(chan struct{}, 1), ended: ended}
	var wg sync.WaitGroup
	wg.Go(func() { end(conn.read()) })
	wg.Go(conn.write) // if it fails, the reader may yet find the server's reason
	end(conn.watch())
	sock.close()
	wg.Wait()
	return context.Cause(ended)
}

func (c *connection) watch() error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var atTick, atCheck uint64
	var verdict <-chan time.Time
	doubted := c.doubted // nil while a check is under way
	for silent := 0; silent < redialAfterTicks; {
		select {
		case <-ticker.C:
			silent++
			if heard := c.heard.Load(); heard != atTick {
				atTick, silent = heard, 0
			}
			if silent == pingAfterTicks {
				notify(c.ping)
			}
		case <-doubted:
			atCheck, verdict, doubted = c.heard.Load(), time.After(checkTimeout), nil
			notify(c.ping)
		case <-verdict:
			doubted = c.doubted
			if c.heard.Load() == atCheck {
				silent = redialAfterTicks
			}
		case <-c.ended.Done():
			return nil
		case <-c.closing.Done():
			select {
			case <-c.ended.Done(): // the server hangs up when it has the goodbye
			case <-time.After(goodbyeTimeout):
			}
			return nil
		}
	}
	return c.dialer.unreachable(c.ended, errors.New("it has stopped answering"))
}

func (c *connection) write() {
	for {
		var frame []byte
		select {
		case frame = <-c.signals:
		case frame = <-c.relayed:
		case <-c.ping:
			frame = []byte{byte(protocol.KindPing)}
		case <-c.pong:
			frame = []byte{byte(protocol.KindPong)}
		case <-c.updated:
			frame = c.updateFrame()
		case <-c.reseated:
			c.locked(func() { frame = protocol.Encode(protocol.Update{Seats: c.seats}) })
		case <-c.closing.Done():
			if len(c.signals)+len(c.relayed)+len(c.updated) == 0 {
				_ = c.sock.write([]byte{byte(protocol.KindGoodbye)}) // failing that, the server's deadline frees the place
				return
			}
		case <-c.ended.Done():
			return
		}
		if frame != nil && c.sock.write(frame) != nil {
			return
		}
	}
}

func (c *connection) read() error {
	for {
		frame, err := c.sock.read()
		if err != nil {
			return c.dialer.unreachable(context.Background(), err)
		}
		c.heard.Add(1)
		m, err := protocol.Decode(frame)
		if err != nil {
			m.Kind = 0
		}
		switch m.Kind {
		case protocol.KindDatagram:
			select {
			case c.datagrams <- Datagram{From: m.Member, Data: m.Data, At: time.Now()}:
			default:
				c.locked(func() { c.stats.Unread++ })
			}
		case protocol.KindSignal:
			// Only this goroutine changes the room, so it may read it unlocked.
			if from, ok := c.room.Member(m.Member); ok {
				c.emit(Event{Kind: Signal, Member: from, Data: m.Data})
			}
		case protocol.KindRoom:
			c.emit(c.setRoom(*m.Room)...)
		case protocol.KindChange:
			c.emit(c.setRoom(m.Change.Apply(c.room))...)
		case protocol.KindPass:
			c.setPass(*m.Pass)
		case protocol.KindPing:
			notify(c.pong)
		case protocol.KindPong:
		case protocol.KindRefusal:
			return m.Refusal
		default:
			c.locked(func() { c.stats.Malformed++ })
		}
	}
}

func (c *Client) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *Client) emit(events ...Event) {
	for _, event := range events {
		select {
		case c.events <- event:
		case <-c.closing.Done():
		}
	}
}

func (c *Client) setPass(pass protocol.Pass) {
	c.dialer.resolve(pass.ICE)
	c.locked(func() { c.pass = pass })
}

// setRoom takes the room's new state, and returns the events that lead to it.
func (c *Client) setRoom(room Room) []Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	events := memberEvents(c.room, room, c.self.ID)
	_, oldHostStays := room.Member(c.room.Host)
	handedOver := room.Host != c.room.Host && oldHostStays
	if room.Settings != c.room.Settings || room.Waiting != c.room.Waiting || room.Code != c.room.Code || handedOver {
		events = append(events, Event{Kind: Updated})
	}
	if room.Code != c.room.Code || !room.Obeys(c.self.ID) {
		c.wanted, c.kicks, c.bans = nil, nil, nil // the room has merged into another, or has another host
	}
	c.room = room
	if n := len(room.Members); n > 0 {
		c.lastID = max(c.lastID, room.Members[n-1].ID)
	}
	// While an update is unsent, a room that matches it may be about to change.
	if c.wanted != nil && len(c.updated) == 0 && !c.wanted.Apply(&room) {
		c.wanted = nil
	}
	return events
}

func memberEvents(before, after Room, self MemberID) (events []Event) {
	add := func(kind EventKind, m Member) {
		if m.ID != self {
			events = append(events, Event{Kind: kind, Member: m})
		}
	}
	change := protocol.Diff(before, after)
	for _, id := range change.Left {
		m, _ := before.Member(id)
		add(Left, m)
	}
	for _, m := range change.Members {
		old, known := before.Member(m.ID)
		switch {
		case !known:
			add(Joined, m)
		case m.Away && !old.Away:
			add(Away, m)
		case !m.Away && (old.Away || m.Resumes != old.Resumes):
			add(Returned, m)
		}
	}
	return events
}
