package transfer

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// laneSpan is how many pieces may follow the first that has not arrived. It is as many as a receipt can list.
const laneSpan = 2048

// A flight is a piece that has been sent.
type flight struct {
	data   []byte
	sentAt time.Duration
	state  flightState
	resent bool
	// The loads under which it left: of its reader's window, and of the uplink's.
	own, all load
}

type flightState uint8

const (
	flying flightState = iota
	lost               // it must be sent again
	arrived
)

func (f *flight) cost() int { return len(f.data) + pieceOverhead }

// An outLane is the sending end of a reliable run of bytes.
type outLane struct {
	unsent  []byte
	first   uint32 // the number of flights[0]
	flights []flight
	lost    int // flights in that state
}

func (l *outLane) isEmpty() bool { return len(l.unsent)+len(l.flights) == 0 }

// nextSize returns the size of the piece that take would give, or 0 if there is none.
func (l *outLane) nextSize(most int) int {
	if l.lost > 0 {
		return len(l.flights[l.firstLost()].data)
	}
	if len(l.flights) == laneSpan {
		return 0
	}
	return min(len(l.unsent), most)
}

func (l *outLane) firstLost() int {
	return slices.IndexFunc(l.flights, func(f flight) bool { return f.state == lost })
}

// take returns the next piece to send, given its size and its flight: the oldest that is lost, or else a new one.
func (l *outLane) take(size int, f flight) (number uint32, data []byte) {
	if l.lost > 0 {
		i := l.firstLost()
		f.data = l.flights[i].data
		f.resent = true
		l.flights[i] = f
		l.lost--
		return l.first + uint32(i), l.flights[i].data
	}
	data = l.unsent[:size]
	l.unsent = l.unsent[size:]
	f.data = data
	l.flights = append(l.flights, f)
	return l.first + uint32(len(l.flights)-1), data
}

// fits reports whether a receipt lists only pieces that have been sent.
func (l *outLane) fits(r protocol.Received) bool { return r.Next <= l.first+uint32(len(l.flights)) }

// acknowledge calls arrive for each piece that a receipt is the first to list.
func (l *outLane) acknowledge(r protocol.Received, arrive func(flight)) {
	for i := range l.flights {
		f, place := &l.flights[i], int64(l.first)+int64(i)-int64(r.Next)
		if place >= int64(8*len(r.Later)) {
			break
		}
		if f.state == arrived || place >= 0 && r.Later[place/8]>>(place%8)&1 == 0 {
			continue
		}
		arrive(*f)
		if f.state == lost {
			l.lost--
		}
		f.state = arrived
	}
	for len(l.flights) > 0 && l.flights[0].state == arrived {
		l.flights = l.flights[1:]
		l.first++
	}
}

// giveUp calls lose for each piece still flying that was sent before the time.
func (l *outLane) giveUp(before time.Duration, lose func(flight)) {
	for i := range l.flights {
		if f := &l.flights[i]; f.state == flying && f.sentAt < before {
			lose(*f)
			f.state = lost
			l.lost++
		}
	}
}

// An inLane is the receiving end.
type inLane struct {
	next   uint32
	early  [][]byte // early[i] is piece next+i, or nil
	unread []byte
}

func (l *inLane) add(number uint32, data []byte) {
	if number < l.next || number-l.next >= laneSpan || len(data) == 0 {
		return
	}
	place := int(number - l.next)
	l.early = append(l.early, make([][]byte, max(0, place+1-len(l.early)))...)
	l.early[place] = data
	for len(l.early) > 0 && l.early[0] != nil {
		l.unread = append(l.unread, l.early[0]...)
		l.early = l.early[1:]
		l.next++
	}
}

func (l *inLane) received() protocol.Received {
	r := protocol.Received{Next: l.next, Later: make([]byte, (len(l.early)+7)/8)}
	for i, data := range l.early {
		if data != nil {
			r.Later[i/8] |= 1 << (i % 8)
		}
	}
	return r
}
