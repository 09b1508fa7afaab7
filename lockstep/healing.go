package lockstep

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/desync"
	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

const (
	maxTallies    = 8
	tallyWait     = 400 * time.Millisecond // for every member's checksum
	insistFor     = time.Second
	reportTimes   = 5
	reportEvery   = 150 * time.Millisecond
	agreementWait = 1500 * time.Millisecond // for a checksum of a round's end
	maxHealings   = 3
	maxDoubts     = 2
	healingsSpan  = time.Minute
	maxReportLen  = 256
	// A timeline that would need this many Updates to catch up asks for a snapshot meanwhile.
	longestCatchUp = 120
)

// A tally is the other members' checksums of one frame, by first seat.
type tally struct {
	frame  int
	since  time.Duration
	voted  protocol.Members
	values [MaxSeats]uint16
}

// A dispute is a frame on which this peer is the odd one out.
type dispute struct {
	frame, number int
	seat          int              // of one that disagrees
	others        protocol.Members // the first seats of those that can put it right
	evidence      desync.Evidence  // this peer's state, if it was still kept
}

func (d *dispute) desync() Desync { return Desync{Frame: d.number, Seat: d.seat, Local: true} }

// A desyncReport tells the others what the odd one found.
type desyncReport struct {
	Frame, Number        int    `wire:"range=0..1073741823"`
	Field, Senders, Ours string `wire:"maxlen=256"`
}

type healing struct {
	tallies    []tally
	judged     int           // the last frame whose tally was closed
	doubts     int           // tallies in a row that went against this peer, but lacked votes that might have saved it
	newest     [MaxSeats]int // the last frame of each member's checksums
	insistTill time.Duration
	dispute    *dispute
	healedAt   []time.Duration
	count      int
	turn       int

	report   desyncReport
	reports  int // still to send
	reportAt time.Duration
}

func (h *healing) note(seat protocol.MemberID, sum exchange.Sum, now time.Duration) {
	h.newest[seat] = max(h.newest[seat], sum.Frame)
	i := slices.IndexFunc(h.tallies, func(t tally) bool { return t.frame == sum.Frame })
	if i < 0 && sum.Frame <= h.judged {
		return
	}
	if i < 0 {
		if len(h.tallies) == maxTallies {
			h.tallies = slices.Delete(h.tallies, 0, 1)
		}
		i, h.tallies = len(h.tallies), append(h.tallies, tally{frame: sum.Frame, since: now})
	}
	h.tallies[i].voted |= 1 << seat
	h.tallies[i].values[seat] = sum.Value
}

func (h *healing) forget(seats protocol.Members) {
	for i := range h.tallies {
		h.tallies[i].voted &^= seats
	}
}

func (h *healing) disputedFrame() *int {
	if h.dispute == nil {
		return nil
	}
	return &h.dispute.frame
}

// compareSums holds this peer's checksums against its feeder's, or the other members'.
func (e *Engine[S, I]) compareSums() error {
	h, sums := &e.healing, &e.sim.Checksums
	if e.node == nil {
		if own := sums.Verify(); own != nil && h.dispute == nil {
			e.intake.suspect = true
			e.stopIntake()
			return e.openDispute(own, 0)
		}
		return nil
	}
	e.exchange.Sum, e.exchange.Insist = exchange.Sum{Frame: sums.Latest().Frame, Value: uint16(sums.Latest().Value)}, e.uptime < h.insistTill
	for i := 0; i < len(h.tallies); i++ {
		t := &h.tallies[i]
		if t.frame > sums.Latest().Frame {
			continue
		}
		if own := sums.At(t.frame); own != nil && h.dispute == nil {
			winners, decided := e.judge(t, uint16(own.Shared))
			if !decided {
				continue
			}
			if h.judged = max(h.judged, t.frame); winners != 0 {
				h.tallies = h.tallies[:0]
				return e.openDispute(own, winners)
			}
		}
		h.tallies = slices.Delete(h.tallies, i, i+1)
		i--
	}
	return nil
}

// judge returns the first seats of the largest group, unless this peer is in it. In a tie, the group
// with the longest-seated member wins.
func (e *Engine[S, I]) judge(t *tally, own uint16) (winners protocol.Members, decided bool) {
	self := e.node.Self().ID
	t.values[self] = own
	group := func(value uint16) (seats protocol.Members) {
		for seat := range (t.voted.With(self)).All {
			if t.values[seat] == value {
				seats |= 1 << seat
			}
		}
		return seats
	}
	members, agreeing := e.node.Roster.Members, group(own)
	isLate := e.uptime-t.since > tallyWait+voter[S, I]{e}.RoundTrip()
	isComplete := t.voted.Len() >= len(members)-1
	if t.voted&^agreeing != 0 {
		e.healing.insistTill = e.uptime + insistFor // the others need this peer's vote
	}
	if !isComplete && !isLate {
		return 0, false
	}
	for _, m := range members {
		if seat := m.ID; (t.voted.With(self)).Has(seat) && group(t.values[seat]).Len() > winners.Len() {
			winners = group(t.values[seat])
		}
	}
	// A lost packet must not make an innocent peer take a wrong state, yet an absent one must not block healing.
	missing := len(members) - 1 - t.voted.Len()
	switch h := &e.healing; {
	case winners == agreeing:
		h.doubts = 0
	case missing > 0 && agreeing.Len()+missing >= winners.Len() && h.doubts < maxDoubts:
		h.doubts++
	default:
		h.doubts = 0
		return winners, true
	}
	return 0, true
}

