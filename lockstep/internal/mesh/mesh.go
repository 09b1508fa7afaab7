// Package mesh is one member's place among the others. It joins the roster, the exchange of streams and
// the clock, and so decides whom to suspect, how far to run, and which frames are confirmed and final.
package mesh

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/roster"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// A Writer fills a member's own streams.
type Writer interface {
	// Write adds the actions of a frame, and moves the horizon past it. So many more frames follow in this
	// tick, and room says whether the links can take more than inputs.
	Write(log *stream.Log, frame, following int, room bool)
	// Waiting returns how much it must still write before the member may leave.
	Waiting() int
}

// Config is what a mesh works with.
type Config struct {
	Post     *protocol.Post
	Log      *stream.Log
	Writer   Writer
	Playhead *clock.Playhead
	Time     *clock.Time
	Witness  *Witness

	FrameRate  int
	Window     int
	FixedDelay int // or -1 to choose one
	KeepSeat   int // frames
	// NoReturn says that a suspended player could never come back, so silence is borne for much longer.
	NoReturn bool
	// Verdicts asks the others to say at once what they confirm, so that frames are final sooner.
	Verdicts bool
	// Awaits reports whether a silent member is to be waited for. It is nil unless the match waits for everybody.
	Awaits func(protocol.PeerID) bool
	// HasGuests says that the streams are gateways', not players'.
	HasGuests bool
}

// A Mesh lasts for one incarnation of a member.
type Mesh struct {
	*roster.Node
	Exchange *exchange.Exchange
	// Confirmed and Final only grow. Every member has confirmed the frames before Final, so any cut keeps them.
	Confirmed, Final int

	cfg        Config
	others     []*stream.Stream // of every seat that is not this member's
	ownStream  *stream.Stream   // of a seat that it has been writing, whose horizon is the least
	delay      clock.Delay
	quorum     quorum
	suspicious bool // of somebody
	ballotAt   time.Duration
	held       bool
	leftAt     time.Duration // when it said goodbye, or -1
}

// Create makes a match with this peer as its only member.
func Create(cfg Config, first protocol.Roster, a *protocol.Application) *Mesh {
	m := &Mesh{cfg: cfg}
	m.Node = roster.Create(m.rosterConfig(), first, a)
	// The first frame seats this peer, and the next can be the game's first, so both are due at once.
	m.Confirmed = cfg.Log.First()
	m.begin(float64(m.Confirmed + 1))
	cfg.Playhead.Head = m.Confirmed
	return m
}

// Enter joins a match whose clock stands at the position. It returns nil if the admission does not fit.
func Enter(cfg Config, admission *protocol.Admission, a *protocol.Application, position float64) *Mesh {
	m := &Mesh{cfg: cfg}
	m.Node = roster.Enter(m.rosterConfig(), admission, a)
	if m.Node == nil {
		return nil
	}
	m.Confirmed = m.Confirm()
	m.begin(min(position, float64(m.Confirmed+cfg.Window)))
	return m
}

func (m *Mesh) rosterConfig() roster.Config {
	cfg := roster.Config{Post: m.cfg.Post, Links: m, Log: m.cfg.Log, FrameRate: m.cfg.FrameRate}
	// A gateway's stream is nobody's seat, so it is neither kept nor waited for.
	if !m.cfg.HasGuests {
		cfg.KeepSeat = m.cfg.KeepSeat
		cfg.WaitForAll = m.cfg.Awaits != nil
	}
	return cfg
}

func (m *Mesh) begin(position float64) {
	cfg := &m.cfg
	cfg.Playhead.Restart(cfg.FrameRate, position, *cfg.Time)
	m.Exchange = exchange.New(cfg.Log, &cfg.Playhead.Clock, &cfg.Post.Outbox, cfg.FrameRate)
	m.Exchange.Window = cfg.Window
	m.Exchange.WantsMarks = cfg.Verdicts || cfg.HasGuests
	if cfg.HasGuests {
		m.Exchange.Every = protocol.DownEvery
	}
	m.quorum = quorum{has: true, hadAt: cfg.Time.Up}
	m.leftAt = -1
	m.link()
}

