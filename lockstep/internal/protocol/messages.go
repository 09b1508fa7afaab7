package protocol

import "github.com/instep-netcode/instep/wire"

// registry lists the control messages. Their order gives their tags.
var registry = wire.NewRegistry(
	Hello{}, Answer{}, Subscription{}, Piece{}, Receipt{}, Dismissal{}, JoinRequest{}, JoinReply{},
	Welcome{}, Ballot{}, DesyncReport{}, Relay{}, Fragment{}, Retain{}, Resize{}, SeatRequest{}, Promotion{},
	Attendance{},
)

// A Hello asks a neighbour whether it has a match. Anybody may send one.
type Hello struct {
	Identity    Identity
	Floats      Floats
	SentAt      uint32 // the sender's uptime in milliseconds, for the answer to repeat
	Incarnation int    `wire:"range=0..1048575"` // its current or latest
	Side        *Side  // if the sender is a member
}

// An Answer replies to a hello. It counts only if it repeats a recent one's time.
type Answer struct {
	SentAt   uint32
	Role     Role      `wire:"range=0..4"`
	Mismatch *Identity // the answerer's, if it differs
	Floats   Floats
	Side     *Side // if the answerer is a member; the rest is then set too
	Load     Load
	// Invites is the asker's match, if that must yield to the answerer's. Otherwise it is 0.
	Invites uint64 `wire:"varint"`
	// Cut is where the asker's incarnation ended, if it did so in the answerer's match.
	Cut *int `wire:"range=0..1073741823"`
	// Members are those of the answerer's match, if that has guests. The asker need greet no others.
	Members []PeerID `wire:"maxlen=16"`
	Resumes bool     // the answerer could make the match, from a file or as a guest that has lost it
}

// Floats describes how a peer's build computes with floats.
type Floats struct {
	Probe             uint32 // equal on builds that compute alike
	Exact, NeedsExact bool
}

// A Role is what a peer is doing.
type Role uint8

// The roles.
const (
	Seeking  Role = iota // a player with no match
	Waiting              // a spectator with no match
	Watching             // a spectator that is being fed
	Entering             // a player that is being fed
	Playing              // a member
)

// IsSpectator reports whether the role is one of a spectator's.
func (r Role) IsSpectator() bool { return r == Waiting || r == Watching }

// A Side is one member's account of its match, by which two matches in a room are ranked.
type Side struct {
	Stamp
	Salt uint64 // the same on all sides of a split
	// Kinship proves to the receiver that the sender has been a member of one of those sides.
	Kinship     uint64
	Provisional bool   // it was made only because its peers found no other
	Started     bool   // a round has begun
	Idle        bool   // it has no majority, or has just woken, so it is not confirming play
	Size        uint8  // members in touch
	Frame       int    `wire:"range=0..1073741823"` // confirmed
	Round       uint8  // the low byte of the latest round's number
	Start       int    `wire:"range=0..1073741823"` // the frame on which that round began
	Shape       Shape  `wire:"range=0..2"`
	Origin      Origin `wire:"range=0..2"`
}

// A Shape says how a match's players are linked.
type Shape uint8

// The shapes.
const (
	Mesh      Shape = iota // every player is a member, and writes its seats' streams
	Gateways               // every player is a guest, and some are members too
	Dedicated              // every player is a guest of the only member, which has no seat
)

// HasGuests reports whether players' actions reach the log through gateways.
func (s Shape) HasGuests() bool { return s != Mesh }

// Spectators returns how many a match of the shape takes.
func (s Shape) Spectators() int {
	if s == Dedicated {
		return MaxDedicatedSpectators
	}
	return MaxSpectators
}

// Load is how much a member is feeding.
type Load struct {
	Feeds, Spectators uint16 `wire:"varint"`
	CanFeed           bool
}

// A Subscription asks a member for a feed. Anybody may send one, but StateOnly is for members.
type Subscription struct {
	Request   uint32 `wire:"varint"`
	Match     uint64
	Spectator bool
	StateOnly bool // the sender has the log already
	RTT       Milliseconds
	Frame     *int `wire:"range=0..1073741823"` // of the snapshot wanted, if that is still kept
	// Resume lists the frames, best first, from which the sender could go on with no snapshot.
	Resume []Resumption `wire:"maxlen=2"`
	// Partial is how much of a snapshot the sender has from an earlier feed.
	Partial *Partial
}

// A Resumption holds if the feeder's log has the same digest at the frame.
type Resumption struct {
	Frame  int `wire:"range=0..1073741823"`
	Digest uint64
}

// A Partial is the first parts of the snapshot with the hash.
type Partial struct {
	Hash  uint64
	Parts uint16
}

