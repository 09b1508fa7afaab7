// Package signaling is the client of an Instep signaling server, native and in
// the browser. It finds a room, tells who is in it, carries the signals that
// set up WebRTC links, and relays datagrams when no link can be made.
//
// [Dial] enters a room. From then on the [Client] keeps its place by itself: if
// the socket, the network or the server fails, it redials and resumes with a
// signed token, as the same member. Most games use it through package netcode.
package signaling

import (
	"cmp"
	"context"
	"net"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
)

type (
	// MemberID names a member within a room. It is never zero and never reused.
	// Each Dial gets a new one, higher than those of earlier arrivals, and
	// keeps it across resumes, room rebuilds and merges.
	MemberID = protocol.MemberID
	// Member is one client in a room: its ID, Name, Identity and Seats, and whether it is Away.
	Member = protocol.Member
	// Room is a room's Code, its settings, its Host, and its Members in order of id.
	Room = protocol.Room
	// Listing is an entry in a game's public list.
	Listing = protocol.Listing
	// ICEServer is a STUN or TURN server: URLs, Username and Credential.
	ICEServer = protocol.ICEServer
	// Refusal is the type of this package's errors: a Cause, which is one of
	// the Err constants, and a Reason that can be shown to a player.
	Refusal = protocol.Refusal
)

// The longest data that [Client.Signal] and [Client.Relay] take, in bytes.
const (
	MaxSignal   = protocol.MaxSignal
	MaxDatagram = protocol.MaxDatagram
)

// What can go wrong. Test with errors.Is; the error's text gives cause and cure.
const (
	ErrBadURL      = protocol.ErrBadURL      // not a room's URL or code
	ErrUnreachable = protocol.ErrUnreachable // no signaling server answered
	ErrInvalid     = protocol.ErrInvalid     // an option is out of range
	ErrNoRoom      = protocol.ErrNoRoom      // this game has no room with that code
	ErrFull        = protocol.ErrFull        // the room has no place left
	ErrPassword    = protocol.ErrPassword    // the password is missing or wrong
	ErrDenied      = protocol.ErrDenied      // the server's hook, or a member's role, forbids it
	ErrKicked      = protocol.ErrKicked      // the room's host has banned this player
	ErrNotLocked   = protocol.ErrNotLocked   // ?create or MustLock with a password found the room, and it has none
	ErrOrigin      = protocol.ErrOrigin      // the server does not serve this web page
	ErrVersion     = protocol.ErrVersion     // the server speaks another version
	ErrProtocol    = protocol.ErrProtocol    // a message was malformed
	ErrTooLarge    = protocol.ErrTooLarge    // a message was over its limit
	ErrRateLimited = protocol.ErrRateLimited // too much, too fast, from this address
	ErrUnavailable = protocol.ErrUnavailable // the server is full or stopping
	ErrReplaced    = protocol.ErrReplaced    // a later Dial with the same Key took this place
	ErrRoomGone    = protocol.ErrRoomGone    // the room was lost and cannot be rebuilt
	ErrHostGone    = protocol.ErrHostGone    // the room's dedicated host is away, or has restarted
	ErrClosed      = protocol.ErrClosed      // Close was called
)

