package protocol

import (
	"bytes"
	"slices"

	"github.com/instep-netcode/instep/wire"
	"github.com/zeebo/xxh3"
)

const (
	// Version is that of the protocol.
	Version = 2
	// KindControl is the first byte of a control datagram. The others belong to package exchange.
	KindControl = 6

	// longestWhole leaves room in a datagram for a relay's envelope.
	longestWhole = MaxDatagram - 32
	fragmentSize = 1100
	maxHops      = 3
)

// A control datagram is the prefix, the version, and one message. The prefix and version alone answer a
// datagram of another version, and must never change.
var (
	prefix = []byte{KindControl, 'I', 'n'}
	header = append(slices.Clip(prefix), Version)
)

// A Sender takes the control messages that a part has decided to send. It does not keep them.
type Sender interface {
	Send(to PeerID, m wire.Message)
}

// Routes are a member's ways to the other members.
type Routes interface {
	// Route returns the next hop toward a member, or 0 for anybody else.
	Route(to PeerID) PeerID
	// CountSent adds a datagram to the traffic of the link to a peer, if there is one.
	CountSent(to PeerID, size int)
}

// A Post turns control messages into datagrams and back, with fragments and relays where they are needed.
type Post struct {
	Outbox
	Self   PeerID
	Routes Routes // nil unless this peer is a member

	fragments reassembler
	buffer    []byte
}

// Send queues a message, unless it is for this peer. One for a member that is out of direct reach also goes in a relay.
func (p *Post) Send(to PeerID, m wire.Message) {
	if to == p.Self {
		return
	}
	message, err := registry.Append(p.buffer[:0], m)
	if err != nil {
		p.Dropped[Overflow]++
		return
	}
	if len(message) > longestWhole {
		p.sendFragments(to, slices.Clone(message))
		return
	}
	p.buffer = message
	p.sendDirect(to, message)
	if via := p.route(to); via != 0 && via != to {
		p.sendRelay(via, &Relay{From: p.Self, To: to, Message: message})
	}
}

// SendVersion answers a datagram of another version.
func (p *Post) SendVersion(to PeerID) { p.sendDirect(to, nil) }

func (p *Post) sendFragments(to PeerID, message []byte) {
	f := Fragment{Hash: xxh3.Hash(message), Last: (len(message) - 1) / fragmentSize}
	for data := range slices.Chunk(message, fragmentSize) {
		f.Data = data
		p.Send(to, &f)
		f.Index++
	}
}

func (p *Post) sendDirect(to PeerID, message []byte) {
	datagram := append(append(p.Buffer(), header...), message...)
	if p.Routes != nil {
		p.Routes.CountSent(to, len(datagram))
	}
	p.Add(to, datagram)
}

func (p *Post) sendRelay(via PeerID, r *Relay) {
	if message, err := registry.Append(nil, r); err == nil {
		p.sendDirect(via, message)
	}
}

func (p *Post) route(to PeerID) PeerID {
	if p.Routes == nil {
		return 0
	}
	return p.Routes.Route(to)
}

// A Letter is a control message that has arrived whole.
type Letter struct {
	From    PeerID
	Message wire.Message // nil if the datagram was dropped, passed on, or only a part
}

// Open takes a control datagram.
func (p *Post) Open(from PeerID, data []byte) (Letter, Drop) {
	switch {
	case len(data) < len(header) || !bytes.HasPrefix(data, prefix):
		return Letter{}, Malformed
	case !bytes.HasPrefix(data, header):
		return Letter{from, OtherVersion{Version: int(data[len(prefix)]), IsReply: len(data) == len(header)}}, Kept
	}
	message, err := registry.Unmarshal(data[len(header):])
	if r, ok := message.(Relay); ok {
		if drop := p.checkRelay(from, &r); drop != Kept {
			return Letter{}, drop
		}
		if r.To != p.Self {
			r.Hops++
			p.sendRelay(p.route(r.To), &r)
			return Letter{}, Kept
		}
		from = r.From
		message, err = registry.Unmarshal(r.Message)
	}
	if f, ok := message.(Fragment); ok {
		whole, drop := p.fragments.add(from, &f)
		if whole == nil {
			return Letter{}, drop
		}
		message, err = registry.Unmarshal(whole)
	}
	switch message.(type) {
	case Relay, Fragment:
		return Letter{}, Malformed
	}
	if err != nil {
		return Letter{}, Malformed
	}
	return Letter{from, message}, Kept
}

func (p *Post) checkRelay(from PeerID, r *Relay) Drop {
	switch {
	case p.route(from) == 0 || r.From == 0 || r.From == p.Self:
		return Stranger
	case len(r.Message) > longestWhole:
		return Malformed
	case r.To != p.Self && (r.Hops == maxHops || p.route(r.To) == 0):
		return Stale
	}
	return Kept
}