// A FeedID names one feed. The reader chooses Request and the feeder Grant, so that a late copy of a
// subscription cannot splice a second feed into the first.
type FeedID struct {
	Request, Grant uint32 `wire:"varint"`
}

// A Lane is one of a feed's two runs of bytes, which do not wait for each other.
type Lane uint8

// The lanes.
const (
	LogLane Lane = iota
	SnapshotLane
	Lanes = 2
)

// A Piece is a numbered part of a lane. Only a peer's own feeder may send it.
type Piece struct {
	FeedID
	Lane   Lane   `wire:"range=0..1"`
	Number uint32 `wire:"varint"`
	Data   []byte `wire:"maxlen=1100"`
}

// A Receipt tells a feeder which pieces have come. It bears only on its sender's own feed.
type Receipt struct {
	FeedID
	Lanes [Lanes]Received
}

// Received is a set of a lane's pieces.
type Received struct {
	Next  uint32 `wire:"varint"`     // the first that has not come
	Later []byte `wire:"maxlen=256"` // bit i is set if piece Next+i has
}

// A Dismissal ends a feed, from either end.
type Dismissal struct {
	Request  uint32 `wire:"varint"`
	ByFeeder bool
	Reason   Reason `wire:"range=0..3"`
	Text     string `wire:"maxlen=256"` // for NoSnapshot
}

// A Reason is why a feeder has ended or refused a feed.
type Reason uint8

// The reasons.
const (
	TryAnother Reason = iota
	WasWrong          // the feeder's state was, so the reader's may be
	NoRoom
	NoSnapshot // the state cannot be encoded
)

// A Retain asks another member to keep a snapshot of the frame, in case the sender dies while feeding it.
type Retain struct {
	Frame int `wire:"range=0..1073741823"`
}

// A JoinRequest applies for seats. An applicant sends it to its feeder with a proof of its claim, and
// the feeder passes it on to other members without.
type JoinRequest struct {
	Match       uint64
	Application Application
	Proof       *Proof
}

// A JoinReply is a feeder's answer to a request that has led to no seat.
type JoinReply struct {
	Request     uint32  `wire:"varint"`
	Incarnation int     `wire:"varint"`
	Outcome     Outcome `wire:"range=0..5"`
	ToGuest     bool    // it answers a SeatRequest, whose turn is in Request
}

// A Welcome is a feeder's answer to a request that has led to one.
type Welcome struct {
	Request   uint32 `wire:"varint"`
	Head      int    `wire:"range=0..1073741823"` // the feeder's next frame
	Admission Admission
}

// A Resize asks for a seat for one more player at a peer, or gives seats up. A member sends it to the
// proposer, and a guest to its gateway, until the revision of its seats has risen.
type Resize struct {
	Incarnation, Revision int `wire:"range=0..1048575"`
	Drop                  Seats
	Add                   []byte `wire:"maxlen=511"` // the encoded player, or nothing
	// Holds is the frame that every member must hold first, so that no action of a dropped seat is lost.
	Holds int `wire:"range=0..1073741823"`
}

// A SeatRequest asks a member to be the sender's gateway, and for seats. Its Application has no part of a
// log, and its Incarnation counts the times that the guest has begun to number its actions.
type SeatRequest struct {
	Match       uint64
	Turn        int `wire:"range=0..1073741823"` // counts the guest's changes of gateway
	Application Application
	Proof       *Proof
	// Actions is how many the guest has numbered, if it withdraws. They all apply before it leaves.
	Actions int `wire:"range=0..1073741823"`
}

// A Promotion asks a guest to apply to be a member. Only its gateway may send it.
type Promotion struct{}

// An Attendance tells the other members which seats the sender's guests are playing.
type Attendance struct {
	Seats Seats
	// Replaced are the seats whose players have come back to the sender as other peers.
	Replaced Seats
}

// A DesyncReport tells the other members what the odd one out found.
type DesyncReport struct {
	Frame                     int        `wire:"range=0..1073741823"`
	Number                    RoundFrame `wire:"range=0..1073741823"`
	Field, Senders, Receivers string     `wire:"maxlen=256"`
}

// A Relay carries a message between members that cannot reach each other.
type Relay struct {
	From, To PeerID
	Hops     uint8 `wire:"range=0..3"`
	Message  []byte
}

// A Fragment is part of a message that does not fit a datagram. Such messages are repeated until they
// have had their effect, so parts from different sendings add up.
type Fragment struct {
	Hash        uint64
	Index, Last int    `wire:"range=0..1023"`
	Data        []byte `wire:"maxlen=1100"`
}

// OtherVersion stands for a control datagram of another version of the protocol. It is never sent.
type OtherVersion struct {
	Version int
	IsReply bool
}
