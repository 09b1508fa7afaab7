package exchange

import (
	"cmp"
	"math"
	"math/bits"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// longAgo stands for a time at which something has never happened.
const longAgo = -time.Duration(1) << 60

// Traffic counts datagrams' payloads.
type Traffic struct{ BytesSent, BytesReceived, PacketsSent, PacketsReceived int }

type sending struct {
	horizon     int
	first, last time.Duration
}

// A Link is what this member knows of its way to another.
type Link struct {
	protocol.Member
	Traffic
	Acked       int           // it holds this peer's streams up to here
	Confirmed   int           // it has said that it has confirmed the log up to here
	RTT, Jitter time.Duration // smoothed

	// Receiving.
	newest     int           // the highest horizon that came directly
	newestAt   time.Duration // when it first did
	heardAt    time.Duration
	mutualAt   time.Duration // when a packet last showed that it hears this peer too
	ackedAt    time.Duration // when Acked last grew, or had no need to
	best       time.Duration // the lowest round trip ever
	trips      int           // round trips measured
	lossIn     lossMeter
	late       int // arrivals after their frame was due, since the last advice
	tight      int // arrivals with less than a frame to spare
	owesAck    bool
	congestion congestion

	// What it has reported.
	lossOut    lossCode
	window     int
	wantsMarks bool
	advice     advice
	starved    uint16 // one bit for each of the latest reports

	// Sending.
	sentHorizon                   int
	sentAt, timingAt, qualityAt   time.Duration
	interval                      time.Duration // between packets that bring no action
	sentWindow, sentSum, sentMark int
	repeats                       int
	count                         uint8
	sendings                      [128]sending // by horizon

	// Forwarding.
	vouchedAt, askedAt, askedAllAt time.Duration
	via                            *Link
	turn                           int
}

// Loss returns the share of this peer's packets that do not arrive.
func (l *Link) Loss() float64 { return l.lossOut.share() }

// Direct reports whether packets have lately gone both ways on the link itself.
func (l *Link) Direct(now time.Duration) bool { return now-l.mutualAt < protocol.DirectFor+2*l.Jitter }

// Silence returns for how long the peer has been out of touch by every route.
func (l *Link) Silence(now time.Duration) time.Duration { return now - max(l.mutualAt, l.vouchedAt) }

// Via returns the neighbour through which the peer is reached, or 0 if the link itself serves or none does.
func (l *Link) Via(now time.Duration) protocol.PeerID {
	if l.via == nil || l.Direct(now) || now-l.vouchedAt > 2*protocol.SuspectAfter {
		return 0
	}
	return l.via.Peer
}

// Queue returns for how long packets stand in a queue on the link, if that is more than jitter explains.
func (l *Link) Queue() time.Duration { return l.congestion.queue }

// Congested reports whether they do, or lately did.
func (l *Link) Congested(now time.Duration) bool { return now < l.congestion.until }

// Measured reports whether RTT is more than a guess.
func (l *Link) Measured() bool { return l.trips > 0 }

// Starved reports whether the peer keeps getting this peer's inputs too late.
func (l *Link) Starved() bool { return l.advice == starved && bits.OnesCount16(l.starved) >= 2 }

// Spare reports whether the peer gets every input at least a frame early.
func (l *Link) Spare() bool { return l.advice == spare }

// measure takes the echo of a horizon. It returns the round trip if that is fit to set a clock by.
func (l *Link) measure(ack int, hold, at time.Duration) (rtt time.Duration, clean bool) {
	s := &l.sendings[uint(ack)%uint(len(l.sendings))]
	if hold < 0 || s.horizon != ack || at-s.first-hold < -time.Millisecond {
		return 0, false
	}
	// A horizon sent more than once may have arrived by a later sending, which would make the trip seem long.
	rtt = min(max(0, at-s.first-hold), protocol.LongestTrip)
	l.trips++
	l.best = min(cmp.Or(l.best, rtt), rtt)
	if l.trips == 1 {
		l.RTT = rtt
		l.congestion.note(rtt, rtt, 0, at)
		return rtt, s.first == s.last
	}
	miss := min(rtt, 2*l.RTT+50*time.Millisecond) - l.RTT
	clean = s.first == s.last && miss <= 4*l.Jitter+20*time.Millisecond
	weight := time.Duration(min(l.trips, 8))
	if miss < -l.RTT/4 {
		weight = 2 // only a slow sample can be a fluke
	}
	l.RTT += miss / weight
	l.Jitter += (miss.Abs() - l.Jitter) / 8
	l.congestion.note(rtt, l.RTT, l.Loss(), at)
	return rtt, clean
}

// A lossCode n stands for a share of n*n/400: fine steps for the small losses that change the policy.
type lossCode uint8

func (c lossCode) share() float64 { return float64(c) * float64(c) / 400 }

// A lossMeter compares the packets received with the count that their sender reports.
type lossMeter struct {
	received   int
	count      uint8
	at         time.Duration
	sent, lost float64 // fading sums
}

func (m *lossMeter) report(count uint8, at time.Duration) {
	const fade, wraps = 0.93, 3 * time.Second
	if sent := int(count - m.count); at-m.at < wraps {
		m.sent = m.sent*fade + float64(sent)
		m.lost = m.lost*fade + float64(sent-m.received)
	}
	m.received = 0
	m.count = count
	m.at = at
}

func (m *lossMeter) code() lossCode {
	const prior = 40 // packets, so that one early loss does not count for much
	return lossCode(min(15, math.Sqrt(400*max(0, m.lost)/(m.sent+prior))+0.5))
}
