package protocol

import (
	"math"
	"time"
)

// Sizes, in bytes unless they count something else. A wire tag cannot name a constant, so the tags of
// the messages repeat some of these.
const (
	// MaxDatagram fits the smallest path that IPv6 allows, with room for WebRTC's headers.
	MaxDatagram = 1200
	// MaxMembers is as many as can each send to all the others from a home uplink.
	MaxMembers = 16
	// MaxSeats is the size of a seat set, and the most streams that a log can have.
	MaxSeats = 128
	// MaxSpectators is for the whole match. Each costs one member a copy of the log.
	MaxSpectators = 32
	// MaxNeighbours bounds what peers that merely say hello can make this one remember.
	MaxNeighbours = 128
	// MaxApplicants bounds the same for peers that ask for seats.
	MaxApplicants = 64
	// MaxRemembered is how many departures and bans a roster keeps, so that a decision stays small.
	MaxRemembered = 32
	// MaxQueued bounds an outbox that nobody drains. More datagrams are dropped, and counted.
	MaxQueued = 4096
	// MaxWaitingEvents is the backlog at which the network may add no more events for the game.
	MaxWaitingEvents = 256

	// MaxAction lets the actions of two seats share a datagram. An input is one action.
	MaxAction = 512
	// MaxCommand takes about a second to send, at CommandBytesPerFrame.
	MaxCommand = 16 << 10
	// CommandBytesPerFrame keeps commands from crowding inputs out of a packet.
	CommandBytesPerFrame = 256
	// MaxWaitingCommands is how many commands may wait to be scheduled.
	MaxWaitingCommands = 1024
	// MaxName is for a player, a game or a version. With MaxDetails, a player fits one action.
	MaxName    = 128
	MaxDetails = 256
	// MaxSettings is also the limit of a round's result. Every checkpoint carries both.
	MaxSettings = 64 << 10
	// MaxText is for a field, a value or a reason that one peer tells another.
	MaxText = 256
	// ChecksumsKept is how many of its own checksums a peer can look up.
	ChecksumsKept = 1024
	// MaxSnapshot bounds the memory that a feeder can make a peer spend.
	MaxSnapshot = 128 << 20
	// MaxLog is the size at which a peer whose game is not running gives up its log for a snapshot.
	MaxLog = 64 << 20
)

// Numbers of frames.
const (
	// MaxFrameRate, MaxWindow and MaxDelay together stay well below MaxLead.
	MaxFrameRate = 240
	MaxWindow    = 240
	MaxDelay     = 120
	// MaxLead bounds how far a member's own horizon may pass the least horizon that it holds. So every
	// member holds every stream up to MaxLead frames before any other's confirmed frame, and a log can
	// forget older actions without asking.
	MaxLead = 1024
	// LastFrame is the most that a message can carry: 207 days at 60 frames a second.
	LastFrame = 1<<30 - 1
	// Never is the horizon of a seat that nobody writes. It leaves room for sums in a 32-bit int.
	Never = math.MaxInt32 - 1<<20
)

// Links between members.
const (
	// Heartbeat is the longest gap between packets. Headers outweigh payload, so it sets the idle cost.
	Heartbeat = 2 * time.Second / 15
	// DirectFor is two heartbeats. A link that has been quiet for longer gets its neighbours' help.
	DirectFor = 280 * time.Millisecond
	// DeafAfter comes before SuspectAfter, so that both ends of a link that has failed one way suspect it.
	DeafAfter = 400 * time.Millisecond
	// SuspectAfter is how long a member may be out of touch by every route. It leaves time for a ballot
	// within the default window, so that the others never stall.
	SuspectAfter = 500 * time.Millisecond
	// JoinGrace is the time that a newcomer gets to hear of its seat.
	JoinGrace = time.Second
	// SuspectedBy is the longest that a dead member goes unsuspected, even one that had only just joined.
	SuspectedBy = JoinGrace + 2*SuspectAfter
	// HurryFor is how long packets go faster after acknowledgements stop. Most outages are shorter.
	HurryFor = 1500 * time.Millisecond
	// TimingEvery, QualityEvery and AdviceEvery space the extras of a packet, which cost more than its actions.
	TimingEvery  = 300 * time.Millisecond
	QualityEvery = time.Second
	AdviceEvery  = 250 * time.Millisecond
	// AskEvery spaces the asks to one neighbour for an overdue stream.
	AskEvery = Heartbeat / 2
	// AskAllAfter is the silence at which every neighbour is asked, early enough to prevent a suspicion.
	// Those asks repeat at AskAllEvery, and a quarter as often after AskSeldomAfter.
	AskAllAfter    = 250 * time.Millisecond
	AskAllEvery    = 100 * time.Millisecond
	AskSeldomAfter = 2 * time.Second
	// LongestTrip caps a measured round trip, so that one late packet cannot stretch every timeout.
	LongestTrip = 4 * time.Second
)

// The roster.
const (
	// ApplicationLife is how long a request for seats stands unless it is repeated.
	ApplicationLife = time.Second
	// TwinWait is how long an applicant with a member's secret waits for that member to fall silent. If
	// it does not, the secret was copied, as a browser does with a duplicated tab.
	TwinWait = 2 * time.Second
	// VacancyWait is how soon a seat must come free for an applicant to a full match to wait for it.
	VacancyWait = 10 * time.Second
	// LongestHeadStart caps how far ahead a newcomer's streams start.
	LongestHeadStart = 500 * time.Millisecond
	// BallotPatience, plus two round trips, is how long a proposer waits for every stayer's promise.
	BallotPatience = 500 * time.Millisecond
	// A ballot's step repeats every half round trip, within these bounds, since members are frozen meanwhile.
	ShortestRetry = 20 * time.Millisecond
	LongestRetry  = 120 * time.Millisecond
)

// Checksums and healing.
const (
	// EvidenceLife is how long states stay saved after their checksums, so that a desync can be explained.
	EvidenceLife = 2 * time.Second
)
