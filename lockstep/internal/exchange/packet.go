package exchange

import (
	"math"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// An input packet, least significant bit first:
//
//	1                       1 bit
//	sender's incarnation         doubled, plus the low bit of its revision; Golomb 0
//	receiver's incarnation       Golomb 0
//	horizon                 low 16 bits
//	ack - horizon           zigzag, Golomb 3
//	extras                  1 bit; if set, 1 bit each for deaf, timing, quality, checksum and mark
//	  timing                hold + 1 in ms (Golomb 6); stalled (1 bit), or else
//	                        horizon - position in 32nds of a frame (zigzag, Golomb 7)
//	  quality               packets sent (low 8 bits), loss (4 bits), advice (2 bits), wants marks (1 bit),
//	                        window (Golomb 6), the offset that the sender sees, in 32nds of a frame (zigzag, Golomb 2)
//	  checksum              horizon - frame (Golomb 4), low 16 bits of the sum
//	  mark                  horizon - the sender's confirmed frame (Golomb 3)
//	actions                 all that are unacknowledged, as package stream codes them

const (
	frameBits     = 16
	positionSteps = 32
	noHold        = -time.Millisecond
)

// advice tells a sender how its inputs have been arriving.
type advice uint8

const (
	inTime  advice = iota
	starved        // too late, more than once
	spare          // all at least a frame early
)

type header struct {
	sender, receiver int // its senderCode, and the other's incarnation
	horizon, ack     int
	deaf             bool // the sender has not heard the receiver lately

	hasTiming, stalled bool
	hold               time.Duration // since the packet whose horizon is ack arrived
	position           float64

	hasQuality bool
	count      uint8
	loss       lossCode
	advice     advice
	wantsMarks bool
	window     int
	offset     float64

	hasSum bool
	sum    Sum

	hasMark bool
	mark    int
}

// senderCode tells which seats a packet has actions of. One bit of the revision is enough: the next is granted
// only once every member holds all that was sent under the last, so older packets bring nothing.
func senderCode(m *protocol.Member) int { return m.Incarnation<<1 | m.Revision&1 }

// A Sum is the checksum of the confirmed state at a frame, as packets carry it.
type Sum struct {
	Frame int
	Value uint16
}

// A Field is one named run of bits in a packet.
type Field struct {
	Name  string
	Bits  int
	Value uint64
}

// A fieldWriter writes a header, and can list what it wrote.
type fieldWriter struct {
	wire.Writer
	list *[]Field
	end  int
}

func (w *fieldWriter) note(name string, value uint64) {
	if w.list != nil {
		w.addField(name, value)
	}
}

func (w *fieldWriter) addField(name string, value uint64) {
	*w.list = append(*w.list, Field{name, w.Len() - w.end, value})
	w.end = w.Len()
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func (h *header) write(w *fieldWriter) {
	w.Bool(true)
	w.note("kind", 1)
	w.Golomb(uint64(h.sender), 0)
	w.Golomb(uint64(h.receiver), 0)
	w.note("incarnations", uint64(h.sender))
	w.Uint(uint64(h.horizon), frameBits)
	w.note("horizon", uint64(h.horizon))
	w.Golomb(stream.Zigzag(int64(h.ack-h.horizon)), 3)
	w.note("ack", uint64(h.ack))
	extras := bit(h.deaf) | bit(h.hasTiming)<<1 | bit(h.hasQuality)<<2 | bit(h.hasSum)<<3 | bit(h.hasMark)<<4
	w.Bool(extras != 0)
	if extras != 0 {
		w.Uint(extras, 5)
	}
	w.note("extras", extras)
	if h.hasTiming {
		w.Golomb(uint64((h.hold-noHold+time.Millisecond/2)/time.Millisecond), 6)
		w.Bool(h.stalled)
		if !h.stalled {
			writeFraction(&w.Writer, float64(h.horizon)-h.position, 7)
		}
		w.note("timing", uint64(max(0, h.position)))
	}
	if h.hasQuality {
		w.Uint(uint64(h.count)|uint64(h.loss)<<8|uint64(h.advice)<<12|bit(h.wantsMarks)<<14, 15)
		w.Golomb(uint64(h.window), 6)
		writeFraction(&w.Writer, h.offset, 2)
		w.note("quality", uint64(h.loss))
	}
	if h.hasSum {
		w.Golomb(uint64(h.horizon-h.sum.Frame), 4)
		w.Uint(uint64(h.sum.Value), 16)
		w.note("checksum", uint64(h.sum.Value))
	}
	if h.hasMark {
		w.Golomb(uint64(h.horizon-h.mark), 3)
		w.note("mark", uint64(h.mark))
	}
}

// read takes the horizon to be the one nearest to expected.
func (h *header) read(r *wire.Reader, expected int) {
	r.Bool()
	h.sender = stream.Count(r, 0)
	h.receiver = stream.Count(r, 0)
	h.horizon = readFrame(r, expected)
	h.ack = h.horizon + readSigned(r, 3)
	if !r.Bool() {
		return
	}
	extras := r.Uint(5)
	h.deaf = extras&1 != 0
	h.hasTiming = extras&2 != 0
	h.hasQuality = extras&4 != 0
	h.hasSum = extras&8 != 0
	h.hasMark = extras&16 != 0
	if h.hasTiming {
		h.hold = time.Duration(stream.Count(r, 6))*time.Millisecond + noHold
		h.stalled = r.Bool()
		if !h.stalled {
			h.position = float64(h.horizon) - readFraction(r, 7)
		}
	}
	if h.hasQuality {
		packed := r.Uint(15)
		h.count = uint8(packed)
		h.loss = lossCode(packed >> 8 & 15)
		h.advice = advice(packed >> 12 & 3)
		h.wantsMarks = packed>>14 != 0
		h.window = min(stream.Count(r, 6), protocol.MaxLead)
		h.offset = readFraction(r, 2)
	}
	if h.hasSum {
		h.sum.Frame = h.horizon - stream.Count(r, 4)
		h.sum.Value = uint16(r.Uint(16))
		h.mark = h.sum.Frame // Only a confirmed frame has a checksum.
	}
	if h.hasMark {
		h.mark = h.horizon - stream.Count(r, 3)
	}
}

func readFrame(r *wire.Reader, near int) int {
	return near + int(int16(r.Uint(frameBits)-uint64(near)))
}

func writeFraction(w *wire.Writer, frames float64, order int) {
	w.Golomb(stream.Zigzag(int64(math.Round(frames*positionSteps))), order)
}

func readFraction(r *wire.Reader, order int) float64 {
	return float64(readSigned(r, order)) / positionSteps
}

func readSigned(r *wire.Reader, order int) int {
	return int(stream.Unzigzag(uint64(stream.Count(r, order))))
}