func (m *Mesh) link() {
	self := m.Self()
	m.others = m.others[:0]
	for seat := range m.cfg.Log.Every().Without(self.Seats).All {
		m.others = append(m.others, &m.cfg.Log.Streams[seat])
	}
	m.ownStream = &m.cfg.Log.Streams[self.Seats.Without(self.Added).First()]
	m.Exchange.Adopt(m.cfg.Time.Now, &m.Roster, m.Self())
	m.chooseDelay()
}

// TakeChange reports whether a new epoch has begun since the last call, and brings the links up to date.
func (m *Mesh) TakeChange() bool {
	if !m.TakeAdopted() {
		return false
	}
	if m.IsMember() {
		m.link()
	}
	return true
}

// Suspects reports whether a member has been out of touch for too long.
func (m *Mesh) Suspects(peer protocol.PeerID) bool {
	link := m.Exchange.Link(peer)
	return link == nil || m.suspects(link)
}

func (m *Mesh) suspects(link *exchange.Link) bool {
	silence := link.Silence(m.cfg.Time.Now)
	if m.cfg.NoReturn && m.Started {
		return silence > protocol.Patience
	}
	// Word from another route takes a round trip to come, and a full queue delays packets in bursts.
	return silence > protocol.SuspectAfter+min(link.RTT, protocol.SuspectAfter/2)+link.Queue()
}

// Awaits reports whether a member that is out of touch keeps its place for now.
func (m *Mesh) Awaits(peer protocol.PeerID) bool {
	link := m.Exchange.Link(peer)
	return m.cfg.Awaits != nil && link != nil && link.Silence(m.cfg.Time.Now) < m.keepSeat() && m.cfg.Awaits(peer)
}

func (m *Mesh) keepSeat() time.Duration {
	return time.Duration(m.cfg.KeepSeat) * time.Second / time.Duration(m.cfg.FrameRate)
}

// RoundTrip returns the longest round trip to a member that is in touch.
func (m *Mesh) RoundTrip() (longest time.Duration) {
	for _, link := range m.Exchange.Links {
		if !m.suspects(link) {
			longest = max(longest, link.RTT)
		}
	}
	return longest
}

// Route returns the next hop toward a member, or 0 for anybody else.
func (m *Mesh) Route(to protocol.PeerID) protocol.PeerID {
	link := m.Exchange.Link(to)
	if link == nil {
		return 0
	}
	// A member that has said goodbye hears no more input packets, so it keeps the routes that it had.
	at := m.cfg.Time.Now
	if m.leftAt >= 0 {
		at -= m.cfg.Time.Up - m.leftAt
	}
	return cmp.Or(link.Via(at), to)
}

// CountSent adds a control datagram to a link's traffic.
func (m *Mesh) CountSent(to protocol.PeerID, size int) {
	if link := m.Exchange.Link(to); link != nil {
		link.BytesSent += size
		link.PacketsSent++
	}
}

// Leave schedules the commands that still wait, for the goodbye to carry.
func (m *Mesh) Leave() {
	cfg := &m.cfg
	m.leftAt = cfg.Time.Up
	for frame := m.ownStream.Horizon; cfg.Writer.Waiting() > 0 && frame < m.Confirmed+protocol.MaxLead/2; frame++ {
		cfg.Writer.Write(cfg.Log, frame, 0, true)
	}
}

// SayGoodbye sends this member's last word on the links.
func (m *Mesh) SayGoodbye(links []*exchange.Link) {
	for _, link := range links {
		m.cfg.Post.Send(link.Peer, m.Goodbye(link.Acked))
	}
}

// Hold stops, or resumes, confirming frames and opening ballots. It is for a member that has slept, and
// does not yet know whether the match went on without it.
func (m *Mesh) Hold(held bool) { m.held = held }

