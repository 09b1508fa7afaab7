package lockstep

import (
	"bytes"
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/feed"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
	"github.com/zeebo/xxh3"
)

// A control datagram is controlPrefix, the protocol's version (1 byte), and one message of the registry.
// The prefix and version alone answer a datagram of another version, and must never change.
const protocolVersion = 1

var (
	controlPrefix = []byte{protocol.KindControl, 'I', 'n'}
	controlHeader = append(slices.Clip(controlPrefix), protocolVersion)
	controls      = wire.NewRegistry(
		hello{}, answer{}, subscription{}, feed.Piece{}, feed.Receipt{}, dismissal{},
		request{}, verdict{}, welcome{}, protocol.Ballot{}, desyncReport{}, relay{}, fragment{},
	)
)

const (
	longestWhole = MaxDatagram - 32 // leaves room for a relay's envelope
	fragmentSize = 1100
	maxHops      = 3
)

// A relay carries a message between members that cannot reach each other.
type relay struct {
	From, To PeerID
	Hops     uint8 `wire:"range=0..3"`
	Message  []byte
}

// A fragment is part of a message that does not fit a datagram. Such messages are repeated until they
// have had their effect, so parts from different sendings add up.
type fragment struct {
	Hash        uint64
	Index, Last int    `wire:"range=0..1023"`
	Data        []byte `wire:"maxlen=1100"`
}

type reassembly struct {
	hash    uint64
	parts   [][]byte
	missing int
}

func (e *Engine[S, I]) sendControl(to PeerID, m wire.Message) {
	message, err := controls.Append(nil, m)
	if err != nil {
		e.out.Dropped[protocol.Overflow]++
		return
	}
	if len(message) > longestWhole {
		f := fragment{Hash: xxh3.Hash(message), Last: (len(message) - 1) / fragmentSize}
		for f.Data = range slices.Chunk(message, fragmentSize) {
			e.sendControl(to, &f)
			f.Index++
		}
		return
	}
	e.sendDirect(to, message)
	if via := e.route(to); via != 0 && via != to {
		e.sendRelay(via, &relay{From: e.cfg.Self, To: to, Message: message})
	}
}

func (e *Engine[S, I]) sendDirect(to PeerID, message []byte) {
	datagram := append(append(e.out.Buffer(), controlHeader...), message...)
	if e.node != nil {
		if link := e.exchange.Link(to); link != nil {
			link.BytesSent += len(datagram)
			link.PacketsSent++
		}
	}
	e.out.Add(to, datagram)
}

func (e *Engine[S, I]) sendRelay(via PeerID, r *relay) {
	if message, err := controls.Append(nil, r); err == nil {
		e.sendDirect(via, message)
	}
}

// route returns the next hop toward a member, or 0 for anybody else.
func (e *Engine[S, I]) route(to PeerID) PeerID {
	if e.node == nil || e.exchange.Link(to) == nil {
		return 0
	}
	// A peer that is leaving no longer hears input packets, so it keeps the routes that it had.
	at := e.now
	if e.leaving != nil {
		at -= e.uptime - e.leaving.since
	}
	if via := e.exchange.Link(to).Via(at); via != 0 {
		return via
	}
	return to
}

func (e *Engine[S, I]) receiveControl(from PeerID, data []byte) protocol.Drop {
	switch {
	case len(data) < len(controlHeader) || !bytes.HasPrefix(data, controlPrefix):
		return protocol.Malformed
	case !bytes.HasPrefix(data, controlHeader):
		if len(data) > len(controlHeader) {
			e.out.Add(from, append(e.out.Buffer(), controlHeader...))
		}
		return e.onOtherProtocol(from, int(data[len(controlPrefix)]))
	}
	return e.receiveMessage(from, data[len(controlHeader):], 0)
}

// receiveMessage is at depth 1 within a relay, and 2 once fragments are joined.
func (e *Engine[S, I]) receiveMessage(from PeerID, data []byte, depth int) protocol.Drop {
	message, err := controls.Unmarshal(data)
	if err != nil {
		return protocol.Malformed
	}
	switch m := message.(type) {
	case relay:
		if depth > 0 {
			return protocol.Malformed
		}
		return e.onRelay(from, &m)
	case fragment:
		if depth > 1 {
			return protocol.Malformed
		}
		return e.onFragment(from, &m)
	case protocol.Ballot:
		return e.onRoster(from, &m)
	case feed.Receipt:
		return e.onReceipt(from, m)
	case dismissal:
		return e.onDismissal(from, m)
	}
	if e.leaving != nil {
		return protocol.Stale
	}
	switch m := message.(type) {
	case hello:
		return e.onHello(from, &m)
	case answer:
		return e.onAnswer(from, &m)
	case subscription:
		return e.onSubscription(from, &m)
	case feed.Piece:
		return e.onPiece(from, m)
	case request:
		return e.onRequest(from, &m)
	case verdict:
		return e.onVerdict(from, m)
	case welcome:
		return e.onWelcome(from, &m)
	case desyncReport:
		return e.onDesyncReport(from, &m)
	}
	return protocol.Malformed
}

func (e *Engine[S, I]) onRoster(from PeerID, m *protocol.Ballot) protocol.Drop {
	switch {
	case e.node == nil:
		return protocol.Stale
	case e.leaving != nil:
		e.receiveLeaving(from, m)
		return protocol.Kept
	}
	e.node.Started = e.started()
	drop := e.node.Receive(from, m, e.uptime)
	e.adopt()
	return drop
}

func (e *Engine[S, I]) onRelay(from PeerID, r *relay) protocol.Drop {
	switch {
	case e.route(from) == 0 || r.From == 0 || r.From == e.cfg.Self:
		return protocol.Stranger
	case len(r.Message) > longestWhole:
		return protocol.Malformed
	case r.To == e.cfg.Self:
		return e.receiveMessage(r.From, r.Message, 1)
	case r.Hops == maxHops || e.route(r.To) == 0:
		return protocol.Stale
	}
	r.Hops++
	e.sendRelay(e.route(r.To), r)
	return protocol.Kept
}

func (e *Engine[S, I]) onFragment(from PeerID, f *fragment) protocol.Drop {
	n := e.door.meet(from, e.uptime)
	switch {
	case n == nil:
		return protocol.Overflow
	case f.Index > f.Last || len(f.Data) == 0:
		return protocol.Malformed
	}
	// Two at once, since a ballot's message may cross a welcome or a decision.
	if n.joining[1].hash == f.Hash || n.joining[0].hash != f.Hash {
		n.joining[0], n.joining[1] = n.joining[1], n.joining[0]
	}
	r := &n.joining[0]
	if r.hash != f.Hash || len(r.parts) != f.Last+1 {
		*r = reassembly{f.Hash, make([][]byte, f.Last+1), f.Last + 1}
	}
	if r.parts[f.Index] == nil {
		r.parts[f.Index] = f.Data
		r.missing--
	}
	if r.missing > 0 {
		return protocol.Kept
	}
	message := slices.Concat(r.parts...)
	*r = reassembly{}
	return e.receiveMessage(from, message, 2)
}
