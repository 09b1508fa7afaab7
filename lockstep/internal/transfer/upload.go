package transfer

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/seating"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A Source is what a member has to send, as it stands now.
type Source struct {
	Log              *stream.Log
	Confirmed, Final int
	Sum              stream.Sum // the newest checksum
	Roster           *protocol.Roster
	// Crowded says that this member's inputs are standing in a queue, whatever the readers report.
	Crowded bool
	// Traffic is the Cost so far of its links to other members.
	Traffic int
	Shape   protocol.Shape
	Table   *seating.Table // at the confirmed frame, if the match has guests
	Awaited protocol.Seats
	// Delay, if it is set, holds back what spectators are sent.
	Delay *Delay
}

// For returns the source as a reader may see it.
func (s *Source) For(wish *protocol.Subscription) *Source {
	if wish.Spectator && s.Delay != nil {
		return s.Delay.view(s)
	}
	return s
}

func (s *Source) seating() *Seating {
	seating := &Seating{Host: s.Roster.Host(), Awaited: s.Awaited}
	if s.Shape.HasGuests() {
		seating.Members = s.Roster.Peers()
	} else {
		seating.Owners = s.Roster.Owners()
		seating.Banned = s.Roster.Banned
		seating.Policy = s.Roster.Policy
	}
	return seating
}

// An upload is one feed, as its feeder sees it.
type upload struct {
	protocol.FeedID
	peer              protocol.PeerID
	wish              protocol.Subscription
	openedAt, heardAt time.Duration
	state             uploadState

	snapshot *snapshot // until all of it has arrived
	part     int       // the next to queue
	next     int       // the first frame not yet queued, or Never if the log is not wanted
	queuedAt time.Duration
	sent     struct {
		sum, final, epoch int
		awaited           protocol.Seats
		table             bool
	}
	// A guest that is live gets the newest frames in its gateway's own datagrams. The lane only fills its gaps.
	isGuest, isLive bool

	lanes [protocol.Lanes]outLane
	path
}

type uploadState uint8

const (
	awaitsSnapshot uploadState = iota
	sending
	closed // it is remembered for a while, so that its peer cannot open feeds without limit
)

// A path is what is known of the way to one reader.
type path struct {
	window         window
	floor          clock.Floor
	rtt, deviation time.Duration
	newestArrival  time.Duration // when the newest piece that has arrived was sent
	activeAt       time.Duration // when a piece last arrived, or the first of a new flight left
	timeouts       int           // in a row
}

// resendAfter returns how long a piece may take if a later one has overtaken it.
func (p *path) resendAfter() time.Duration { return p.rtt + 4*p.deviation + 10*time.Millisecond }

// timeout returns how long nothing may arrive before all in flight is given up. It backs off, since the
// silence may be a queue that resending would only lengthen.
func (p *path) timeout() time.Duration {
	first := p.resendAfter() + p.rtt/2 + protocol.ReceiptDelay
	return min(first<<min(p.timeouts, 4), max(first, protocol.LongestResend))
}

// measure takes a round trip, and returns by how much it exceeds the floor.
func (p *path) measure(rtt, now time.Duration) time.Duration {
	if p.floor.Value() == 0 {
		p.rtt = rtt
	}
	p.deviation += ((rtt - p.rtt).Abs() - p.deviation) / 4
	p.rtt += (rtt - p.rtt) / 8
	return p.floor.Add(rtt, now)
}

// begin queues the feed's first record. With no snapshot, the log resumes at the frame.
func (u *upload) begin(snap *snapshot, frame int, log *stream.Log) {
	u.state = sending
	u.next = frame
	lane := &u.lanes[protocol.LogLane]
	if snap == nil {
		lane.unsent = appendRecord(nil, recordResume, binary.AppendUvarint(nil, uint64(frame)))
		return
	}
	u.snapshot = snap
	if partial := u.wish.Partial; partial != nil && partial.Hash == snap.hash {
		u.part = min(int(partial.Parts), snap.parts()-1)
	}
	s := start{Size: uint32(len(snap.data)), Hash: snap.hash, FirstPart: uint16(u.part)}
	if u.wish.StateOnly {
		u.next = protocol.Never
		s.Base.Frame = frame
	} else {
		s.Base = log.Base(frame)
	}
	payload, _ := wire.Marshal(&s) // A log's base is within the limits of its tags.
	lane.unsent = appendRecord(nil, recordStart, payload)
}

// fill makes records only as the lanes drain, so that a slow reader costs no memory here.
func (u *upload) fill(source *Source, now time.Duration) {
	// One call compresses no more than this many parts, so that no Update is slow.
	const partsACall = 16
	if lane := &u.lanes[protocol.SnapshotLane]; u.snapshot != nil {
		u.snapshot.usedAt = now
		for n := 0; n < partsACall && u.part < u.snapshot.parts() && len(lane.unsent) < partSize; n++ {
			lane.unsent = appendPart(lane.unsent, u.snapshot.part(u.part))
			u.part++
		}
		if u.part == u.snapshot.parts() && lane.isEmpty() {
			u.snapshot = nil
		}
	}
	if u.isLive {
		u.queueSeating(source)
	} else if u.next != protocol.Never && u.areFramesDue(source, now) {
		u.queueFrames(source, now)
	}
}

