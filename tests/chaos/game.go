package chaos

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep"
)

const (
	maxProcesses = 40 // in one run, the dead included
	maxOrders    = 32 // from each
	trailLength  = 64
	mostSeats    = 24
)

// A key counts 1 to 15 and round again, so that Step can tell when a change went missing.
// Rest makes it narrow or wide.
type key[R comparable] struct {
	Count uint8 `wire:"range=0..15"`
	// Resumed is set by the peers of a resumed match, which do not know what was held when it was saved.
	Resumed uint8 `wire:"range=0..15"`
	Rest    R
}

type (
	narrow struct{}
	wide   [200]int16
)

func following(count uint8) uint8 { return count%15 + 1 }

// A beat is the game's event. It stands for all that has happened up to its frame.
type beat struct{ Round, Hash uint64 }

// An order is a command, numbered by its sender.
type order struct {
	Sender, Number uint8
	Padding        []byte
}

// A level is the settings.
type level struct{ Padding []byte }

// A ledger is a game that remembers all that it is told, and checks that each
// input, command, join and leave comes once and in order.
type ledger[R comparable] struct {
	Length int32 // of a round in frames, or 0 for no end
	Bulk   []byte
	Beats  bool

	Round   uint64 // its seed
	Frame   int32
	Hash    uint64
	Trail   [trailLength]uint32 // of Hash, before each of the last frames
	Keys    [mostSeats]uint8
	Resumed [mostSeats]uint8
	Taken   uint32               // a bit a seat
	Applied [maxProcesses]uint32 // a bit an order
	Fault   string               // the first; it counts once it is confirmed
}

func (l *ledger[R]) Init(setup lockstep.Setup) {
	l.Round = setup.Seed
	for seat, info := range setup.Seats {
		if info.Presence != lockstep.Empty {
			l.Taken |= 1 << seat
			l.mix(uint64(len(info.Name)))
		}
	}
	if level, ok := setup.Settings.(level); ok {
		l.mix(uint64(len(level.Padding)))
	}
	l.mix(setup.Seed + uint64(l.Taken))
	l.Trail[0] = uint32(l.Hash)
}

func (l *ledger[R]) Step(f *lockstep.Frame[key[R]]) {
	if f.Number() != int(l.Frame) {
		l.blame("Step got frame %d", f.Number())
	}
	l.stepSeats(f)
	for _, command := range f.Commands() {
		o := command.Message.(order)
		if l.Applied[o.Sender]>>o.Number != 0 {
			l.blame("command %d of peer %d came again, or after a later one", o.Number, o.Sender+1)
		}
		l.Applied[o.Sender] |= 1 << o.Number
		l.mix(uint64(command.Seat)<<32 | uint64(len(o.Padding))<<16 | uint64(o.Sender)<<8 | uint64(o.Number))
	}
	l.mix(f.Rand().Uint64())
	l.Frame++
	l.Trail[l.Frame%trailLength] = uint32(l.Hash)
	if l.Beats && l.Frame%4 == 0 {
		f.Emit(beat{l.Round, l.Hash})
	}
	if l.Frame == l.Length {
		f.End(int(l.Hash >> 40))
	}
}

func (l *ledger[R]) stepSeats(f *lockstep.Frame[key[R]]) {
	var left, joined uint32
	for _, e := range f.Left() {
		left |= 1 << e.Seat
	}
	for _, e := range f.Joined() {
		joined |= 1 << e.Seat
	}
	if left&^l.Taken != 0 || joined&l.Taken&^left != 0 {
		l.blame("seats %b were taken, yet %b left and %b joined", l.Taken, left, joined)
	}
	l.Taken = l.Taken&^left | joined
	for seat, k := range f.Inputs() {
		presence, last := f.Presence(seat), l.Keys[seat]
		switch {
		case (presence == lockstep.Empty) != (l.Taken>>seat&1 == 0):
			l.blame("seat %d has presence %v, which no join or leave explains", seat, presence)
		case presence != lockstep.Playing && k != key[R]{}:
			l.blame("seat %d is not playing, yet has input %d", seat, k.Count)
		case presence == lockstep.Playing && k.Resumed == l.Resumed[seat] && last != 0 && k.Count != last && k.Count != following(last):
			l.blame("seat %d's input went from %d to %d", seat, last, k.Count)
		}
		l.Keys[seat] = k.Count
		l.Resumed[seat] = k.Resumed
		l.mix(uint64(presence)<<8 | uint64(k.Count))
	}
}

func (l *ledger[R]) mix(value uint64) {
	l.Hash = (l.Hash ^ value + 1) * 0x9e3779b97f4a7c15
	l.Hash ^= l.Hash >> 29
}

func (l *ledger[R]) blame(format string, args ...any) {
	if l.Fault == "" {
		l.Fault = fmt.Sprintf("frame %d: ", l.Frame) + fmt.Sprintf(format, args...)
	}
}