// othersAgree reports whether the state at the frame has passed a comparison, or none is to be had.
func (e *Engine[S, I]) othersAgree(frame int) bool {
	h := &e.healing
	if h.dispute != nil || e.node == nil {
		return h.dispute == nil
	}
	return h.judged >= frame && h.doubts == 0 || e.uptime-e.endedAt > agreementWait ||
		!slices.ContainsFunc(e.exchange.Links, func(link *exchange.Link) bool { return !e.node.Gone(link.Peer) })
}

func (e *Engine[S, I]) openDispute(own *desync.Checksum, winners protocol.Members) (err error) {
	h, s := &e.healing, e.sim
	h.count++
	h.dispute = &dispute{frame: own.Frame, number: int(own.Number), seat: -1, others: winners}
	if winners != 0 {
		h.dispute.seat = protocol.Find(e.node.Roster.Members, func(m protocol.Member) bool { return winners.Has(m.ID) }).Seats.First()
	}
	if e.cfg.Unsaved {
		found := h.dispute.desync()
		e.explain(-1, 0)
		return fmt.Errorf("an Unsaved state cannot be healed: %w", found)
	}
	h.dispute.evidence, err = s.Evidence(own.Frame)
	return err
}

// explain closes the dispute, now that the live state is a peer's snapshot of the frame.
func (e *Engine[S, I]) explain(frame int, from PeerID) {
	h, s := &e.healing, e.sim
	d := h.dispute
	found := d.desync()
	if e.node != nil && e.exchange.Link(from) != nil {
		found.Seat = e.exchange.Link(from).Seats.First()
	}
	if frame == d.frame {
		difference := s.Compare(d.evidence)
		found.Field, found.Here, found.There = difference.Path, difference.A, difference.B
	}
	e.tellDesync(found)
	h.dispute, h.tallies = nil, h.tallies[:0]
	h.report = desyncReport{d.frame, d.number, shorten(found.Field), shorten(found.Here), shorten(found.There)}
	h.reports, h.reportAt = reportTimes, e.uptime
	e.attendHealing()

	h.healedAt = append(slices.DeleteFunc(h.healedAt, func(at time.Duration) bool { return e.uptime-at > healingsSpan }), e.uptime)
	if len(h.healedAt) > maxHealings {
		e.fail(fmt.Errorf("%w for the %dth time in %v, so Step is not deterministic; run stepvet and locksteptest on it: %w",
			ErrDesync, len(h.healedAt), healingsSpan, found))
	}
}

func shorten(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxReportLen)], "")
}

func (e *Engine[S, I]) tellDesync(d Desync) {
	e.sim.Report(Event{Frame: d.Frame, Value: d})
	e.cfg.Logger.Warn("desync", "difference", d.Error(), "local", d.Local)
}

func (e *Engine[S, I]) onDesyncReport(from PeerID, r *desyncReport) protocol.Drop {
	if e.route(from) == 0 {
		return protocol.Stranger
	}
	n := e.door.meet(from, e.uptime)
	switch {
	case n == nil || e.sim.IsCrowded():
		return protocol.Overflow
	case r.Frame <= n.reported:
		return protocol.Stale
	}
	n.reported = r.Frame
	e.healing.count++
	e.tellDesync(Desync{Frame: r.Number, Seat: e.exchange.Link(from).Seats.First(), Field: r.Field, Here: r.Ours, There: r.Senders})
	return protocol.Kept
}

func (e *Engine[S, I]) isFarBehind() bool {
	return e.intake.void || e.confirmed-e.sim.Head() > max(protocol.MaxLead/2, longestCatchUp*e.budget)
}

// attendHealing repeats the report, and gets a member the snapshot that it needs.
func (e *Engine[S, I]) attendHealing() {
	h, in := &e.healing, &e.intake
	if e.node == nil {
		return
	}
	if h.reports > 0 && e.uptime >= h.reportAt {
		h.reports, h.reportAt = h.reports-1, e.uptime+reportEvery
		for _, link := range e.exchange.Links {
			e.sendControl(link.Peer, &h.report)
		}
	}
	if in.feeder != 0 || in.arrived != nil || e.cfg.Unsaved && !in.void || h.dispute == nil && !e.isFarBehind() || e.member.idle {
		return
	}
	var sources []*exchange.Link
	for _, link := range e.exchange.Links {
		seat := link.ID
		if h.dispute != nil && h.dispute.others.Has(seat) || h.dispute == nil && h.newest[seat] > e.confirmed-protocol.MaxLead/4 {
			sources = append(sources, link)
		}
	}
	switch {
	case len(sources) > 0:
		h.turn++
		source := sources[h.turn%len(sources)]
		in.needs = e.sim.Log.First()
		e.subscribe(source.Peer, source.RTT, subscription{Match: e.node.Roster.Match, StateOnly: true, Frame: h.disputedFrame()})
	case h.dispute != nil:
		e.explain(-1, 0) // those that disagreed have gone
	case in.void && (len(e.exchange.Links) == 0 || e.cfg.Unsaved):
		e.fail(fmt.Errorf("%w: the game was not updated while %d MB of the match went by, and no other player can send its state", ErrTooLarge, maxLogBytes>>20))
	}
}
