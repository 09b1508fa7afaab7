package workload

import (
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

// traffic counts one peer's datagrams.
type traffic struct {
	bytes, packets     int // sent, lost ones included
	bytesIn, packetsIn int
	// Of the packets that it sent, those that arrived, and what WebRTC added to them.
	delivered, overhead int
}

// count sees each datagram as it arrives.
func (m *match[I]) count(from, to *locksteptest.Peer[world[I], I], data []byte) bool {
	sender, receiver := &m.traffic[from.Config.Self], &m.traffic[to.Config.Self]
	sender.delivered++
	sender.overhead += netsim.IPBytes(len(data)) - len(data)
	receiver.packetsIn++
	receiver.bytesIn += len(data)
	if m.host.is(to) {
		m.host.receive(from.Config.Self, data)
	}
	return true
}

// with adds the counts that the simulator keeps.
func (t traffic) with(bytesSent, packetsSent int) traffic {
	t.bytes, t.packets = bytesSent, packetsSent
	return t
}

// kilobitsSince returns what went up in IP packets. A lost one is given the mean overhead of the rest.
func (t traffic) kilobitsSince(start traffic) float64 {
	overhead := float64(t.overhead-start.overhead) / float64(max(1, t.delivered-start.delivered))
	acknowledgements := (t.packetsIn - start.packetsIn) * netsim.AckIPBytes
	return (float64(t.bytes-start.bytes+acknowledgements) + overhead*float64(t.packets-start.packets)) * 8 / 1000
}
