// Package schedule writes a peer's own streams: it queues what the game hands in, and schedules it.
package schedule

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

const (
	frameWeight      = 1100 // all actions of one frame fit one packet
	commandsAFrame   = 32
	rememberCommands = 4096 // scheduled commands, in case a cut loses them
	rememberBytes    = 1 << 20
)

// A Signal is the data of a [stream.Signal] action.
type Signal byte

// The signals.
const (
	Away Signal = iota // the seat is absent until its next input
	Ready
	Unready
	Start
)

type command struct {
	local              int
	data               []byte
	written            int // bytes so far
	frame, incarnation int // of its last part
}

// A Scheduler owns the local seats' streams.
type Scheduler struct {
	queues        []queue
	seats         protocol.Seats
	incarnation   int
	signals       []Signal
	lastReadiness readiness

	waiting      []command
	waitingBytes int
	sent         []command
	sentBytes    int
}

// New returns a scheduler for the given number of local seats.
func New(locals int, split Splitter) *Scheduler {
	s := &Scheduler{queues: make([]queue, locals)}
	for i := range s.queues {
		s.queues[i].split = split
	}
	return s
}

// Begin starts new streams on the seats, in the order of the local players.
func (s *Scheduler) Begin(seats protocol.Seats, incarnation int) {
	s.seats = seats
	s.incarnation = incarnation
	for i := range s.queues {
		s.queues[i].restart()
	}
}

// End ends the streams. Commands that still wait stay queued for the next.
func (s *Scheduler) End() {
	s.seats = protocol.Seats{}
	if len(s.waiting) > 0 {
		s.waiting[0].written = 0
	}
}

// Cut returns the commands that lie past the end of their incarnation's streams, and forgets them.
func (s *Scheduler) Cut(end func(incarnation int) (frame int)) (lost [][]byte) {
	s.sent = slices.DeleteFunc(s.sent, func(c command) bool {
		if c.frame < end(c.incarnation) {
			return false
		}
		lost = append(lost, c.data)
		s.sentBytes = s.sentBytes - len(c.data)
		return true
	})
	return lost
}

// Abandon returns the commands that still wait, and forgets them.
func (s *Scheduler) Abandon() (lost [][]byte) {
	for _, c := range s.waiting {
		lost = append(lost, c.data)
	}
	s.waiting = nil
	s.waitingBytes = 0
	return lost
}

// Waiting returns how many commands have not been scheduled.
func (s *Scheduler) Waiting() int { return len(s.waiting) }

// Input takes a local player's encoded input for this tick.
func (s *Scheduler) Input(local int, data []byte, now time.Duration) {
	s.queues[local].push(data, now)
	if s.seats.IsEmpty() {
		s.queues[local].restart()
	}
}

// Hold says that a local player's input is the same as on the last tick.
func (s *Scheduler) Hold(local int) { s.queues[local].away = false }

// Away makes the seats absent, once their queued inputs are written and until the next Input.
func (s *Scheduler) Away() {
	for i := range s.queues {
		s.queues[i].away = true
	}
}

// Signal queues a signal from every local seat. Unready withdraws all that still wait.
func (s *Scheduler) Signal(signal Signal) {
	if signal == Unready {
		s.signals = s.signals[:0]
	}
	if !slices.Contains(s.signals, signal) {
		s.signals = append(s.signals, signal)
	}
}

// A readiness is the players' word on whether a round may start.
type readiness struct {
	round  int
	signal Signal
}

// SetReady signals whether the players are ready for the round, unless that is what they last said.
func (s *Scheduler) SetReady(round int, ready bool) {
	word := readiness{round, Unready}
	if ready {
		word.signal = Ready
	}
	if word != s.lastReadiness {
		s.lastReadiness = word
		s.Signal(word.signal)
	}
}

// RepeatReadiness signals the last word again on new streams, if it was for a round after the given one.
func (s *Scheduler) RepeatReadiness(round int) {
	if s.lastReadiness.round > round {
		s.Signal(s.lastReadiness.signal)
	}
}

