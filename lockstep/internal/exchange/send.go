package exchange

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

const (
	// packetWeight is what the actions of one packet may weigh. The rest is for the header.
	packetWeight = protocol.MaxDatagram - 64
	// A link with more jitter than this needs more samples to set a clock by.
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
	x.quietUntil = now + protocol.Heartbeat
	x.quietBefore = horizon
	for _, l := range x.Links {
		if x.isDue(l, now, horizon, lastAction) {
			x.sendInputs(l, now, horizon, lastAction)
		}
		overdue = overdue || now-l.mutualAt > 2*l.interval
		// Most ticks send nothing, so work out how long that will last.
		if l.repeats > 0 || l.sentHorizon <= lastAction {
			x.quietUntil = now
		}
		x.quietUntil = min(x.quietUntil, l.sentAt+l.interval-x.early, l.mutualAt+2*l.interval, l.ackedAt+2*protocol.Heartbeat)
	}
	if overdue && len(x.Links) > 1 {
		x.askNeighbours(now)
	}
}

// HasBacklog reports whether some peer that is in touch has much of this peer's streams still to get.
func (x *Exchange) HasBacklog(now time.Duration) bool {
	for _, l := range x.Links {
		if l.Direct(now) && x.log.Weight(x.self.Seats, l.Acked, protocol.Never) > packetWeight/2 {
			return true
		}
	}
	return false
}

func (x *Exchange) isDue(l *Link, now time.Duration, horizon, lastAction int) bool {
	since := now - l.sentAt + x.early
	switch {
	case since >= l.interval:
		return true
	case l.Congested(now):
		return false
	case l.owesAck:
		return true
	case l.indirect(now) || x.Every > 0:
		return false
	case horizon > l.sentHorizon && (lastAction >= l.sentHorizon || l.interval <= x.period):
		return x.reach(l, horizon) > l.sentHorizon || since >= x.period
	case l.repeats > 0 && lastAction >= l.Acked:
		return since >= min(x.period, time.Second/60)
	}
	// With acknowledgements missing, the link is probably down: be there the moment that it is back.
	missing := now - l.ackedAt
	return l.Acked < horizon && missing > 2*(protocol.Heartbeat+l.Jitter)+x.period && missing < protocol.HurryFor && since >= protocol.Heartbeat/4
}

// indirect reports whether the peer has long been getting this peer's streams through others.
func (l *Link) indirect(now time.Duration) bool {
	return l.via != nil && now-l.mutualAt > protocol.HurryFor && now-l.vouchedAt < protocol.SuspectAfter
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
		l.ackedAt = max(l.ackedAt, now-protocol.Heartbeat)
	}
	l.sentHorizon = to
	l.sentAt = now
	l.owesAck = false
	l.interval = x.interval(l, now)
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
	if l.Congested(now) {
		return protocol.Heartbeat
	}
	if now-l.mutualAt > protocol.HurryFor && l.Measured() {
		return protocol.Heartbeat * 3 / 4
	}
	if x.Every > 0 {
		return min(max(x.Every, x.period), protocol.Heartbeat)
	}
	if l.window == 0 {
		return min(x.period, protocol.Heartbeat)
	}
	room := time.Duration(l.window+x.Delay)*x.period - l.RTT/2 - 2*l.Jitter
	tries := 3 + 30*l.lossOut.share()
	return min(max(time.Duration(float64(room)/tries), x.period), protocol.Heartbeat)
}

func (x *Exchange) header(l *Link, now time.Duration, horizon int) header {
	h := header{
		sender: senderCode(&x.self), receiver: l.Incarnation, horizon: horizon,
		ack: x.log.Horizon(l.Seats), deaf: now-l.heardAt > protocol.DeafAfter,
	}
	// Jitter takes more samples to average out, and a new link has none.
	if since := now - l.timingAt; since >= protocol.TimingEvery || since >= protocol.TimingEvery/6 && (l.Jitter > steadyJitter || l.trips < 8) {
		l.timingAt = now
		h.hasTiming = true
		h.stalled = x.clock.Stalled()
		h.position = x.clock.At(now)
		h.hold = noHold
		if h.ack == l.newest {
			h.hold = max(0, now-l.newestAt)
		}
	}
	if since := now - l.qualityAt; since >= protocol.QualityEvery || since >= protocol.AdviceEvery && (x.Window == 0 || x.Window != l.sentWindow) {
		h.hasQuality = true
		h.count = l.count
		h.loss = l.lossIn.code()
		h.window = x.Window
		h.wantsMarks = x.WantsMarks
		h.offset = max(-2, min(2, x.clock.Seen(l.ID)))
		if l.late >= 2 {
			h.advice = starved
		} else if l.late+l.tight == 0 && !h.deaf {
			h.advice = spare
		}
		l.qualityAt = now
		l.sentWindow = x.Window
		l.late = 0
		l.tight = 0
	}
	if (x.Sum.Frame != l.sentSum || x.Insist) && x.Sum.Frame >= 0 && x.Sum.Frame <= horizon {
		h.hasSum = true
		h.sum = x.Sum
		l.sentSum = x.Sum.Frame
		l.sentMark = max(l.sentMark, x.Sum.Frame)
	}
	// With two members, the acknowledgement says as much as a mark would.
	mark := min(x.Confirmed, horizon)
	isOld := time.Duration(mark-l.sentMark)*x.period > protocol.QualityEvery
	if len(x.Links) > 1 && (l.wantsMarks || isOld) {
		h.hasMark = true
		h.mark = mark
		l.sentMark = mark
	}
	return h
}