// IsIdle reports whether this member is confirming nothing, because it is held or has no majority.
func (m *Mesh) IsIdle() bool { return m.held || !m.quorum.has }

// IsOffline reports whether this peer has lost the other members and the server together.
func (m *Mesh) IsOffline() bool { return m.quorum.offline }

// IsUrgent reports whether a ballot is under way, or may have to be.
func (m *Mesh) IsUrgent() bool { return m.suspicious || m.Busy() }

// InTouch returns the number of members that are neither suspected nor gone, with this one.
func (m *Mesh) InTouch() int {
	count := 1
	for _, link := range m.Exchange.Links {
		if !m.suspects(link) && !m.Gone(link.Peer) {
			count++
		}
	}
	return count
}

// IsAlone reports whether every other member, if there is one, has said goodbye.
func (m *Mesh) IsAlone() bool {
	return !slices.ContainsFunc(m.Exchange.Links, func(link *exchange.Link) bool { return !m.Gone(link.Peer) })
}

// Window returns how far the playhead may pass the others' streams, if a rollback may take so many steps.
func (m *Mesh) Window(steps int) int {
	window := m.cfg.Window
	// A second window keeps everybody from stalling while a ballot runs.
	if m.quorum.has && (m.suspicious || m.Frozen()) {
		window *= 2
	}
	return max(0, min(window, steps))
}

// Play moves the playhead on by the frames that are due, but by no more than the machine can afford. So a
// slow machine slows the match, rather than fall ever further behind its own inputs.
func (m *Mesh) Play(affordable, window int) {
	p := m.cfg.Playhead
	p.Advance(m.cfg.Time.Now)
	m.Exchange.Window = min(window, m.cfg.Window)
	due := p.Due(p.Head)
	m.release(min(due, max(0, affordable)), window)
	if due > affordable {
		p.Stalls += p.Hold(p.Head)
	}
}

// Idle moves the playhead on while the game is not running. A member that is alone pauses instead.
func (m *Mesh) Idle() {
	p := m.cfg.Playhead
	p.Advance(m.cfg.Time.Now)
	if len(m.Exchange.Links) == 0 {
		p.Hold(p.Head - 1)
		return
	}
	m.release(p.Due(p.Head), m.Window(protocol.Never))
}

// release schedules this peer's actions for the due frames, and lets go those that may run.
func (m *Mesh) release(due, window int) {
	log, p := m.cfg.Log, m.cfg.Playhead
	othersHorizon := protocol.Never
	for _, other := range m.others {
		othersHorizon = min(othersHorizon, other.Horizon)
	}
	limit := othersHorizon + window
	if m.Frozen() || m.held {
		limit = m.Confirmed + window
	}
	delay := m.Delay()
	hasRoom := m.cfg.Writer.Waiting() > 0 && !m.Exchange.HasBacklog(m.cfg.Time.Now)
	// The frame that must wait is scheduled too: with no delay, the others need it before they can send theirs.
	last := min(p.Head+due-1, limit)
	// If the window has shrunk, Head may be past the limit. This peer's streams must still be written up to it.
	for frame := max(min(p.Head, limit), m.ownStream.Horizon-delay); frame <= last; frame++ {
		m.cfg.Writer.Write(log, frame+delay, last-frame, hasRoom)
	}
	p.Step(due, limit, m.cfg.Time.Up)
	m.Exchange.Delay = delay
	// Horizons and marks come together, in packets, so most ticks confirm nothing and make nothing final.
	if m.held || othersHorizon <= m.Confirmed {
		return
	}
	if confirmed := m.Confirm(); confirmed > m.Confirmed {
		m.Confirmed = confirmed
		m.Exchange.Confirmed = m.Confirmed
		m.findFinal()
	}
}

