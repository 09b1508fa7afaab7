package exchange

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const frame = time.Second / 60

type testPeer struct {
	*Exchange
	outbox protocol.Outbox
}

// trio returns peers 1 to 3, in seats 0 to 2 of match 0x1234, whose five-key streams all reach frame 1000.
func trio() (peers [4]*testPeer) {
	keys := []stream.Field{{Bits: 1}, {Bits: 1}, {Bits: 1}, {Bits: 1}, {Bits: 1}}
	for self := range 3 {
		log := stream.NewLog(stream.NewLayout(keys, func([]byte) bool { return true }))
		log.Reset(protocol.Base{Frame: 1000, Inputs: make([][]byte, 3)})
		c, p := clock.New(60, 997, 0), new(testPeer)
		p.Exchange = New(log, &c, &p.outbox, 60)
		p.Window, p.Delay = 60, 2
		r := protocol.Roster{Stamp: protocol.Stamp{Match: 0x1234, Epoch: 2}}
		for seat := range 3 {
			r.Members = append(r.Members, protocol.Member{Peer: protocol.PeerID(seat + 1), ID: protocol.MemberID(seat), Seats: protocol.Seat(seat), Holds: 1000})
		}
		p.Adopt(0, &r, r.Members[self])
		peers[self+1] = p
	}
	return peers
}

// sentTo runs a tick, and returns its datagram for one peer.
func (p *testPeer) sentTo(to protocol.PeerID, now time.Duration) (data []byte) {
	p.Send(now)
	for _, d := range p.outbox.Drain() {
		if d.To == to {
			data = append([]byte(nil), d.Data...)
		}
	}
	return data
}

func (p *testPeer) hear(t *testing.T, from protocol.PeerID, data []byte, at time.Duration) {
	require.Equal(t, protocol.Kept, p.Receive(p.Link(from), data, at).Drop)
}

func TestPacketsAreAsTheProtocolPageSays(t *testing.T) {
	page, err := os.ReadFile("../../../docs/protocol.md")
	require.NoError(t, err)
	pinned := func(name string, data []byte) {
		row := fmt.Sprintf("| %s | `% x` |", name, data)
		assert.True(t, strings.Contains(string(page), row), "the page lacks %s", row)
	}
	peers := trio()
	one, two, three := peers[1], peers[2], peers[3]

	one.Sum = Sum{990, 0xbeef}
	first := one.sentTo(2, 0)
	pinned("every extra", first)
	two.hear(t, 1, first, 0)
	one.hear(t, 2, two.sentTo(1, 0), 0)

	one.log.Append(0, 1000, stream.Input, []byte{0b10001})
	one.log.SetHorizon(protocol.Seat(0), 1001)
	press := one.sentTo(2, frame)
	pinned("a press", press)
	two.hear(t, 1, press, frame)
	require.Equal(t, stream.Action{Frame: 1000, Data: []byte{0b10001}}, two.log.Streams[0].At(0))
	bits := 0
	for _, f := range one.LastPacket() {
		bits += f.Bits
	}
	require.Equal(t, (one.lastSize+7)/8*8, bits)

	// Peer 3 hears only peer 2, and so asks it for seat 0.
	const later = 2 * time.Second
	three.Link(2).mutualAt, two.Link(1).mutualAt = later, later-40*time.Millisecond
	ask := three.sentTo(2, later)
	pinned("an ask", ask)
	two.hear(t, 3, ask, later)
	answer := two.outbox.Drain()[0].Data
	pinned("its answer", answer)
	three.hear(t, 2, answer, later)
	require.Equal(t, two.log.Digest(1001), three.log.Digest(1001))
	require.EqualValues(t, 2, three.Link(1).Via(later))
	require.Equal(t, 40*time.Millisecond, three.Link(1).Silence(later))
}

func TestAPacketOfAnEarlierIncarnationIsStale(t *testing.T) {
	peers := trio()
	old := peers[1].sentTo(2, 0)
	peers[2].Link(1).Incarnation++
	require.Equal(t, protocol.Stale, peers[2].Receive(peers[2].Link(1), old, 0).Drop)
}
