// Package desync compares checksums, and decides who heals.
package desync

import (
	"fmt"
	"slices"
	"time"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// Evidence is what a peer had at a frame on which it differs from others.
type Evidence struct {
	State  []byte // encoded; nil if it was no longer kept
	Result string // of the round, as text
}

// A Dispute is a frame on which this peer is the odd one out.
type Dispute struct {
	Checksum
	Peer     protocol.PeerID  // one that disagrees, or 0
	Seat     int              // its seat, or -1
	Winners  protocol.Members // who can put it right; none for a peer that is not a member
	Evidence Evidence
}

// Desync returns the event for the dispute, before the states have been compared.
func (d *Dispute) Desync() game.Desync {
	return game.Desync{Frame: int(d.Number), Seat: d.Seat, Local: true}
}

// A Healer follows a peer's desyncs from finding one to telling the others. Its times are uptimes.
type Healer struct {
	Dispute *Dispute // nil unless this peer is waiting to be healed
	Count   int      // of desyncs, this peer's and others'

	healedAt []time.Duration
	report   protocol.DesyncReport
	reports  int // still to send
	reportAt time.Duration
	heard    [protocol.MaxMembers]heardReport
}

type heardReport struct {
	peer  protocol.PeerID
	frame int
}

// Open starts a dispute.
func (h *Healer) Open(d Dispute) {
	h.Dispute = &d
	h.Count++
}

// Frame returns the disputed frame, or nil.
func (h *Healer) Frame() *int {
	if h.Dispute == nil {
		return nil
	}
	return &h.Dispute.Frame
}

// Close ends the dispute with what was found. It fails if this peer has been healed too often.
func (h *Healer) Close(found game.Desync, now time.Duration) error {
	const reportTimes = 5
	h.report = protocol.DesyncReport{
		Frame: h.Dispute.Frame, Number: h.Dispute.Number,
		Field: protocol.Shorten(found.Field), Senders: protocol.Shorten(found.Here), Receivers: protocol.Shorten(found.There),
	}
	h.reports = reportTimes
	h.reportAt = now
	h.Dispute = nil
	h.healedAt = slices.DeleteFunc(h.healedAt, func(at time.Duration) bool { return now-at > protocol.HealingsSpan })
	h.healedAt = append(h.healedAt, now)
	if len(h.healedAt) <= protocol.MaxHealings {
		return nil
	}
	return fmt.Errorf("%w for the %dth time in %v, so Step is not deterministic; run stepvet and locksteptest on it: %w",
		protocol.ErrDesync, len(h.healedAt), protocol.HealingsSpan, found)
}

// DueReport returns the report that should now be sent to the other members, or nil.
func (h *Healer) DueReport(now time.Duration) *protocol.DesyncReport {
	if h.reports == 0 || now < h.reportAt {
		return nil
	}
	h.reports--
	h.reportAt = now + protocol.ReportEvery
	return &h.report
}

// Hear returns the event for another member's report, unless it has been heard before.
func (h *Healer) Hear(from *protocol.Member, r *protocol.DesyncReport) (game.Desync, bool) {
	last := &h.heard[from.ID]
	if last.peer == from.Peer && r.Frame <= last.frame {
		return game.Desync{}, false
	}
	*last = heardReport{from.Peer, r.Frame}
	h.Count++
	return game.Desync{Frame: int(r.Number), Seat: from.Seat(), Field: r.Field, Here: r.Receivers, There: r.Senders}, true
}
