package protocol

// A Move is the first byte of a seating action. Replays store these numbers.
type Move byte

// The moves. The encoded player follows those that give a seat.
const (
	Join    Move = iota
	Return       // to a kept seat
	Suspend      // the seat is kept
	Split        // as Suspend, by a side that continues alone
	Leave        // the encoded owner follows, for a save of an earlier frame
	Kick
	// Admit is Join for a player who has yet to hear of the seat. No round starts until it signals.
	Admit
	// Replace gives a kept seat to another player, who goes on where the first left off.
	Replace

	// The rest are written only in a match with guests, where the log also says who holds the seats.

	Hold    // Afresh or Onward follows, and then the seat's encoded holder
	Offered // any newcomer may take the kept seat
	Depart  // on the first stream; a guest's encoded departure follows
	Policy  // on the first stream; a JoinPolicy follows
	Order   // on the first stream; a dedicated host's signal follows
)

// Seats reports whether the move gives its seat to a player.
func (m Move) Seats() bool { return m == Join || m == Return || m == Admit || m == Replace }

// Vacates reports whether the move frees its seat.
func (m Move) Vacates() bool { return m == Leave || m == Kick }

// A Hold says whether its holder's actions go on from the seat's earlier ones.
const (
	Afresh = iota
	Onward
)

// An Edit adds one seating action to a stream, and discards whatever lay from its frame on.
type Edit struct {
	Seat   int    `wire:"range=0..127"`
	Frame  int    `wire:"range=0..1073741823"`
	Move   Move   `wire:"range=0..7"`
	Player []byte `wire:"maxlen=511"`
}

// A Change is what a ballot decides.
type Change struct {
	Next  Roster
	Tails []Segment `wire:"maxlen=16"` // the ends of the leavers' streams
	Edits []Edit    `wire:"maxlen=384"`
}

// A BallotNumber orders proposals: a count in its high half, and the proposer in its low. Zero is none.
type BallotNumber uint64

// Proposer returns the peer that opened the ballot.
func (n BallotNumber) Proposer() PeerID { return PeerID(n) }

// Next returns a higher number that is the proposer's own.
func (n BallotNumber) Next(proposer PeerID) BallotNumber {
	return (n>>32+1)<<32 | BallotNumber(proposer)
}

// A Step is a message's part in a ballot.
type Step uint8

// The steps, each with the fields of [Ballot] that it uses.
const (
	Poke     Step = iota // none; whoever knows a later epoch answers Decided
	Prepare              // Number, Leavers
	Promise              // Number, Horizon, Complete, Tails of the leavers, Objects, and any Vote
	Offer                // Vote
	Accepted             // Number
	Outbid               // Number, of the higher ballot that was promised
	Decided              // Vote.Change, the latest that changed anything
	Goodbye              // Number promised, Tails of the sender's own streams, and any Vote
	Farewell             // none; it acknowledges a goodbye
)

// A Leaver is a member that a ballot means to remove.
type Leaver struct {
	Peer      PeerID
	Move      Move `wire:"range=0..6"`
	Suspected bool // voters must agree that it is out of touch
	Held      int  `wire:"range=0..2146435071"` // how much of its streams the proposer has
}

// A Vote is a value under a ballot. With no Change, the value is an unchanged roster.
type Vote struct {
	Number BallotNumber
	Change *Change
}

// A Ballot is one step in deciding a roster. Only members may send it.
type Ballot struct {
	Step Step `wire:"range=0..8"`
	Stamp
	Incarnation       int `wire:"range=0..1048575"` // the sender's
	Number            BallotNumber
	Leavers           []Leaver  `wire:"maxlen=16"`
	Horizon, Complete int       `wire:"range=0..1073741823"`
	Tails             []Segment `wire:"maxlen=16"`
	Objects           bool
	Vote              Vote
}

// An Application is a request for seats, repeated until it is answered.
type Application struct {
	Peer        PeerID
	Incarnation int `wire:"range=0..1048575"`
	Owner
	Players [][]byte `wire:"maxlen=16"`
	Had     Seats    // those that it last played, which it would like back
	// The applicant has the log from First up to Holds. It gets no seat until it is Ready.
	First, Holds int `wire:"range=0..1073741823"`
	Ready        bool
	// Withdrawn says that the applicant has left, and gives up any seats that it has or is about to get.
	Withdrawn bool
	RTT       Milliseconds
}

// An Outcome is the answer to an application that has not led to a seat.
type Outcome uint8

// The outcomes.
const (
	Pending Outcome = iota
	Spent           // this incarnation has come and gone; ask again with the next
	Full
	Shut
	Banned
	Withdrawn
)

// An Admission tells an applicant that it is a member, and brings its log up to date.
type Admission struct {
	Epoch   int `wire:"varint"`
	Change  Change
	Streams []Segment `wire:"maxlen=128"`
}
