package protocol

// A Datagram is bytes for one peer.
type Datagram struct {
	To   PeerID
	Data []byte
}

// A Drop is the reason why a datagram was ignored.
type Drop uint8

// The reasons.
const (
	Kept      Drop = iota
	Malformed      // it breaks the protocol
	Stale          // a newer one came first, or it belongs to an earlier roster
	Stranger       // its sender has no part in the match
	Overflow       // a queue or table was full
	Drops          // the number of reasons
)

func (d Drop) String() string {
	return [...]string{"kept", "malformed", "stale", "stranger", "overflow"}[d]
}

// An Outbox collects datagrams until the caller takes them, and reuses their memory.
type Outbox struct {
	Dropped [Drops]int

	queue   []Datagram
	buffers [][]byte
}

// Buffer returns empty space for the next datagram.
func (o *Outbox) Buffer() []byte {
	if len(o.queue) == len(o.buffers) {
		o.buffers = append(o.buffers, make([]byte, 0, MaxDatagram+8))
	}
	return o.buffers[len(o.queue)]
}

// Add queues data, which was appended to the latest Buffer.
func (o *Outbox) Add(to PeerID, data []byte) {
	if len(o.queue) == MaxQueued {
		o.Dropped[Overflow]++
		return
	}
	o.queue = append(o.queue, Datagram{to, data})
}

// Drain returns the datagrams, which are valid until the next Buffer.
func (o *Outbox) Drain() []Datagram {
	queue := o.queue
	o.queue = o.queue[:0]
	return queue
}
