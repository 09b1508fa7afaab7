// Package guestlink holds what a guest and its gateway share: their two datagrams, and the guest's allowance.
package guestlink

import (
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// The first bytes of the two datagrams.
const (
	KindUp   = 8
	KindDown = 10
)

const (
	// TurnBits and SequenceBits are how many low bits of each number a datagram has.
	TurnBits, SequenceBits = 6, 6
	nearBits               = 16
)

// A Near is the low bits of a frame or a count, whose receiver knows roughly what it is.
type Near uint16

// To returns the number with these bits that lies nearest to the expected one.
func (n Near) To(expected int) int { return expected + int(int16(n-Near(expected))) }

// An Up is a guest's datagram, least significant bit first:
//
//	kind                8 bits
//	turn, sequence      6 bits each
//	hidden, unfit       1 bit each
//	missing             1 bit; if set, the frame from which it lacks the log (low 16 bits)
//	more                1 bit; if set, the first action's number and frame (low 16 bits each), then each action:
//	  frames on         Golomb 0
//	  seat, kind        7 bits, 2 bits
//	  data              length (Golomb 1) and bytes
//	  more              1 bit
type Up struct {
	Turn, Sequence uint8
	Hidden         bool // its game is not running
	Unfit          bool // it would not make a good member
	Missing        bool
	Holds          Near
	// First and Frame are the first action's. Each action's own frame counts from that one.
	First, Frame Near
	Actions      []stream.Seated
}

// Append encodes the datagram.
func (u *Up) Append(dst []byte) []byte {
	var w wire.Writer
	w.Reset(dst)
	w.Uint(KindUp, 8)
	w.Uint(uint64(u.Turn), TurnBits)
	w.Uint(uint64(u.Sequence), SequenceBits)
	w.Bool(u.Hidden)
	w.Bool(u.Unfit)
	w.Bool(u.Missing)
	if u.Missing {
		w.Uint(uint64(u.Holds), nearBits)
	}
	last := 0
	for i, a := range u.Actions {
		w.Bool(true)
		if i == 0 {
			w.Uint(uint64(u.First), nearBits)
			w.Uint(uint64(u.Frame), nearBits)
		}
		w.Golomb(uint64(a.Frame-last), 0)
		last = a.Frame
		w.Uint(uint64(a.Seat), 7)
		w.Uint(uint64(a.Kind), 2)
		w.Golomb(uint64(len(a.Data)), 1)
		w.Raw(a.Data)
	}
	w.Bool(false)
	return w.Bytes()
}

// Read decodes a datagram, into fresh memory, and reports whether it was well formed.
func (u *Up) Read(data []byte) bool {
	var r wire.Reader
	r.Reset(data)
	r.Uint(8)
	*u = Up{Turn: uint8(r.Uint(TurnBits)), Sequence: uint8(r.Uint(SequenceBits)), Hidden: r.Bool(), Unfit: r.Bool(), Missing: r.Bool()}
	if u.Missing {
		u.Holds = Near(r.Uint(nearBits))
	}
	for frame := 0; r.Bool(); {
		if len(u.Actions) == 0 {
			u.First = Near(r.Uint(nearBits))
			u.Frame = Near(r.Uint(nearBits))
		}
		frame += min(stream.Count(&r, 0), protocol.MaxLead)
		a := stream.Seated{Seat: int(r.Uint(7)), Action: stream.Action{Frame: frame, Kind: stream.Kind(r.Uint(2))}}
		size := stream.Count(&r, 1)
		if size > protocol.MaxAction {
			return false
		}
		a.Data = make([]byte, size)
		r.Raw(a.Data)
		u.Actions = append(u.Actions, a)
	}
	return r.Finish() == nil
}
