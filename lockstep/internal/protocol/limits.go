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
	// MaxLocal is the most players at one peer. All their inputs on one frame must fit a packet.
	MaxLocal = 16
	// MaxSpectators is for the whole match. Each costs one member a copy of the log, so a dedicated host,
	// which is not on a home uplink, takes more.
	MaxSpectators          = 32
	MaxDedicatedSpectators = 256
	// MaxNeighbours bounds what peers that merely say hello can make this one remember. It is above the largest room.
	MaxNeighbours = 512
	// MaxFragmenters bounds the peers whose long messages are being put together.
	MaxFragmenters = 128
	// MaxFeeds lets one member feed every spectator and every player at once, with some on their way in.
	MaxFeeds = MaxDedicatedSpectators + MaxSeats + MaxMembers
	// MaxShelved bounds the snapshots that a member keeps for readers, besides those being sent.
	MaxShelved = 2
	// MaxApplicants bounds the requests for seats that a member remembers.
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
	// MaxWaitingCommands and MaxWaitingBytes bound the commands that wait to be scheduled. The bytes take
	// 4 s to send on a good link at 60 frames a second.
	MaxWaitingCommands = 1024
	MaxWaitingBytes    = 64 << 10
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
	// CongestedAbove is the rise in a round trip that no jitter explains. Above it, and for CongestedFor
	// after, a link sends only heartbeats, since every extra packet would lengthen the queue.
	CongestedAbove = 150 * time.Millisecond
	CongestedFor   = 3 * time.Second
	// LongerPathAfter is how long such a rise must stay level to count as a change of path instead.
	LongerPathAfter = 1500 * time.Millisecond
	// FloorLife is how long a path's lowest round trip is believed, or up to twice that.
	FloorLife = 20 * time.Second
)

