package exchange

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

const (
	// Heartbeat is the longest gap between packets on a link.
	Heartbeat = 2 * time.Second / 15

	packetWeight = MaxDatagram - 64 // of actions; the rest is for the header
	timingEvery  = 300 * time.Millisecond
	qualityEvery = time.Second
	adviceEvery  = 250 * time.Millisecond // where inputs must arrive in time
	hurryFor     = 1500 * time.Millisecond
	steadyJitter = 4 * time.Millisecond
)

// Send queues the packets that are due.
func (x *Exchange) Send(now time.Duration) {
	if now >= x.quietUntil || !x.log.Quiet(x.quietBefore) {
		x.sendDue(now)
	}
}

func (x *Exchange) sendDue(now time.Duration) {
	horizon, lastAction, overdue := x.log.Horizon(x.self.Seats), x.log.Last(x.self.Seats), false
	x.quietUntil, x.quietBefore = now+Heartbeat, horizon
	for _, l := range x.Links {
		if x.isDue(l, now, horizon, lastAction) {
			x.sendInputs(l, now, horizon, lastAction)
		}
		overdue = overdue || now-l.mutualAt > 2*l.interval
		// Most ticks send nothing, so work out how long that will last.
		if l.repeats > 0 || l.sentHorizon <= lastAction {
			x.quietUntil = now
		}
		x.quietUntil = min(x.quietUntil, l.sentAt+l.interval-x.early, l.mutualAt+2*l.interval, l.ackedAt+2*Heartbeat)
	}
	if overdue && len(x.Links) > 1 {
		x.askNeighbours(now)
	}
}

// Congested reports whether some peer that is in touch has much of this peer's streams still to get.
func (x *Exchange) Congested(now time.Duration) bool {
	for _, l := range x.Links {
		if l.Direct(now) && x.log.Weight(x.self.Seats, l.Acked, stream.Never) > packetWeight/2 {
			return true
		}
	}
	return false
}

func (x *Exchange) isDue(l *Link, now time.Duration, horizon, lastAction int) bool {
	since := now - l.sentAt + x.early
	switch {
	case since >= l.interval || l.owesAck:
		return true
	case l.indirect(now):
		return false
	case horizon > l.sentHorizon && (lastAction >= l.sentHorizon || l.interval <= x.period):
		return x.reach(l, horizon) > l.sentHorizon || since >= x.period
	case l.repeats > 0 && lastAction >= l.Acked:
		return since >= min(x.period, time.Second/60)
	}
	// With acknowledgements missing, the link is probably down: be there the moment that it is back.
	missing := now - l.ackedAt
	return l.Acked < horizon && missing > 2*(Heartbeat+l.Jitter)+x.period && missing < hurryFor && since >= Heartbeat/4
}

// indirect reports whether the peer has long been getting this peer's streams through others.
func (l *Link) indirect(now time.Duration) bool {
	return l.via != nil && now-l.mutualAt > hurryFor && now-l.vouchedAt < SuspectAfter
}

// reach returns the horizon of a packet: lower than the streams' if their backlog does not fit.
func (x *Exchange) reach(l *Link, horizon int) int {
	return x.log.Fit(x.self.Seats, min(horizon, max(l.Acked, x.log.First())), horizon, packetWeight)
}

func (x *Exchange) sendInputs(l *Link, now time.Duration, horizon, lastAction int) {
	from, to := min(horizon, max(l.Acked, x.log.First())), horizon
	if l.indirect(now) {
		to = from // only a probe
	} else if lastAction >= from {
		to = x.reach(l, horizon)
	}
	if lastAction >= l.sentHorizon {
		l.repeats = repeatsFor(l.lossOut)
	} else {
		l.repeats = max(0, l.repeats-1)
	}
	l.count++
	x.last = x.header(l, now, to)

	var w fieldWriter
	w.Reset(x.out.Buffer())
	x.last.write(&w)
	x.log.Write(&w.Writer, x.self.Seats, from, to)
	x.lastSize = w.Len()
	x.send(l, w.Bytes())

	if s := &l.sendings[uint(to)%uint(len(l.sendings))]; s.horizon == to {
		s.last = now
	} else {
		*s = sending{to, now, now}
	}
	if l.Acked >= l.sentHorizon {
		l.ackedAt = max(l.ackedAt, now-Heartbeat)
	}
	l.sentHorizon, l.sentAt, l.owesAck, l.interval = to, now, false, x.interval(l, now)
}

func (x *Exchange) send(l *Link, data []byte) {
	l.BytesSent += len(data)
	l.PacketsSent++
	x.out.Add(l.Peer, data)
}

// repeatsFor returns on how many further ticks a new action is sent. Even a clean link gets one, since
// an action that waits for the next heartbeat is shown wrong for eight frames.
func repeatsFor(loss lossCode) int {
	switch share := loss.share(); {
	case share > 0.07:
		return 3
	case share > 0.03:
		return 2
	}
	return 1
}

// interval spreads enough tries over the time for which the peer can run without news.
func (x *Exchange) interval(l *Link, now time.Duration) time.Duration {
	if now-l.mutualAt > hurryFor && l.Measured() {
		return Heartbeat * 3 / 4
	}
	if l.window == 0 {
		return min(x.period, Heartbeat)
	}
	room := time.Duration(l.window+x.Delay)*x.period - l.RTT/2 - 2*l.Jitter
	tries := 3 + 30*l.lossOut.share()
	return min(max(time.Duration(float64(room)/tries), x.period), Heartbeat)
}

func (x *Exchange) header(l *Link, now time.Duration, horizon int) header {
	h := header{
		sender: x.self.Tenure, receiver: l.Tenure, horizon: horizon,
		ack: x.log.Horizon(l.Seats), deaf: now-l.heardAt > deafAfter,
	}
	// Jitter takes more samples to average out, and a new link has none.
	if since := now - l.timingAt; since >= timingEvery || since >= timingEvery/6 && (l.Jitter > steadyJitter || l.trips < 8) {
		l.timingAt = now
		h.hasTiming, h.stalled, h.position, h.hold = true, x.clock.Stalled(), x.clock.At(now), noHold
		if h.ack == l.newest {
			h.hold = max(0, now-l.newestAt)
		}
	}
	if since := now - l.qualityAt; since >= qualityEvery || since >= adviceEvery && (x.Window == 0 || x.Window != l.sentWindow) {
		h.hasQuality, h.count, h.loss, h.window = true, l.count, l.lossIn.code(), x.Window
		h.offset = max(-2, min(2, x.clock.Seen(l.Seats.First())))
		if l.late >= 2 {
			h.advice = starved
		} else if l.late+l.tight == 0 && !h.deaf {
			h.advice = spare
		}
		l.qualityAt, l.sentWindow, l.late, l.tight = now, x.Window, 0, 0
	}
	if (x.Sum.Frame != l.sentSum || x.Insist) && x.Sum.Frame >= 0 && x.Sum.Frame <= horizon {
		h.hasSum, h.sum, l.sentSum = true, x.Sum, x.Sum.Frame
	}
	return h
}
