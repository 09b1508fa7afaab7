// Package author writes a peer's own streams: it queues what the game hands in, and schedules it.
package author

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

const (
	// MaxCommand is the size of the largest encoded command.
	MaxCommand = 16 << 10
	// MaxWaiting is how many commands may wait to be scheduled.
	MaxWaiting = 1024

	frameWeight      = 1100 // all actions of one frame fit one packet
	commandBytes     = 256  // a frame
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
	local         int
	data          []byte
	written       int // bytes so far
	frame, tenure int // of its last part
}

// An Author owns the local seats' streams.
type Author struct {
	queues  []queue
	seats   stream.Seats
	tenure  int
	signals []Signal

	waiting   []command
	sent      []command
	sentBytes int
}

// New returns an author for the given number of local seats.
func New(locals int, split Splitter) *Author {
	a := &Author{queues: make([]queue, locals)}
	for i := range a.queues {
		a.queues[i].split = split
	}
	return a
}

// Sit starts new streams on the seats, in the order of the local players.
func (a *Author) Sit(seats stream.Seats, tenure int) {
	a.seats, a.tenure = seats, tenure
	for i := range a.queues {
		a.queues[i].restart()
	}
}

// Stand ends the streams. Commands that still wait stay queued for the next.
func (a *Author) Stand() {
	if a.seats = 0; len(a.waiting) > 0 {
		a.waiting[0].written = 0
	}
}

// Cut returns the commands that lie past the end of their tenure's streams, and forgets them.
func (a *Author) Cut(end func(tenure int) (frame int)) (lost [][]byte) {
	a.sent = slices.DeleteFunc(a.sent, func(c command) bool {
		if c.frame < end(c.tenure) {
			return false
		}
		lost, a.sentBytes = append(lost, c.data), a.sentBytes-len(c.data)
		return true
	})
	return lost
}

// Abandon returns the commands that still wait, and forgets them.
func (a *Author) Abandon() (lost [][]byte) {
	for _, c := range a.waiting {
		lost = append(lost, c.data)
	}
	a.waiting = nil
	return lost
}

// Waiting returns how many commands have not been scheduled.
func (a *Author) Waiting() int { return len(a.waiting) }

// Input takes a local player's encoded input for this tick.
func (a *Author) Input(local int, data []byte, now time.Duration) {
	a.queues[local].push(data, now)
	if a.seats == 0 {
		a.queues[local].restart()
	}
}

// Hold says that a local player's input is the same as on the last tick.
func (a *Author) Hold(local int) { a.queues[local].away = false }

// Away makes the seats absent, once their queued inputs are written and until the next Input.
func (a *Author) Away() {
	for i := range a.queues {
		a.queues[i].away = true
	}
}

// Signal queues a signal from every local seat. Unready withdraws all that still wait.
func (a *Author) Signal(s Signal) {
	if s == Unready {
		a.signals = a.signals[:0]
	}
	if !slices.Contains(a.signals, s) {
		a.signals = append(a.signals, s)
	}
}

// Command queues an encoded command, and keeps data.
func (a *Author) Command(local int, data []byte) {
	a.waiting = append(a.waiting, command{local: local, data: data})
}

// Write schedules what is next on the frame, and moves the horizon past it. If more frames follow in
// this tick, inputs take the last ones, which others are least likely to have run. Commands wait
// unless there is room for them on the network.
func (a *Author) Write(log *stream.Log, frame, following int, room bool) {
	if a.hasNews() {
		a.writeActions(log, frame, following, room)
	}
	log.SetHorizon(a.seats, frame+1)
}

func (a *Author) hasNews() bool {
	for i := range a.queues {
		if q := &a.queues[i]; len(q.inputs) > 1 || q.unwritten || q.away {
			return true
		}
	}
	return len(a.signals)+len(a.waiting) > 0
}

func (a *Author) writeActions(log *stream.Log, frame, following int, room bool) {
	spare, signalWeight := frameWeight, log.Weigh(stream.Signal, 1)
	// Large inputs may not all fit one frame, so the seats take turns to go first.
	for turn := range a.queues {
		local := (frame + turn) % len(a.queues)
		q, seat := &a.queues[local], a.seat(local)
		if q.waiting() > following && log.Weigh(stream.Input, len(q.peek())) <= spare-2*signalWeight*len(a.queues) {
			spare -= log.Weigh(stream.Input, len(q.peek()))
			log.Append(seat, frame, stream.Input, q.pop())
		} else if q.leaves() {
			spare -= signalWeight
			log.Append(seat, frame, stream.Signal, []byte{byte(Away)})
		}
		if len(a.signals) > 0 {
			spare -= signalWeight
			log.Append(seat, frame, stream.Signal, []byte{byte(a.signals[0])})
		}
	}
	if len(a.signals) > 0 {
		a.signals = slices.Delete(a.signals, 0, 1)
	}
	if room && len(a.waiting) > 0 {
		a.writeCommands(log, frame, min(spare, commandBytes))
	}
}

func (a *Author) writeCommands(log *stream.Log, frame, spare int) {
	done := 0
	for ; done < min(len(a.waiting), commandsAFrame); done++ {
		c := &a.waiting[done]
		rest := c.data[c.written:]
		if spare -= log.Weigh(stream.Command, 0); len(rest) > spare {
			if done == 0 && spare > 0 {
				log.Append(a.seat(c.local), frame, stream.Part, rest[:spare])
				c.written += spare
			}
			break
		}
		spare -= len(rest)
		log.Append(a.seat(c.local), frame, stream.Command, rest)
		c.frame, c.tenure = frame, a.tenure
		a.sent, a.sentBytes = append(a.sent, *c), a.sentBytes+len(c.data)
	}
	a.waiting = slices.Delete(a.waiting, 0, done)
	// A cut never lies more than MaxLead frames back, unless the match has split.
	for (len(a.sent) > rememberCommands || a.sentBytes > rememberBytes) && a.sent[0].frame < frame-2*stream.MaxLead {
		a.sent, a.sentBytes = a.sent[1:], a.sentBytes-len(a.sent[0].data)
	}
}

func (a *Author) seat(local int) int {
	seats := a.seats
	for range local {
		seats &= seats - 1
	}
	return seats.First()
}