// The roster.
const (
	// ApplicationLife is how long a request for seats stands unless it is repeated.
	ApplicationLife = 3 * time.Second
	// ApplyEvery spaces those repeats while a snapshot needs the link. They otherwise go at AskFeederEvery.
	ApplyEvery = time.Second
	// WithdrawalLife outlasts any ballot that could still seat the peer that withdrew.
	WithdrawalLife = 10 * time.Second
	// SeatPatience is how long an applicant waits for a seat, or for the next part of a snapshot. A side
	// may have to continue alone first.
	SeatPatience = 4 * Patience
	// BallotEvery is the least time between two looks at a ballot.
	BallotEvery = 10 * time.Millisecond
	// GoodbyeEvery spaces the goodbyes of a peer that leaves, and LongestGoodbye keeps Close within 2 s.
	GoodbyeEvery   = 60 * time.Millisecond
	LongestGoodbye = 1800 * time.Millisecond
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

// Guests.
const (
	// GuestRate is the bytes of actions a second that a guest may send, after the first GuestBurst. Each goes
	// on to every other guest, so this keeps one from filling a gateway's uplink.
	GuestRate  = 2 << 10
	GuestBurst = 4 << 10
	// MaxUnconfirmed is how many actions of one guest may wait for their frames.
	MaxUnconfirmed = 256
	// GuestActionsAFrame keeps one guest's backlog from filling a frame.
	GuestActionsAFrame = 8
	// GuestsAMember is what a home uplink can feed. FewestMembers keeps a majority when any one is lost.
	GuestsAMember = 12
	FewestMembers = 3
	// DownEvery spaces the datagrams to a guest, and those between its match's members. Headers outweigh
	// payload, so sending every frame would double the cost for half a frame's gain.
	DownEvery = time.Second / 30
	// RepeatEvery spaces the repeats of a guest's actions, after the first.
	RepeatEvery = 50 * time.Millisecond
	// OvertakenWithin is the longest that a gateway's datagram is taken to lag behind a later one.
	OvertakenWithin = time.Second
	// GatewayPatience, plus a round trip, is how long a guest bears silence before it takes another gateway.
	GatewayPatience = 500 * time.Millisecond
	// GuestPatience is how long a gateway bears silence before it suspends a guest. It outlasts a change of gateway.
	GuestPatience = 1200 * time.Millisecond
	// LobbyKeepsSeat is how long a guest's seat is kept before the first round.
	LobbyKeepsSeat = 3 * time.Second
	// StalePresses is the time without a seat after which the inputs that still wait are not worth playing.
	StalePresses = 3 * time.Second
	// PromotionLife is how long a guest has to become a member, before another is asked.
	PromotionLife = 3 * time.Second
	// UnfitAfter is how long a member may be hidden or congested before it gives up its guests, and UnfitFor
	// how long it then takes none.
	UnfitAfter = 5 * time.Second
	UnfitFor   = 2 * time.Minute
	// AttendanceEvery spaces the members' word of who is playing, in a match that waits for everybody.
	AttendanceEvery = 160 * time.Millisecond
	// LongestSpectatorDelay keeps the log that a dedicated host holds back well within MaxLog.
	LongestSpectatorDelay = 15 * time.Minute
	// DormantRest is the time between an empty dedicated host's deadlines. It is within LongestTick.
	DormantRest = 250 * time.Millisecond
)

// Checksums and healing.
const (
	// EvidenceLife is how long states stay saved after their checksums, so that a desync can be explained.
	EvidenceLife = 2 * time.Second
	// TallyWait, plus a round trip, is how long a member waits for every other's checksum of a frame.
	TallyWait = 400 * time.Millisecond
	// InsistFor is how long a member that has seen a difference repeats its own checksum.
	InsistFor = time.Second
	// AgreementWait is how long the end of a round waits for a checksum, which a hidden tab never sends.
	AgreementWait = 1500 * time.Millisecond
	// ReportEvery spaces the few copies of a desync's report.
	ReportEvery = 150 * time.Millisecond
	// More than MaxHealings within HealingsSpan is no accident, and ends the peer's match.
	MaxHealings  = 3
	HealingsSpan = time.Minute
	// LongestCatchUp is the number of Updates past which a snapshot is quicker than running the log.
	LongestCatchUp = 120
	// LongestLag is the backlog past which it is quicker for a machine that is not gaining on the match.
	LongestLag = 5 * time.Second
)

// A peer's own time.
const (
	// LongestTick is the longest gap between calls that counts as running. The rest is sleep.
	LongestTick = 300 * time.Millisecond
	// LongestRest keeps heartbeats going between deadlines, however low the frame rate.
	LongestRest = 100 * time.Millisecond
	// ReviewEvery spaces a member's slower work, which would otherwise outweigh a tick.
	ReviewEvery = 80 * time.Millisecond
	// NoticeableStall is how long a round is held up before its phase says so.
	NoticeableStall = 200 * time.Millisecond
	// FollowerCushion is how much of the log a follower holds back. It covers a lost piece.
	FollowerCushion = 400 * time.Millisecond
	// CatchUpCheck is the time over which a peer that is behind must be seen to gain.
	CatchUpCheck = time.Second
	// SlowestCatchUp is the longest that such a peer may need at that gain. No player would wait for more.
	SlowestCatchUp = 30 * time.Second
)

// Discovery.
const (
	// A search greets at GreetEagerly for EagerFor, while a player is waiting to see it succeed.
	GreetEagerly = 80 * time.Millisecond
	EagerFor     = 2 * time.Second
	GreetCalmly  = 250 * time.Millisecond
	// A member greets other members at GreetWhileIdle, to learn soon that it has been suspended, and peers
	// outside its match at GreetOutsiders.
	GreetWhileIdle = 200 * time.Millisecond
	GreetOutsiders = time.Second
	// AnswerLife outlasts a few lost hellos. An answer that took twice as long to come is ignored.
	AnswerLife = 1500 * time.Millisecond
	// GatherFor is how long a search waits for more answers, after the first with a match.
	GatherFor = 60 * time.Millisecond
	// AnswerWait is how long a neighbour may take to answer at all. It covers setting up a link.
	AnswerWait = 10 * time.Second
	// LonelyWait is how long a player alone in a room waits for the transport to name others.
	LonelyWait = time.Second
	// DesertedWait is how long a room must have had no match for a peer to give up on its own.
	DesertedWait = 3 * time.Second
	// NeighbourLife is how long a silent peer that the transport never named is remembered.
	NeighbourLife = 10 * time.Second
	// A search greets every neighbour in a room of up to SmallRoom. In a larger one it greets the LowestGreeted
	// that answer, among whom is any that would make the match.
	SmallRoom     = 24
	LowestGreeted = 8
	// A peer that is not a member gets one reply in each RequestCost, after the first RequestBurst.
	RequestCost  = 50 * time.Millisecond
	RequestBurst = 60
)

// Splits.
const (
	// Patience is how long a side with no majority waits before it continues alone. It outlasts a change
	// of network.
	Patience = 15 * time.Second
	// Stagger is the time between the members of such a side, in which the first can invite the next.
	Stagger = 2 * time.Second
	// LongSleep is a sleep after which the others may have continued alone.
	LongSleep = 10 * time.Second
	// SameMoment is how long before its peers the server may be lost, and still count as a witness.
	SameMoment = 2 * time.Second
	// DecisiveLead is more than two sides can differ if both played on as soon as they could.
	DecisiveLead = 10 * time.Second
	// InvitationLife is as long as the answer that carries an invitation can take, and be acted on.
	InvitationLife = 2*AnswerLife + time.Second
	// LongestStandoff is how long a side that has not moved to a better one waits, before it invites that one
	// instead. It outlasts an invitation, so that those who can move have done so.
	LongestStandoff = InvitationLife + time.Second
	// DoubtLife is how long a member that may have missed a better match takes the word of peers that cannot
	// prove one. It is the default time for which seats are kept.
	DoubtLife = 2 * time.Minute
)

// Feeds.
const (
	// QueueTarget is the queue that uploads aim to keep, and a piece holds PieceTime of the
	// rate of delivery. An input may wait for both. Smaller pieces would be mostly headers on a thin link.
	QueueTarget = 9 * time.Millisecond
	PieceTime   = 43 * time.Millisecond
	// QueueSlack is added to that target on a fast link.
	QueueSlack = 11 * time.Millisecond
	// DrainEvery gives each FloorLife several round trips on an empty link, for about 1% of its speed.
	DrainEvery = 8 * time.Second
	// FramesEvery spaces the batches of the log, and KeepAlive is the longest silence at either end.
	FramesEvery = 100 * time.Millisecond
	KeepAlive   = 400 * time.Millisecond
	// FramesBesideSnapshot spaces them while a snapshot is under way, when the reader cannot run them yet.
	// Each drain sends a batch, so there is usually no other.
	FramesBesideSnapshot = DrainEvery + time.Second
	// ReceiptEvery is the least time between receipts, unless several pieces have come. A reader may
	// then hold one back until its next tick, for which a feeder allows ReceiptDelay.
	ReceiptEvery = 2 * time.Millisecond
	ReceiptDelay = 20 * time.Millisecond
	// FirstDeviation is a guess at a path's jitter, until it has been measured.
	FirstDeviation = 25 * time.Millisecond
	// LongestResend keeps a feeder's backing off within its reader's patience.
	LongestResend = time.Second
	// AskFeederEvery spaces a reader's subscriptions, and its requests for a seat once it is ready.
	AskFeederEvery = 80 * time.Millisecond
	// FeederPatience, plus a round trip, is how long a reader waits before it tries another feeder. It
	// waits twice as long for a snapshot. ReaderPatience is longer, so that the reader is the one to decide.
	FeederPatience = 1500 * time.Millisecond
	ReaderPatience = 4 * time.Second
	// SilentReader is how long one reader's pieces may fill the shared window. It is within FollowerCushion.
	SilentReader = 300 * time.Millisecond
	// ReopenAfter is the least time between two feeds to one peer, since each begins with a burst.
	ReopenAfter = 400 * time.Millisecond
	// SnapshotShared is the age up to which a large snapshot serves new readers too.
	SnapshotShared = 5 * time.Second
	// SnapshotLife is how long a large snapshot is kept unused, for a reader to resume it after an outage.
	SnapshotLife = 40 * time.Second
	// ShedAfter is the time that a new member gets to catch up, before spectators are sent its way.
	ShedAfter = time.Second
	// MaxBadFeeds is how many feeds in a row may bring something useless before a peer gives up.
	MaxBadFeeds = 3
	// MaxResumes is how many feeds in a row may fail to begin before a peer asks for a snapshot instead.
	MaxResumes = 3
)
