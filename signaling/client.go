package signaling

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/instep-netcode/instep/signaling/protocol"
)

// Queue bounds, in messages. Those that lose messages when full are multiplied by the member's weight.
const (
	eventQueue    = 1024 // when full, the socket is not read until there is room
	signalQueue   = 1024 // when full, Signal fails
	datagramQueue = 512  // each way; when full, new datagrams are dropped

	maxWeight = (protocol.MaxPlayers + protocol.MaxDedicatedSpectators) / protocol.SmallRoom
)

// Client is one member's place in a room. Its methods are safe for concurrent
// use, and none but Close waits for the network.
type Client struct {
	dialer dialer
	self   Member
	first  string // the code that Dial led to
	inGame bool
	probe  *probe

	events    chan Event
	datagrams chan Datagram
	signals   chan []byte   // frames to send, kept across a redial
	relayed   chan []byte   // frames to send, dropped on a redial
	updated   chan struct{} // says that there is an update to send
	reseated  chan struct{} // says that there is a number of seats to send
	doubted   chan struct{} // says that Check was called

	closing context.Context
	close   context.CancelFunc
	done    chan struct{}

	mu        sync.Mutex
	room      Room
	pass      protocol.Pass
	wanted    *protocol.Update // sent again on each resume, until the room shows it
	kicks     []MemberID       // the latest, sent with every update since the room need not show them
	bans      []string         // likewise
	seats     int              // as last asked for
	lastID    MemberID         // the highest that the room has had
	connected bool
	stats     Stats
	err       error
}

func newClient(d dialer, sock *socket, welcome *protocol.Welcome) *Client {
	self := Member{ID: welcome.Self, Name: d.hello.Name, Seats: d.hello.Seats, Dedicated: d.opts.Dedicated}
	// The capacity is bounded, since the queues must not grow at a server's word.
	weight := min(welcome.Room.Weight(self), maxWeight)
	c := &Client{
		dialer:    d,
		self:      self,
		first:     welcome.Room.Code,
		inGame:    welcome.InGame,
		probe:     startProbe(d.probeURL()),
		events:    make(chan Event, eventQueue),
		datagrams: make(chan Datagram, weight*datagramQueue),
		signals:   make(chan []byte, weight*signalQueue),
		relayed:   make(chan []byte, weight*datagramQueue),
		reseated:  make(chan struct{}, 1),
		updated:   make(chan struct{}, 1),
		doubted:   make(chan struct{}, 1),
		done:      make(chan struct{}),
		room:      welcome.Room,
		lastID:    welcome.Self,
		connected: true,
	}
	c.closing, c.close = context.WithCancel(context.Background())
	c.setPass(welcome.Pass)
	go c.run(sock, welcome.Room.Members)
	return c
}

// ID returns this member's id.
func (c *Client) ID() MemberID { return c.self.ID }

// Created reports whether this member made the room, as exactly one does. The
// creator may leave, or reload and come back as a new member.
func (c *Client) Created() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.room.CreatedBy(c.self.ID)
}

// ServerInGame reports whether the server runs inside a player's process, as on a LAN.
func (c *Client) ServerInGame() bool { return c.inGame }

// URL returns the room's invitation link: the server's URL as it was dialed,
// with the code as the last part of its path, and with no query.
func (c *Client) URL() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.TrimSuffix(c.dialer.invitation(c.first), c.first) + c.room.Code
}

// Room returns the room as last heard, this member included. It may be ahead
// of the events that have been read.
func (c *Client) Room() Room {
	c.mu.Lock()
	defer c.mu.Unlock()
	room := c.room
	room.Members = slices.Clone(room.Members)
	return room
}

// ICEServers returns the STUN and TURN servers to use. The server renews their
// credentials, so call it for each new link and each ICE restart. The result
// must not be changed.
func (c *Client) ICEServers() []ICEServer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pass.ICE
}

// Connected reports whether the socket is up, as far as the client knows.
func (c *Client) Connected() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.connected
}

// Check says that the network may have changed. The client pings at once, and
// redials if it hears nothing for 2 s, where by itself it would take up to 8.
// It is cheap to call often.
func (c *Client) Check() { notify(c.doubted) }

// Stats returns the client's counters.
func (c *Client) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}

// Events returns what happens in the room, in order. Keep reading it: a client
// 1,024 events behind hears nothing more until it catches up. The channel is
// closed when the client has ended, and Err then says why.
func (c *Client) Events() <-chan Event { return c.events }

// Datagrams returns the packets relayed to this member. It is closed with Events.
func (c *Client) Datagrams() <-chan Datagram { return c.datagrams }

// Err returns nil while the client is in the room or redialing, which it does
// for as long as there is hope. Afterwards it returns why it ended, such as
// ErrClosed, ErrReplaced or ErrRoomGone.
func (c *Client) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Signal sends a copy of data, up to MaxSignal bytes, to one member. Signals
// arrive in order and at most once. They wait here while the client redials,
// but those in flight when a socket fails, or sent to a member who is away, are
// lost: try again on Resumed and Returned.
func (c *Client) Signal(to MemberID, data []byte) error {
	if err := protocol.CheckData(protocol.KindSignal, data); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return c.err
	}
	if !c.room.Carries(c.self.ID, to) {
		return protocol.NotToGuests
	}
	select {
	case c.signals <- protocol.EncodeData(protocol.KindSignal, to, data):
		return nil
	default:
		return ErrRateLimited.Because("%d signals are waiting for the server; send more when it has taken them", cap(c.signals))
	}
}

