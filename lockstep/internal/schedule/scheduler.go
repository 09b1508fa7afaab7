// Package schedule writes a peer's own streams: it queues what the game hands in, and schedules it.
package schedule

import (
	"bytes"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// frameWeight lets all actions of one frame fit one packet.
const frameWeight = 1100

// NoSeat is the seat of a player who has none, and of a dedicated host's signals.
const NoSeat = -1

// A Sink takes scheduled actions.
type Sink interface {
	// Append does not keep data. It returns where the action lies, in the terms of [Scheduler.Cut].
	Append(seat, frame int, kind stream.Kind, data []byte) (at int)
	// Weigh bounds the bytes that an action takes in a packet.
	Weigh(kind stream.Kind, size int) int
}

// A logSink is a member's, whose actions lie at their frames.
type logSink struct{ *stream.Log }

func (l logSink) Append(seat, frame int, kind stream.Kind, data []byte) int {
	l.Log.Append(seat, frame, kind, data)
	return frame
}

type player struct {
	queue
	encoded   []byte
	isEdited  bool // since it first asked for a seat
	isRemoved bool
	hasGap    bool // in its inputs, not yet marked
	seat      int
	lastSeat  int
	from      int // the first frame of its stream that it may write
}

func (p *player) canWrite(frame int) bool { return p.seat != NoSeat && frame >= p.from }

func (p *player) sit(seat, from int) {
	p.seat = seat
	p.lastSeat = seat
	p.from = from
	p.hasGap = false
	p.restart()
}

// A Scheduler owns the streams of a peer's players.
type Scheduler struct {
	signals
	commands
	split  Splitter
	locals []*player // in the game's order
	// players also has those who have been removed, until their last actions are written.
	players     []*player
	seats       protocol.Seats // all that the peer has, with those that it means to give up
	incarnation int
}

// New returns a scheduler with no players.
func New(split Splitter) *Scheduler { return &Scheduler{split: split} }

// Add appends a local player, who has no seat yet.
func (s *Scheduler) Add(encoded []byte) {
	p := &player{queue: queue{split: s.split}, encoded: encoded, seat: NoSeat, lastSeat: NoSeat}
	s.locals = append(s.locals, p)
	s.players = append(s.players, p)
}

// Remove takes a local player away. If they have no seat, it returns their commands.
func (s *Scheduler) Remove(local int) (lost [][]byte) {
	s.locals[local].isRemoved = true
	s.withdraw(s.locals[local], Player, Move)
	s.locals = slices.Delete(s.locals, local, local+1)
	return s.Sweep()
}

// Sweep forgets the removed players that have nothing more to write, and returns the commands of those that cannot.
func (s *Scheduler) Sweep() (lost [][]byte) {
	if len(s.players) == len(s.locals) {
		return nil
	}
	lost = s.abandon(func(p *player) bool { return p.isRemoved && p.seat == NoSeat })
	s.players = slices.DeleteFunc(s.players, func(p *player) bool {
		return p.isRemoved && (p.seat == NoSeat || p.waiting() == 0 && !s.hasWaiting(p))
	})
	return lost
}

// Players returns the local players, encoded, and the seats that they last had.
func (s *Scheduler) Players() (encoded [][]byte, had protocol.Seats) {
	for _, p := range s.locals {
		encoded = append(encoded, p.encoded)
		had.Add(protocol.Seat(p.lastSeat))
	}
	return encoded, had
}

// Seats returns those of the local players, up to the first who has none.
func (s *Scheduler) Seats() (seats []int) {
	for _, p := range s.locals {
		if p.seat == NoSeat {
			break
		}
		seats = append(seats, p.seat)
	}
	return seats
}

// SitsAlone reports whether a local player has a seat, and no other has.
func (s *Scheduler) SitsAlone(local int) bool {
	own := s.locals[local]
	return own.seat != NoSeat && !slices.ContainsFunc(s.locals, func(p *player) bool { return p != own && p.seat != NoSeat })
}

// Has returns all the peer's seats.
func (s *Scheduler) Has() protocol.Seats { return s.seats }

// Wants returns the seats that no player needs any more, and the first player who has none.
func (s *Scheduler) Wants() (drop protocol.Seats, add []byte) {
	drop = s.seats
	for _, p := range s.players {
		drop.Remove(protocol.Seat(p.seat))
		if p.seat == NoSeat && add == nil {
			add = p.encoded
		}
	}
	// A peer always keeps one seat, so it gives up its last only once it has another.
	if drop == s.seats {
		drop.Remove(protocol.Seat(drop.First()))
	}
	return drop, add
}

// Recognise says that a kept seat's player is the encoded one. A local player who is the same, and has had no
// seat yet, gets it from Begin.
func (s *Scheduler) Recognise(seat int, encoded []byte) {
	if slices.ContainsFunc(s.players, func(p *player) bool { return p.lastSeat == seat }) {
		return
	}
	if i := slices.IndexFunc(s.locals, func(p *player) bool { return p.lastSeat == NoSeat && bytes.Equal(p.encoded, encoded) }); i >= 0 {
		s.locals[i].lastSeat = seat
	}
}

// Begin starts new streams on the seats. Players get those that they had, and the rest in order.
func (s *Scheduler) Begin(seats protocol.Seats, incarnation int) {
	s.seats = seats
	s.incarnation = incarnation
	for _, p := range s.players {
		p.seat = NoSeat
		if seats.Has(p.lastSeat) {
			p.sit(p.lastSeat, 0)
			seats.Remove(protocol.Seat(p.seat))
		}
	}
	for _, p := range s.locals {
		if p.seat == NoSeat && !seats.IsEmpty() {
			p.sit(seats.First(), 0)
			seats.Remove(protocol.Seat(p.seat))
		}
		// The choice may have been cut with the last streams.
		if p.isEdited {
			s.queue = slices.Insert(s.queue, 0, signal{p, append([]byte{byte(Player)}, p.encoded...)})
			p.isEdited = false
		}
	}
}

// Resize follows a change of the peer's seats. Any new one is for the encoded player, from the frame on.
// If that player has gone meanwhile, the seat is among those that Wants gives up.
func (s *Scheduler) Resize(seats protocol.Seats, encoded []byte, from int) {
	added := seats.Without(s.seats)
	s.seats = seats
	// A cut may have undone a guest's last seat.
	for _, p := range s.players {
		if !seats.Has(p.seat) {
			p.seat = NoSeat
		}
	}
	for _, p := range s.locals {
		if p.seat == NoSeat && !added.IsEmpty() && bytes.Equal(p.encoded, encoded) {
			p.sit(added.First(), from)
			return
		}
	}
}

// Resume has each player's input written again, on streams that were suspended and now go on. If a
// backlog is dropped, the seat is absent for a frame in its place, since earlier inputs may still be on their way.
func (s *Scheduler) Resume(dropBacklog bool) {
	for _, p := range s.players {
		p.hasGap = p.hasGap || dropBacklog && p.waiting() > 1
		if p.hasGap || p.waiting() == 0 {
			p.restart()
		}
	}
}

// End ends the streams. Commands that still wait stay queued for the next, but a host's signals do not.
func (s *Scheduler) End() {
	s.seats = protocol.Seats{}
	for _, p := range s.players {
		p.seat = NoSeat
	}
	s.restartCommands()
	s.withdraw(nil, Start, Settings, End)
	s.ForgetSettings()
}

// Input takes a local player's encoded input for this tick.
func (s *Scheduler) Input(local int, data []byte, now time.Duration) {
	p := s.locals[local]
	p.push(data, now)
	if p.seat == NoSeat {
		p.restart()
	}
}

// Hold says that a local player's input is the same as on the last tick.
func (s *Scheduler) Hold(local int) { s.locals[local].away = false }

// Away makes the seats absent, once their queued inputs are written and until the next Input.
func (s *Scheduler) Away() {
	for _, p := range s.locals {
		p.away = true
	}
}

// SetPlayer replaces a local player's name and details.
func (s *Scheduler) SetPlayer(local int, encoded []byte) {
	p := s.locals[local]
	p.encoded = encoded
	p.isEdited = true
	s.signals.add(p, append([]byte{byte(Player)}, encoded...))
}

// SetSeat asks for a local player to move to one of the game's seats.
func (s *Scheduler) SetSeat(local, seat int) {
	s.signals.add(s.locals[local], []byte{byte(Move), byte(seat)})
}

// Command queues an encoded command, and keeps data. It reports false if too much is waiting already.
func (s *Scheduler) Command(local int, data []byte) bool {
	return s.commands.add(s.locals[local], data)
}

// Write is Schedule for a member's own streams, whose horizon it moves past the frame.
func (s *Scheduler) Write(log *stream.Log, frame, following int, room bool) {
	if s.HasNews() {
		s.Schedule(logSink{log}, frame, following, room)
	}
	log.RaiseHorizon(s.seats, frame+1)
}

// Waiting returns how many commands and signals have not been scheduled.
func (s *Scheduler) Waiting() int { return len(s.queue) + len(s.waiting) }

// HasNews reports whether Schedule may have anything to write.
func (s *Scheduler) HasNews() bool {
	for _, p := range s.players {
		if len(p.inputs) > 1 || p.unwritten || p.away {
			return true
		}
	}
	return s.Waiting() > 0
}

// Schedule writes what is next on the frame. If more frames follow in this tick, inputs take the last
// ones, which others are least likely to have run. Commands wait unless there is room for them on the network.
func (s *Scheduler) Schedule(sink Sink, frame, following int, room bool) {
	// Each seat may yet need a signal that it is away, and one that it is ready.
	spare := frameWeight - 2*sink.Weigh(stream.Signal, 2)*len(s.players)
	// Large inputs may not all fit one frame, so the seats take turns to go first.
	for turn := range s.players {
		switch p := s.players[(frame+turn)%len(s.players)]; {
		case !p.canWrite(frame):
		case p.hasGap:
			p.hasGap = false
			sink.Append(p.seat, frame, stream.Signal, []byte{byte(Away)})
		case p.waiting() > following && sink.Weigh(stream.Input, len(p.peek())) <= spare:
			spare -= sink.Weigh(stream.Input, len(p.peek()))
			sink.Append(p.seat, frame, stream.Input, p.pop())
		case p.leaves():
			sink.Append(p.seat, frame, stream.Signal, []byte{byte(Away)})
		}
	}
	if len(s.queue) > 0 {
		spare -= s.writeSignal(sink, frame, spare, room)
	}
	if room && len(s.waiting) > 0 {
		s.writeCommands(sink, frame, s.incarnation, min(spare, protocol.CommandBytesPerFrame))
	}
}

// writeSignal writes the oldest if it can, and returns what that took of the spare weight.
func (s *Scheduler) writeSignal(sink Sink, frame, spare int, room bool) (weight int) {
	next := s.queue[0]
	if !next.kind().isShared() {
		weight = sink.Weigh(stream.Signal, len(next.data))
	}
	isStarting := func(p *player) bool { return p.seat != NoSeat && !p.canWrite(frame) }
	if weight > spare || next.kind() == Settings && !room || slices.ContainsFunc(s.players, isStarting) {
		return 0
	}
	s.queue = slices.Delete(s.queue, 0, 1)
	if len(s.players) == 0 {
		sink.Append(NoSeat, frame, stream.Signal, next.data)
	}
	for _, p := range s.players {
		if p.seat == NoSeat || next.from != nil && next.from != p {
			continue
		}
		sink.Append(p.seat, frame, stream.Signal, next.data)
		if !next.kind().isShared() {
			break
		}
	}
	return weight
}
