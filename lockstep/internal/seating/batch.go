package seating

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A Batch is what one gateway writes on one frame. Its encoding lies in the gateway's stream, cut into Part actions.
type Batch struct {
	Actions  []Action  `wire:"maxlen=1024"`
	Requests []Request `wire:"maxlen=32"`
}

// An Action is a guest's. It applies only if it comes by the guest's gateway, and its number is the guest's next.
type Action struct {
	Peer   protocol.PeerID
	Number uint16      // the low bits
	Seat   int         `wire:"range=0..127"`
	Kind   stream.Kind `wire:"range=0..3"`
	Data   []byte      `wire:"maxlen=512"` // an input as stream.Log.Shorten gives it
}

// An Op is what a request asks for.
type Op uint8

// The ops, each with the fields of [Request] that it uses.
const (
	Attach    Op = iota // Guest and Turn: the writer becomes its gateway, and it gets seats if it has none
	Suspend             // Guest and Turn
	Withdraw            // Guest
	Resize              // Guest, whose Players is any to add; Seats to drop; and the revision in Turn
	Kick                // Seats, and Guest.Peer, who must still hold them
	Release             // Seats, if they are still suspended
	Offer               // Seats, likewise
	SetPolicy           // Data
	Order               // Data
)

// A Request is a change to the table, which applies only if it still can when its frame is resolved.
type Request struct {
	Op    Op `wire:"range=0..8"`
	Guest protocol.Application
	Turn  int `wire:"varint"`
	Seats protocol.Seats
	Data  []byte `wire:"maxlen=511"`
	// Started is whether the writer has seen a round begin. Only the game's state could tell otherwise.
	Started bool
}

// Weight bounds the bytes that the action takes in a batch.
func (a *Action) Weight() int { return 10 + len(a.Data) }

// Weight bounds the bytes that the request takes in a batch.
func (r *Request) Weight() int {
	weight := 100 + len(r.Data)
	for _, player := range r.Guest.Players {
		weight += 2 + len(player)
	}
	return weight
}

// Write adds the batch to a gateway's stream, unless it is empty, and empties it.
func (b *Batch) Write(log *stream.Log, via, frame int) {
	if len(b.Actions)+len(b.Requests) == 0 {
		return
	}
	data, err := wire.Marshal(b)
	if err != nil {
		panic("lockstep: a gateway made a batch that it cannot encode: " + err.Error())
	}
	for part := range slices.Chunk(data, protocol.MaxAction) {
		log.Append(via, frame, stream.Part, part)
	}
	b.Actions = b.Actions[:0]
	b.Requests = b.Requests[:0]
}
