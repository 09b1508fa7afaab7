package transfer

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
	"github.com/zeebo/xxh3"
)

// A Sink takes what a feed carries. An error ends the feed. A feed of the log begins with Restart or
// Resume, and the snapshot follows Restart at any time.
type Sink interface {
	Restart(base protocol.Base)
	Resume(frame int) error
	// Frames is given what stream.AppendFrames wrote from a frame, which is -1 for the end of the sink's log,
	// and how far before their own end the log is final.
	Frames(from int, data []byte, unsettled int) error
	SetTable(data []byte) error
	Receive(snapshot []byte) error
}

// A Download is the reading end of one feed after another. What it has of a snapshot outlives the feed.
type Download struct {
	// Seating is the last that any feeder sent.
	Seating Seating

	post    protocol.Sender
	request uint32
	feed    *incoming // nil between feeds
	partial partial
	// stuckFor is the time spent waiting for a snapshot since a part of one last came.
	stuckFor, tickedAt time.Duration
}

// An incoming is one feed, as its reader sees it.
type incoming struct {
	protocol.FeedID // Grant is 0 until the first piece
	feeder          protocol.PeerID
	wish            protocol.Subscription
	lanes           [protocol.Lanes]inLane
	begun           bool // its first record has come
	awaitsSnapshot  bool

	heardAt, sentAt time.Duration
	unacknowledged  int
}

// A partial is the first parts of a snapshot.
type partial struct {
	feeder protocol.PeerID
	hash   uint64
	size   int
	data   []byte
}

// NewDownload returns a download with no feed.
func NewDownload(post protocol.Sender) *Download { return &Download{post: post} }

// Open subscribes to a feeder, in place of any other.
func (d *Download) Open(feeder protocol.PeerID, wish protocol.Subscription, now time.Duration) {
	d.Close()
	d.request++
	wish.Request = d.request
	if len(d.partial.data) > 0 {
		wish.Partial = &protocol.Partial{Hash: d.partial.hash, Parts: uint16(len(d.partial.data) / partSize)}
	}
	d.feed = &incoming{FeedID: protocol.FeedID{Request: d.request}, feeder: feeder, wish: wish, heardAt: now, sentAt: now}
	d.post.Send(feeder, &wish)
}

// Close ends the feed, if there is one.
func (d *Download) Close() {
	if d.feed != nil {
		d.post.Send(d.feed.feeder, &protocol.Dismissal{Request: d.request})
		d.feed = nil
	}
}

// Feeder returns who is feeding this peer, or 0.
func (d *Download) Feeder() protocol.PeerID {
	if d.feed == nil {
		return 0
	}
	return d.feed.feeder
}

// IsFrom reports whether a message from the peer, with the request's number, is about the open feed.
func (d *Download) IsFrom(peer protocol.PeerID, request uint32) bool {
	return d.feed != nil && d.feed.feeder == peer && d.request == request
}

// HasBegun reports whether the open feed has brought its first record, so that the log is now its own.
func (d *Download) HasBegun() bool { return d.feed != nil && d.feed.begun }

// IsWhole reports whether the open feed has also brought its snapshot, or needs none.
func (d *Download) IsWhole() bool { return d.HasBegun() && !d.feed.awaitsSnapshot }

// Progress returns the share of a snapshot that has come, or 0 if none is under way.
func (d *Download) Progress() float64 {
	return float64(len(d.partial.data)) / float64(max(1, d.partial.size))
}

// Resumable returns the feeder from which part of a snapshot has come, or 0.
func (d *Download) Resumable() protocol.PeerID {
	if len(d.partial.data) == 0 {
		return 0
	}
	return d.partial.feeder
}

// IsStuck reports whether feeds keep beginning but bring no snapshot, as on a path that drops large datagrams.
func (d *Download) IsStuck() bool { return d.stuckFor > protocol.SeatPatience }

// Hear takes a guest's datagram from its gateway, which shows the feed to be alive without a receipt.
func (d *Download) Hear(now time.Duration) {
	if f := d.feed; f.unacknowledged == 0 {
		f.heardAt = now
		f.sentAt = now
	}
}

// Tick repeats the subscription or a receipt, and reports whether the feeder is still to be waited for.
func (d *Download) Tick(now time.Duration) bool {
	f := d.feed
	patience := protocol.FeederPatience + f.wish.RTT.Duration()
	if f.awaitsSnapshot {
		patience *= 2
		d.stuckFor += min(now-d.tickedAt, protocol.LongestTick)
	}
	d.tickedAt = now
	switch since := now - f.sentAt; {
	case now-f.heardAt > patience:
		return false
	case f.Grant == 0 && since >= protocol.AskFeederEvery:
		f.sentAt = now
		d.post.Send(f.feeder, &f.wish)
	case f.Grant != 0 && (since >= protocol.KeepAlive || f.unacknowledged > 0 && since >= protocol.ReceiptEvery):
		d.sendReceipt(now)
	}
	return true
}

