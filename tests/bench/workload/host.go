package workload

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
)

// A host is a dedicated one. It keeps every call to its engine, so that the engine can be timed
// afterwards with no simulator around it.
type host[I input[I]] struct {
	*locksteptest.Peer[world[I], I]
	traffic    *traffic
	calls      []hostCall
	start, end *hostReading // at the first and last frames that are measured
}

// A hostCall is a Receive, with no data a Connect, and with no peer an Update.
type hostCall struct {
	at   time.Duration
	peer lockstep.PeerID
	data []byte
}

type hostReading struct {
	at           time.Duration
	frame, calls int
	traffic
}

func (m *match[I]) addHost() error {
	cfg := m.Config
	cfg.Self, cfg.Create, cfg.Dedicated = lockstep.PeerID(m.Peers+1), true, true
	peer, err := m.room.Add(newWorld[I](m.StateBytes, nil), cfg)
	m.host = &host[I]{Peer: peer, traffic: &m.traffic[cfg.Self]}
	return err
}

// is may be called on a nil host.
func (h *host[I]) is(peer *locksteptest.Peer[world[I], I]) bool { return h != nil && h.Peer == peer }

func (h *host[I]) connect(peer lockstep.PeerID) { h.calls = append(h.calls, hostCall{peer: peer}) }

func (h *host[I]) update() { h.calls = append(h.calls, hostCall{at: h.Now()}) }

func (h *host[I]) receive(from lockstep.PeerID, data []byte) {
	h.calls = append(h.calls, hostCall{h.Now(), from, bytes.Clone(data)})
}

// note follows each Update, and is given the frames to measure between.
func (h *host[I]) note(first, last int) {
	h.Events = h.Events[:0]
	switch {
	case h.start == nil && h.Frame() > first:
		h.start = h.read()
	case h.end == nil && h.Frame() >= last:
		h.end = h.read()
	}
}

func (h *host[I]) read() *hostReading {
	return &hostReading{h.Now(), h.Frame(), len(h.calls), h.traffic.with(h.BytesSent, h.PacketsSent)}
}

// upload returns kilobits a second.
func (h *host[I]) upload() float64 {
	return h.end.kilobitsSince(h.start.traffic) / (h.end.at - h.start.at).Seconds()
}

// time makes the same calls to a new engine, and returns its microseconds a frame. Each stretch of
// calls counts at its best of a few runs, which leaves out the machine's other work.
func (h *host[I]) time(stateBytes int) (float64, error) {
	const runs, stretch = 3, 200
	best := make([]time.Duration, (h.end.calls-h.start.calls+stretch-1)/stretch)
	for i := range best {
		best[i] = math.MaxInt64
	}
	for range runs {
		engine, err := lockstep.New(newWorld[I](stateBytes, nil), h.Config)
		if err != nil {
			return 0, err
		}
		sent := h.replay(engine, h.calls[:h.start.calls])
		for i := range best {
			from := h.start.calls + i*stretch
			began := time.Now()
			sent += h.replay(engine, h.calls[from:min(from+stretch, h.end.calls)])
			best[i] = min(best[i], time.Since(began))
		}
		sent += h.replay(engine, h.calls[h.end.calls:])
		if sent != h.BytesSent {
			return 0, fmt.Errorf("the host sent %d bytes in the match, and %d when it was timed", h.BytesSent, sent)
		}
	}
	var sum time.Duration
	for _, took := range best {
		sum += took
	}
	return float64(sum) / float64(time.Microsecond) / float64(max(1, h.end.frame-h.start.frame)), nil
}

func (h *host[I]) replay(engine *lockstep.Engine[world[I], I], calls []hostCall) (sent int) {
	for _, c := range calls {
		switch {
		case c.peer == 0:
			_, _ = engine.Update(c.at) // A failure shows in the bytes sent.
		case c.data == nil:
			engine.Connect(c.peer)
			continue
		default:
			engine.Receive(c.peer, c.data, c.at)
		}
		for _, datagram := range engine.Outgoing() {
			sent += len(datagram.Data)
		}
	}
	return sent
}