// Options say who is entering, and what room to make if one is made. The zero
// value is a nameless player in a private room for 16 players and 32 spectators.
type Options struct {
	// Game keeps rooms apart: a code, a list or a quick match is of one game.
	// Leave the version out, so that mismatched players meet and are told.
	Game string
	// Name is shown to other members, as one line of up to 64 characters.
	Name string
	// Spectator enters without taking a player's place.
	Spectator bool
	// JoinOnly gives ErrNoRoom where the URL would make a room.
	JoinOnly bool
	// Dedicated makes a room of which this client is the host for good, with no
	// seat. It needs a Key. A later Dial with that Key and the same URL reclaims the
	// room. Anybody else's room gives ErrDenied.
	Dedicated bool
	// Seats is how many players share this client. The default is 1.
	Seats int
	// Key is a secret text that outlives this process or page. A Dial with the
	// key of a member of the room replaces that member at once, so a reloaded
	// page is never listed twice. Without it, a newcomer to a full room still
	// takes the place of a member who is away.
	Key string
	// Password locks a room that is made, and opens one that is joined. With
	// ?create, a room that exists without one gives ErrNotLocked.
	Password string
	// MustLock gives that error without ?create too.
	MustLock bool
	// Credential is passed to the server's admission hook.
	Credential string

	// Quick joins whoever is waiting for a match of this Game and number of
	// Players (2 by default), or makes a room and waits. Once that room has
	// filled, quick match sends nobody else there, unless its host calls
	// [Client.SetWaiting]. A code in the URL wins over it. With Dedicated,
	// it has quick match send players to the room that is made.
	Quick bool
	// Pool narrows quick match to clients with the same text, such as a version.
	Pool string
	// Players is the capacity of a room that is made, up to 128. The default is 16.
	Players int
	// Spectators is likewise up to the default of 32, or of 256 with Dedicated. Negative allows none.
	Spectators int
	// Public puts a room that is made in the game's list, with its Details:
	// up to 1,024 bytes of the game's own text.
	Public  bool
	Details string

	// DialContext, if set, opens the TCP connections. Browsers ignore it.
	DialContext func(ctx context.Context, network, address string) (net.Conn, error)
}

func (o Options) hello() protocol.Hello {
	seats, players := cmp.Or(o.Seats, 1), protocol.DefaultPlayers
	if o.Spectator {
		seats = 0
	} else if o.Dedicated {
		seats = o.Seats // which is refused unless it is zero
	}
	if o.Quick {
		players = 2
	}
	settings := protocol.Settings{Players: cmp.Or(o.Players, players), Public: o.Public, Details: o.Details, Dedicated: o.Dedicated}
	settings.Spectators = max(0, cmp.Or(o.Spectators, settings.MostSpectators()))
	return protocol.Hello{
		Version: protocol.Version, Game: o.Game, JoinOnly: o.JoinOnly, Quick: o.Quick, Pool: o.Pool, Changes: true,
		Name: o.Name, Seats: seats, Password: o.Password, MustLock: o.MustLock, Key: o.Key, Credential: o.Credential,
		Settings: settings,
	}
}

// EventKind says what an [Event] reports.
type EventKind int

const (
	// Joined reports another member: first those who were there already, in
	// order of arrival, then each newcomer. A member who was away for so long
	// that it Left can join again under its old id.
	Joined EventKind = iota + 1
	// Left reports that a member said goodbye, was replaced, or stayed away.
	Left
	// Away reports that a member's socket is down. Its direct links may be fine.
	Away
	// Returned reports that a member is back on a new socket, perhaps on
	// another network. Signals to it may have been lost.
	Returned
	// Signal carries Data from a member, after its Joined and before its Left.
	Signal
	// Updated reports that the room's Details, Public or Waiting changed, or its
	// Code after a merge, or that its Host handed the role on. The role also
	// passes when its holder has Left.
	Updated
	// Disconnected reports, in Err, why this client's socket is down. The
	// client is redialing.
	Disconnected
	// Resumed reports that this client is back. Signals may have been lost
	// either way. Changes to the room that it missed follow as events.
	Resumed
)

// Event is something that happened in the room.
type Event struct {
	Kind   EventKind
	Member Member // whom it is about or from
	Data   []byte // a Signal's content
	Err    error  // the cause of Disconnected
}

// Datagram is a packet that another member sent with [Client.Relay].
type Datagram struct {
	From MemberID
	Data []byte
	At   time.Time // when it was read from the socket
}

// Stats counts a client's trouble since Dial.
type Stats struct {
	Resumes int
	// Unsent datagrams met a full queue or a socket that was down.
	Unsent int
	// Unread datagrams were dropped because the Datagrams channel was full.
	Unread int
	// Malformed messages from the server were dropped.
	Malformed int
}