func (d *Download) sendReceipt(now time.Duration) {
	f := d.feed
	f.sentAt = now
	f.unacknowledged = 0
	r := protocol.Receipt{FeedID: f.FeedID}
	for i := range f.lanes {
		r.Lanes[i] = f.lanes[i].received()
	}
	d.post.Send(f.feeder, &r)
}

// Take keeps a piece, and hands the sink each record that is now whole. After an error, close the feed.
func (d *Download) Take(from protocol.PeerID, p *protocol.Piece, sink Sink, now time.Duration) (protocol.Drop, error) {
	// Pieces that come in a rush share a receipt, but for the first, which time the link. Before the first
	// record says how large the snapshot is, only its first few pieces are kept.
	const piecesAReceipt, piecesBeforeStart = 4, 64
	f := d.feed
	if !d.IsFrom(from, p.Request) || p.Grant == 0 || f.Grant != 0 && p.Grant != f.Grant {
		return protocol.Stale, nil
	}
	if f.Grant == 0 {
		f.Grant = p.Grant
		f.sentAt = now - protocol.ReceiptEvery
	}
	f.heardAt = now
	if f.begun || p.Number < piecesBeforeStart {
		f.lanes[p.Lane].add(p.Number, p.Data)
	}
	err := readRecords(&f.lanes[protocol.LogLane], func(kind byte, payload []byte) error { return d.takeLog(kind, payload, sink) })
	if err == nil && f.begun {
		err = readRecords(&f.lanes[protocol.SnapshotLane], func(kind byte, payload []byte) error { return d.takePart(kind, payload, sink) })
	}
	if err != nil {
		d.partial = partial{}
		return protocol.Malformed, err
	}
	f.unacknowledged++
	if f.unacknowledged >= piecesAReceipt || p.Number < firstPieces || now-f.sentAt >= protocol.ReceiptEvery {
		d.sendReceipt(now)
	}
	return protocol.Kept, nil
}

func (d *Download) takeLog(kind byte, payload []byte, sink Sink) error {
	f := d.feed
	number, n := binary.Uvarint(payload)
	switch {
	case kind == recordStart && !f.begun:
		return d.takeStart(payload, sink)
	case f.wish.StateOnly:
	case kind == recordResume && !f.begun && n > 0:
		if slices.ContainsFunc(f.wish.Resume, func(r protocol.Resumption) bool { return uint64(r.Frame) == number }) {
			f.begun = true
			d.partial = partial{}
			return sink.Resume(int(number))
		}
	case kind == recordFrames && f.begun && n > 0:
		return sink.Frames(-1, payload[n:], int(min(number, protocol.LastFrame)))
	case kind == recordOverlap && f.begun && n > 0:
		if unsettled, m := binary.Uvarint(payload[n:]); m > 0 {
			return sink.Frames(int(min(number, protocol.LastFrame)), payload[n+m:], int(min(unsettled, protocol.LastFrame)))
		}
	case kind == recordTable && f.begun:
		return sink.SetTable(payload)
	case kind == recordSeating && f.begun:
		var seating Seating
		if wire.Unmarshal(payload, &seating) == nil {
			d.Seating = seating
			return nil
		}
	}
	return ErrMalformed
}

func (d *Download) takeStart(payload []byte, sink Sink) error {
	var s start
	f := d.feed
	if wire.Unmarshal(payload, &s) != nil || s.Size == 0 || s.Size > protocol.MaxSnapshot {
		return ErrMalformed
	}
	if s.Hash != d.partial.hash || int(s.Size) != d.partial.size {
		d.partial = partial{hash: s.Hash, size: int(s.Size)}
	}
	held := int(s.FirstPart) * partSize
	if held > len(d.partial.data) || len(s.Base.Inputs) == 0 && !f.wish.StateOnly {
		return ErrMalformed
	}
	d.partial.data = d.partial.data[:held]
	d.partial.feeder = f.feeder
	f.begun = true
	f.awaitsSnapshot = true
	if !f.wish.StateOnly {
		sink.Restart(s.Base)
	}
	return nil
}

func (d *Download) takePart(kind byte, payload []byte, sink Sink) (err error) {
	p := &d.partial
	if !d.feed.awaitsSnapshot {
		return ErrMalformed
	}
	// Doubling keeps the copying in proportion to the size, where append would copy it five times over.
	if cap(p.data)-len(p.data) < 2*partSize {
		p.data = slices.Grow(p.data, min(len(p.data), p.size-len(p.data))+2*partSize)
	}
	p.data, err = readPart(p.data, kind, payload)
	if err != nil || len(p.data) > p.size {
		return ErrMalformed
	}
	d.stuckFor = 0
	if len(p.data) < p.size {
		return nil
	}
	whole := *p
	d.partial = partial{}
	d.feed.awaitsSnapshot = false
	if xxh3.Hash(whole.data) != whole.hash {
		return ErrMalformed
	}
	return sink.Receive(whole.data)
}