// ForgetReadiness clears the last SetReady when a round ends, so that the next is sent even if it says the same.
func (s *Scheduler) ForgetReadiness() { s.lastReadiness = readiness{} }

// Command queues an encoded command, and keeps data. It reports false if too much is waiting already.
func (s *Scheduler) Command(local int, data []byte) bool {
	if len(s.waiting) >= protocol.MaxWaitingCommands || s.waitingBytes+len(data) > protocol.MaxWaitingBytes {
		return false
	}
	s.waiting = append(s.waiting, command{local: local, data: data})
	s.waitingBytes += len(data)
	return true
}

// Write schedules what is next on the frame, and moves the horizon past it. If more frames follow in
// this tick, inputs take the last ones, which others are least likely to have run. Commands wait
// unless there is room for them on the network.
func (s *Scheduler) Write(log *stream.Log, frame, following int, room bool) {
	if s.hasNews() {
		s.writeActions(log, frame, following, room)
	}
	log.SetHorizon(s.seats, frame+1)
}

func (s *Scheduler) hasNews() bool {
	for i := range s.queues {
		if q := &s.queues[i]; len(q.inputs) > 1 || q.unwritten || q.away {
			return true
		}
	}
	return len(s.signals)+len(s.waiting) > 0
}

func (s *Scheduler) writeActions(log *stream.Log, frame, following int, room bool) {
	spare, signalWeight := frameWeight, log.Weigh(stream.Signal, 1)
	// Large inputs may not all fit one frame, so the seats take turns to go first.
	for turn := range s.queues {
		local := (frame + turn) % len(s.queues)
		q, seat := &s.queues[local], s.seat(local)
		if q.waiting() > following && log.Weigh(stream.Input, len(q.peek())) <= spare-2*signalWeight*len(s.queues) {
			spare -= log.Weigh(stream.Input, len(q.peek()))
			log.Append(seat, frame, stream.Input, q.pop())
		} else if q.leaves() {
			spare -= signalWeight
			log.Append(seat, frame, stream.Signal, []byte{byte(Away)})
		}
		if len(s.signals) > 0 {
			spare -= signalWeight
			log.Append(seat, frame, stream.Signal, []byte{byte(s.signals[0])})
		}
	}
	if len(s.signals) > 0 {
		s.signals = slices.Delete(s.signals, 0, 1)
	}
	if room && len(s.waiting) > 0 {
		s.writeCommands(log, frame, min(spare, protocol.CommandBytesPerFrame))
	}
}

func (s *Scheduler) writeCommands(log *stream.Log, frame, spare int) {
	done := 0
	for ; done < min(len(s.waiting), commandsAFrame); done++ {
		c := &s.waiting[done]
		rest := c.data[c.written:]
		spare -= log.Weigh(stream.Command, 0)
		if len(rest) > spare {
			if done == 0 && spare > 0 {
				log.Append(s.seat(c.local), frame, stream.Part, rest[:spare])
				c.written += spare
			}
			break
		}
		spare -= len(rest)
		s.waitingBytes -= len(c.data)
		log.Append(s.seat(c.local), frame, stream.Command, rest)
		c.frame = frame
		c.incarnation = s.incarnation
		s.sent = append(s.sent, *c)
		s.sentBytes = s.sentBytes + len(c.data)
	}
	s.waiting = slices.Delete(s.waiting, 0, done)
	// A cut never lies more than MaxLead frames back, unless the match has split.
	for (len(s.sent) > rememberCommands || s.sentBytes > rememberBytes) && s.sent[0].frame < frame-2*protocol.MaxLead {
		s.sent, s.sentBytes = s.sent[1:], s.sentBytes-len(s.sent[0].data)
	}
}

func (s *Scheduler) seat(local int) int {
	seats := s.seats
	for range local {
		seats.Remove(protocol.Seat(seats.First()))
	}
	return seats.First()
}
