package guestlink

import (
	"math"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

const (
	positionSteps = 8
	// MaxFrames is the most bytes of the log that a Down has room for.
	MaxFrames = protocol.MaxDatagram - 32
)

// A Down is a gateway's datagram to one guest, least significant bit first:
//
//	kind, turn          8 bits, 6 bits
//	end                 the gateway's confirmed frame (low 16 bits)
//	unsettled           how far before that the log is final (Golomb 2)
//	received            1 bit; if set, how many of the guest's actions have come (low 16 bits)
//	echo                1 bit; if set, the sequence of the guest's latest datagram (6 bits), the gateway's
//	                    clock when that came, less end, in eighths of a frame (zigzag, Golomb 5), and
//	                    the milliseconds since (Golomb 4)
//	frames              from the next whole byte: the log up to end, as stream.AppendFrames writes it.
//	                    It is left out if it does not fit.
type Down struct {
	Turn        uint8
	End         Near
	Unsettled   int
	HasReceived bool
	Received    Near
	HasEcho     bool
	Echo        Echo
	Frames      []byte
}

// An Echo tells a guest when one of its datagrams came.
type Echo struct {
	Sequence uint8
	Lead     float64 // of the gateway's clock over End, in frames
	Hold     time.Duration
}

// Append encodes the datagram.
func (d *Down) Append(dst []byte) []byte {
	var w wire.Writer
	w.Reset(dst)
	w.Uint(KindDown, 8)
	w.Uint(uint64(d.Turn), TurnBits)
	w.Uint(uint64(d.End), nearBits)
	w.Golomb(uint64(d.Unsettled), 2)
	w.Bool(d.HasReceived)
	if d.HasReceived {
		w.Uint(uint64(d.Received), nearBits)
	}
	w.Bool(d.HasEcho)
	if d.HasEcho {
		w.Uint(uint64(d.Echo.Sequence), SequenceBits)
		w.Golomb(stream.Zigzag(int64(math.Ceil(d.Echo.Lead*positionSteps))), 5)
		w.Golomb(uint64(max(0, d.Echo.Hold.Milliseconds())), 4)
	}
	return append(w.Bytes(), d.Frames...)
}

// Read decodes a datagram, whose frames it leaves in data, and reports whether it was well formed.
func (d *Down) Read(data []byte) bool {
	var r wire.Reader
	r.Reset(data)
	r.Uint(8)
	*d = Down{Turn: uint8(r.Uint(TurnBits)), End: Near(r.Uint(nearBits)), Unsettled: stream.Count(&r, 2), HasReceived: r.Bool()}
	if d.HasReceived {
		d.Received = Near(r.Uint(nearBits))
	}
	d.HasEcho = r.Bool()
	if d.HasEcho {
		d.Echo.Sequence = uint8(r.Uint(SequenceBits))
		d.Echo.Lead = float64(stream.Unzigzag(uint64(stream.Count(&r, 5)))) / positionSteps
		d.Echo.Hold = time.Duration(stream.Count(&r, 4)) * time.Millisecond
	}
	d.Frames = data[len(data)-r.Remaining()/8:]
	return r.Err() == nil
}

// Low returns the low bits of a turn or a sequence.
func Low(n int) uint8 { return uint8(n & (1<<TurnBits - 1)) }