func (m *Mesh) findFinal() {
	final, links := m.Confirmed, m.Exchange.Links
	for _, link := range links {
		confirmed := link.Confirmed
		// With two members, this one's streams are all that the other can lack.
		if len(links) == 1 {
			confirmed = link.Acked
		}
		if confirmed < final && !m.Gone(link.Peer) {
			final = confirmed
		}
	}
	m.Final = max(m.Final, final)
}

// SetDelay takes a number of frames, or -1 to choose one.
func (m *Mesh) SetDelay(frames int) {
	m.cfg.FixedDelay = frames
	m.delay = clock.Delay{}
	m.chooseDelay()
}

// Delay returns how many frames ahead inputs are scheduled now.
func (m *Mesh) Delay() int {
	switch {
	case m.cfg.FixedDelay >= 0:
		return m.cfg.FixedDelay
	case len(m.Exchange.Links) == 0:
		return 0
	}
	return m.delay.Frames
}

func (m *Mesh) chooseDelay() {
	if m.cfg.FixedDelay >= 0 {
		return
	}
	t, x := m.cfg.Time, m.Exchange
	trip, measured := x.Trip(t.Now)
	switch {
	case !measured:
	case x.Window == 0:
		m.delay.ForClassic(t.Up, trip)
	default:
		m.delay.ForRollback(t.Up, trip, m.cfg.FrameRate)
		// A slow machine's window may not cover the rest of the trip.
		if x.Window < m.cfg.Window {
			m.delay.Frames = max(m.delay.Frames, min(protocol.MaxDelay, int(math.Ceil(trip.Frames))+1-x.Window))
		}
	}
}

// TickBallots opens, repeats and gives up ballots, if there is any call for one.
func (m *Mesh) TickBallots() {
	now := m.cfg.Time.Up
	if m.held || now-m.ballotAt < protocol.BallotEvery || !m.IsUrgent() && len(m.Roster.Kept) == 0 {
		return
	}
	m.ballotAt = now
	m.Tick(now)
}

// Review does the slower work: whom to suspect, whose clock to follow, and the delay. It reports whether
// this member should now continue alone.
func (m *Mesh) Review() bool {
	cfg := &m.cfg
	leader, seniors, isSenior, hearsAnybody := clock.NoLeader, 0, true, false
	m.suspicious = false
	for i, link := range m.Exchange.Links {
		// Links is Members without this peer, so the two match only for those who joined before it.
		isSenior = isSenior && m.Roster.Members[i].Peer == link.Peer
		if m.suspects(link) {
			m.suspicious = true
			continue
		}
		hearsAnybody = true
		if !isSenior {
			continue
		}
		seniors++
		if leader == clock.NoLeader && link.Via(cfg.Time.Now) == 0 {
			leader = link.ID
		}
	}
	cfg.Playhead.Follow(leader)
	m.chooseDelay()
	m.findFinal()
	m.quorum.note(!m.suspicious || m.HasQuorum(), hearsAnybody, cfg.Witness, cfg.Time.Up)
	if m.quorum.has {
		return false
	}
	// The members of a side go one after another, so that the first can gather the rest.
	patience := time.Duration(seniors) * protocol.Stagger
	// With NoReturn, suspecting a member has already taken that long.
	if !cfg.NoReturn || !m.Started {
		patience += protocol.Patience
	}
	// Those that are awaited fell silent before the majority was lost, so their time is up first.
	if slices.ContainsFunc(m.Exchange.Links, func(l *exchange.Link) bool { return m.suspects(l) && m.Awaits(l.Peer) && !m.Gone(l.Peer) }) {
		patience += m.keepSeat()
	}
	return !m.held && (m.HasKickedTheSilent() || m.quorum.isOverdue(patience, m.keepSeat(), cfg.Time.Up))
}

// ContinueAlone makes this peer the only member of a new match.
func (m *Mesh) ContinueAlone(match uint64) {
	m.Node.ContinueAlone(match)
	m.quorum = quorum{has: true, hadAt: m.cfg.Time.Up}
}