func (u *upload) areFramesDue(source *Source, now time.Duration) bool {
	lane := &u.lanes[protocol.LogLane]
	hasNews := source.Confirmed > u.next || source.Final > u.sent.final
	every := protocol.FramesEvery
	// Each piece costs a header, so the log goes in larger batches while a snapshot needs the link.
	if u.snapshot != nil && len(u.lanes[protocol.SnapshotLane].unsent) > 0 {
		every = protocol.FramesBesideSnapshot
	} else if !hasNews {
		every = protocol.KeepAlive
	} else if u.isGuest {
		every = protocol.DownEvery
	}
	return now-u.queuedAt >= every && len(lane.unsent) < partSize && (hasNews || lane.isEmpty())
}

func (u *upload) queueSeating(source *Source) {
	lane := &u.lanes[protocol.LogLane]
	if (u.sent.epoch != source.Roster.Epoch || u.sent.awaited != source.Awaited) && len(lane.unsent) < partSize {
		u.sent.epoch = source.Roster.Epoch
		u.sent.awaited = source.Awaited
		payload, _ := wire.Marshal(source.seating()) // It has no more owners than seats.
		lane.unsent = appendRecord(lane.unsent, recordSeating, payload)
	}
}

// setLive takes a guest's word on whether it is live, and if not, from which frame it lacks the log.
func (u *upload) setLive(isLive bool, holds int, source *Source) {
	if u.isLive && !isLive {
		u.next = max(u.next, min(holds, source.Confirmed), source.Log.First())
	}
	u.isLive = isLive && u.state == sending && u.isGuest
}

func (u *upload) queueFrames(source *Source, now time.Duration) {
	lane := &u.lanes[protocol.LogLane]
	u.queueSeating(source)
	sum := source.Sum
	if sum.Frame == u.sent.sum {
		sum = stream.NoSum
	}
	frames, next := stream.AppendFrames(nil, source.Log, u.next, max(u.next, source.Confirmed), sum)
	mark := binary.AppendUvarint(nil, uint64(max(0, next-source.Final)))
	if u.isGuest {
		lane.unsent = appendRecord(lane.unsent, recordOverlap, slices.Concat(binary.AppendUvarint(nil, uint64(u.next)), mark, frames))
	} else {
		lane.unsent = appendRecord(lane.unsent, recordFrames, append(mark, frames...))
	}
	u.next = next
	if !u.sent.table && source.Table != nil && source.Table.Frame == next {
		u.sent.table = true
		lane.unsent = appendRecord(lane.unsent, recordTable, source.Table.Encode())
	}
	if next >= source.Confirmed {
		u.queuedAt = now
		u.sent.sum = source.Sum.Frame
		u.sent.final = source.Final
	}
}

// isFlushed reports whether the reader has all that the source has.
func (u *upload) isFlushed(source *Source) bool {
	return u.next >= source.Confirmed && u.sent.final >= source.Final && u.lanes[protocol.LogLane].isEmpty()
}

// acknowledge takes a receipt that fits, and frees both this feed's window and the uplink's.
func (u *upload) acknowledge(r *protocol.Receipt, uplink *window, now time.Duration) {
	var newest flight
	delivered, pieces := 0, 0
	for i := range u.lanes {
		u.lanes[i].acknowledge(r.Lanes[i], func(f flight) {
			pieces++
			if f.state == flying {
				delivered += f.cost()
			}
			// A piece that was sent twice does not say which sending has arrived.
			if !f.resent && (newest.data == nil || f.sentAt >= newest.sentAt) {
				newest = f
			}
			if f.sentAt > u.newestArrival && (!f.resent || now-f.sentAt >= u.floor.Value()) {
				u.newestArrival = f.sentAt
			}
		})
	}
	if pieces == 0 {
		return
	}
	u.timeouts = 0
	u.activeAt = now
	u.window.delivered(delivered, pieces)
	uplink.delivered(delivered, pieces)
	if newest.data != nil {
		rtt := now - newest.sentAt
		excess := u.measure(rtt, now)
		u.window.measure(rtt, excess, newest.cost(), newest.own)
		uplink.measure(rtt, excess, newest.cost(), newest.all)
	}
}

// findLosses gives up the pieces that are overdue. They bear on this feed's window alone, so that one
// reader's bad link does not slow the others.
func (u *upload) findLosses(now time.Duration) {
	before := min(u.newestArrival, now-u.resendAfter())
	if u.window.inFlight > 0 && now-u.activeAt > u.timeout() {
		before = now
		u.timeouts++
		// One timeout may be no more than the loss of the last piece in flight.
		if u.timeouts > 1 {
			u.window.restart()
		}
	}
	for i := range u.lanes {
		u.lanes[i].giveUp(before, func(f flight) {
			u.window.inFlight -= f.cost()
			if before < now {
				u.window.lost(u.rtt, now)
			}
		})
	}
}

// sendPiece sends one piece if both windows have room, from the log before the snapshot.
func (u *upload) sendPiece(post protocol.Sender, uplink *window, lastChance, now time.Duration) bool {
	most := min(u.window.pieceSize(u.rtt), uplink.pieceSize(u.rtt))
	for i := range u.lanes {
		size := u.lanes[i].nextSize(most)
		if size == 0 {
			continue
		}
		if !u.window.isOpen(now) || !uplink.isOpen(now) {
			return false
		}
		if u.window.inFlight == 0 {
			u.activeAt = now
		}
		f := flight{sentAt: now}
		f.own = u.window.send(size+pieceOverhead, u.rtt, lastChance, now)
		f.all = uplink.send(size+pieceOverhead, u.rtt, lastChance, now)
		number, data := u.lanes[i].take(size, f)
		post.Send(u.peer, &protocol.Piece{FeedID: u.FeedID, Lane: protocol.Lane(i), Number: number, Data: data})
		return true
	}
	return false
}
