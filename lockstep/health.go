package lockstep

import (
	"fmt"
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/desync"
	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// health keeps a member's game right and up to date. If it is wrong or far behind, it takes another's snapshot.
type health struct {
	judge     *desync.Judge
	catchUp   *clock.CatchUp // nil unless the game is behind through no fault of the machine's speed
	hasJumped bool           // a snapshot has replaced the state since the game last caught up
	turn      int            // of the member to ask for a snapshot
}

// note takes how many frames the game is behind after an Update.
func (h *health) note(p *peer, behind int) {
	if behind <= 0 {
		h.catchUp = nil
		h.hasJumped = false
		return
	}
	// A match with guests does not slow down for anybody's game.
	if h.catchUp == nil && p.guest != nil {
		h.catchUp = new(clock.CatchUp)
	}
	if h.catchUp != nil {
		h.catchUp.Note(behind, p.cfg.FrameRate, p.time.Up)
	}
}

// compare holds this member's checksums against the others', and announces an end that all agree on.
func (h *health) compare(p *peer, m *member) error {
	r, now := &p.replica, p.time.Up
	latest := r.Checksums.Latest()
	m.Exchange.Sum = exchange.Sum{Frame: latest.Frame, Value: uint16(latest.Value)}
	m.Exchange.Insist = h.judge.Insists(now)
	if h.judge.IsDue(latest.Frame) && p.healer.Dispute == nil {
		if own, winners := h.judge.Compare(&r.Checksums, &m.Roster, m.RoundTrip(), now); own != nil {
			winner := protocol.Find(m.Roster.Members, func(other protocol.Member) bool { return winners.Has(other.ID) })
			return p.dispute(desync.Dispute{Checksum: *own, Peer: winner.Peer, Seat: p.seatOf(winner), Winners: winners})
		}
	}
	p.announceEnd(func(after int) bool { return h.judge.HasAgreed(after) || m.IsAlone() })
	return nil
}

// afterJump follows a snapshot that has replaced this member's state.
func (h *health) afterJump(m *member, wasWrong bool) {
	reason := protocol.TryAnother
	if wasWrong {
		reason = protocol.WasWrong
	}
	m.uploads.DismissAll(reason)
	h.judge.Clear()
	h.hasJumped = true
	h.catchUp = new(clock.CatchUp)
}

// isFarBehind reports whether this member should take a snapshot to catch up. A machine that is not gaining
// on the match tries one only once if the match can slow for it, since it falls behind again while that comes.
func (h *health) isFarBehind(p *peer) bool {
	behind := p.replica.Confirmed - p.replica.Head()
	isStuck := h.catchUp != nil && h.catchUp.IsLosing() && (!h.hasJumped || p.guest != nil) && behind > p.cfg.frames(protocol.LongestLag)
	return isStuck && !p.replica.ByInputs() || p.replica.IsSnapshotQuicker(p.budget)
}

// heal repeats the report of a desync, and asks for a snapshot if this member's state is wrong or far behind.
func (h *health) heal(p *peer, m *member) {
	r, dispute := &p.replica, p.healer.Dispute
	if report := p.healer.DueReport(p.time.Up); report != nil {
		for _, link := range m.Exchange.Links {
			p.post.Send(link.Peer, report)
		}
	}
	isFarBehind := h.isFarBehind(p)
	isNeeded := dispute != nil || isFarBehind || !r.IsCurrent()
	if !isNeeded || p.isHidden || r.IsPending() || p.download.Feeder() != 0 {
		return
	}
	sources := slices.DeleteFunc(slices.Clone(m.Exchange.Links), func(link *exchange.Link) bool {
		if dispute != nil {
			return !dispute.Winners.Has(link.ID)
		}
		return !h.judge.IsRunning(link.ID, r.Confirmed-protocol.MaxLead/4)
	})
	switch {
	case len(sources) > 0:
		h.turn++
		source := sources[h.turn%len(sources)]
		wish := protocol.Subscription{Match: m.Roster.Match, StateOnly: true, RTT: protocol.ToMilliseconds(source.RTT), Frame: p.healer.Frame()}
		p.download.Open(source.Peer, wish, p.time.Up)
	case dispute != nil:
		p.explain(-1) // Those that disagreed have gone.
	case !r.IsCurrent() && (len(m.Exchange.Links) == 0 || p.noReturn):
		p.fail(fmt.Errorf("%w: the game was not updated while %d MB of the match went by, and no other player can send its state", ErrTooLarge, protocol.MaxLog>>20))
	}
}
