package netsim

import (
	"cmp"
	"time"
)

// A Bottleneck is the narrowest part of a path, such as a home's uplink. It
// sends one packet at a time, in order, while the others wait in a queue. Any
// number of links may share one. The zero value limits nothing.
type Bottleneck struct {
	Rate  int           // bits a second, counted in IP packets; zero is no limit
	Queue time.Duration // a packet that would wait longer is dropped; zero means one second

	used bool
	free time.Duration // when the last packet in the queue will have left
}

// Pass returns the time at which a packet of ipBytes that comes now has left
// the bottleneck, or false if the queue is full and drops it. Time may start
// anywhere, but must not go back.
func (b *Bottleneck) Pass(now time.Duration, ipBytes int) (left time.Duration, ok bool) {
	if b.Rate <= 0 {
		return now, true
	}
	wait := b.Wait(now)
	if wait > cmp.Or(b.Queue, time.Second) {
		return 0, false
	}
	b.used = true
	b.free = now + wait + time.Duration(ipBytes)*8*time.Second/time.Duration(b.Rate)
	return b.free, true
}

// Wait returns how long a packet that came now would stand in the queue.
func (b *Bottleneck) Wait(now time.Duration) time.Duration {
	if !b.used {
		return 0
	}
	return max(0, b.free-now)
}

// IPBytes returns the size of the IPv4 packet in which WebRTC carries a
// datagram of the given size. SCTP pads the datagram to four bytes, and the
// headers of IP, UDP, DTLS and SCTP add 97.
func IPBytes(datagram int) int { return 97 + (datagram+3)&^3 }

// AckIPBytes is what each datagram costs its receiver's uplink on average: SCTP
// acknowledges every second one with a packet of 93 bytes. A [Link] is one
// direction, so it does not count these.
const AckIPBytes = 47