// Relay sends a copy of data to one member through the server, as a datagram
// that may be lost. Its errors are ErrTooLarge, past MaxDatagram bytes, and
// ErrDenied between two guests of a dedicated host.
func (c *Client) Relay(to MemberID, data []byte) error {
	if err := protocol.CheckData(protocol.KindDatagram, data); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.room.Carries(c.self.ID, to) {
		return protocol.NotToGuests
	}
	if c.connected {
		select {
		case c.relayed <- protocol.EncodeData(protocol.KindDatagram, to, data):
			return nil
		default:
		}
	}
	c.stats.Unsent++
	return nil
}

// SetSeats asks the room to count that many players for this member, as when one
// joins it on the couch. The Room shows the number once the server has taken it.
// The request is sent once, so ask again after Resumed.
func (c *Client) SetSeats(seats int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	self, _ := c.room.Member(c.self.ID)
	switch most := self.Seats + c.room.FreeSeats(); {
	case c.err != nil:
		return c.err
	case seats < 1 || self.Seats == 0:
		return ErrInvalid.Because("only a player can change its number of seats, and not to fewer than one")
	case seats > most:
		return ErrFull.Because("the room has %d seats for this member, not %d", most, seats)
	}
	c.seats = seats
	notify(c.reseated)
	return nil
}

// SetDetails replaces the room's details. As with every change of the room,
// only its Host and its creator may, and others get ErrDenied.
func (c *Client) SetDetails(details string) error {
	if err := protocol.CheckDetails(details); err != nil {
		return err
	}
	return c.update(func(u *protocol.Update) { u.Details = &details })
}

// SetPublic puts the room in its game's list, or takes it out of both the list
// and quick match. Its code works either way.
func (c *Client) SetPublic(public bool) error {
	return c.update(func(u *protocol.Update) { u.Public = &public })
}

// StopWaiting takes the room out of quick match for good, and leaves it in the
// list if it is there.
func (c *Client) StopWaiting() error {
	return c.update(func(u *protocol.Update) { u.StopWaiting = true })
}

// SetWaiting says whether quick match sends players to a room that it made. A
// room stops waiting when it fills, so call this if a player leaves before the
// match starts. It cannot undo StopWaiting.
func (c *Client) SetWaiting(waiting bool) error {
	return c.update(func(u *protocol.Update) { u.Waiting = &waiting })
}

// SetMergeable says whether, while the room waits, the server may move all its
// members to an older waiting room that has space for them. They keep their
// ids, and hear Disconnected, Resumed, the other room's members, and Updated.
func (c *Client) SetMergeable(mergeable bool) error {
	return c.update(func(u *protocol.Update) { u.Mergeable = &mergeable })
}

// SetHost tells the room that another player hosts the match. Without it the
// role passes, when its holder leaves, to the player with the lowest id.
func (c *Client) SetHost(host MemberID) error {
	return c.update(func(u *protocol.Update) { u.Host = host })
}

// Kick bans a member from the room, as a player and as a spectator, even if it
// has just left. One that is still there has two seconds to say goodbye, and
// then ends with ErrKicked.
func (c *Client) Kick(member MemberID) error {
	return c.update(func(*protocol.Update) {
		c.kicks = append(c.kicks, member)
		c.kicks = c.kicks[max(0, len(c.kicks)-protocol.MaxKicks):]
	})
}

// Ban kicks every member with a verified identity, and keeps it out. Unlike Kick
// it works on a player whom the server has forgotten, as after a restart. This
// member's own identity is never banned.
func (c *Client) Ban(identity string) error {
	if err := (protocol.Update{Ban: []string{identity}}).Check(); err != nil {
		return err
	}
	return c.update(func(*protocol.Update) {
		c.bans = append(c.bans, identity)
		c.bans = c.bans[max(0, len(c.bans)-protocol.MaxKicks):]
	})
}

func (c *Client) update(change func(*protocol.Update)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return c.err
	}
	if !c.room.Obeys(c.self.ID) {
		return protocol.NotHost
	}
	if c.wanted == nil {
		c.wanted = &protocol.Update{}
	}
	change(c.wanted)
	notify(c.updated)
	return nil
}

// updateFrame returns the update to send now, or nil if there is none.
func (c *Client) updateFrame() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wanted == nil && c.kicks == nil && c.bans == nil {
		return nil
	}
	update := *cmp.Or(c.wanted, &protocol.Update{})
	update.Kick = c.kicks
	update.Ban = c.bans
	return protocol.Encode(update)
}

// Close sends what is queued, gives up the member's place and ends the client.
// It waits for the server for a second at most, and always returns nil.
func (c *Client) Close() error {
	c.close()
	<-c.done
	return nil
}

func notify(flag chan struct{}) {
	select {
	case flag <- struct{}{}:
	default:
	}
}
