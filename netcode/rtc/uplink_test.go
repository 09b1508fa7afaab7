//go:build !js

package rtc

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/pion/transport/v5"
	"github.com/stretchr/testify/assert"

	"github.com/instep-netcode/instep/netcode/internal/testnet"
)

// uplink is a bottleneck with a queue, in front of a host.
type uplink struct {
	Net
	bitsPerSecond int
	queue         time.Duration
	loss          float64

	mu      sync.Mutex
	random  *rand.Rand
	free    time.Time // when the queue will be empty
	offered int       // IP bytes
}

func newUplink(t *testing.T, host Net, bitsPerSecond int, queue time.Duration, loss float64) *uplink {
	const seed = 1
	t.Log("seed", seed)
	return &uplink{Net: host, bitsPerSecond: bitsPerSecond, queue: queue, loss: loss, random: rand.New(rand.NewPCG(seed, 0))}
}

func (u *uplink) ListenUDP(network string, address *net.UDPAddr) (transport.UDPConn, error) {
	socket, err := u.Net.ListenUDP(network, address)
	return queuedSocket{socket, u}, err
}

func (u *uplink) duration(size int) time.Duration {
	return time.Duration(8*size) * time.Second / time.Duration(u.bitsPerSecond)
}

// enqueue returns how long a packet waits, and whether it gets through.
func (u *uplink) enqueue(size int) (time.Duration, bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.offered += size
	wait := max(time.Until(u.free), 0)
	if wait > u.queue {
		return 0, false
	}
	wait += u.duration(size)
	u.free = time.Now().Add(wait)
	return wait, u.random.Float64() >= u.loss
}

func (u *uplink) offeredBytes() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.offered
}

type queuedSocket struct {
	transport.UDPConn
	uplink *uplink
}

func (s queuedSocket) WriteTo(packet []byte, to net.Addr) (int, error) {
	const ipAndUDP = 28
	wait, passes := s.uplink.enqueue(ipAndUDP + len(packet))
	if passes {
		kept := bytes.Clone(packet)
		time.AfterFunc(wait, func() { _, _ = s.UDPConn.WriteTo(kept, to) }) // the socket may have closed
	}
	return len(packet), nil
}

const (
	piece       = 1000
	pieceOnWire = piece + 97
)

// stream sends numbered pieces at a multiple of the uplink's rate, and returns how many the link took.
func stream(from *end, u *uplink, load float64, pieces int) (taken int) {
	for i := range pieces {
		if from.Send(binary.BigEndian.AppendUint32(make([]byte, piece-4), uint32(i))) {
			taken++
		}
		time.Sleep(time.Duration(float64(u.duration(pieceOnWire)) / load))
	}
	return taken
}

func TestSCTPAddsLittleToAFullUplink(t *testing.T) {
	for load, most := range map[float64]float64{0.9: 1.05, 1.1: 1.3} {
		virtual(t, func(t *testing.T, _ *testnet.Net, a, _ *end) {
			u := newUplink(t, a.host, 256_000, time.Second, 0.005)
			a.uplink = u
			a.open(t, Config{})
			a.works(t, Direct, 2*time.Second)
			const pieces = 660 // about 20 seconds
			before := u.offeredBytes()
			stream(a, u, load, pieces)
			assert.Less(t, float64(u.offeredBytes()-before)/(pieces*pieceOnWire), most, "at %v times the rate", load)
			assert.Len(t, a.sent(offer), 1, "ICE took the queue for an outage")
		})
	}
}

func TestTenMegabytesCrossAFastLineInTwoSeconds(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	virtual(t, func(t *testing.T, _ *testnet.Net, a, b *end) {
		u := newUplink(t, a.host, 50_000_000, 50*time.Millisecond, 0.005)
		a.uplink = u
		a.open(t, Config{})
		a.works(t, Direct, 2*time.Second)
		const pieces = 10_000_000 / piece
		assert.Equal(t, pieces, stream(a, u, 0.95, pieces))
		time.Sleep(8 * testnet.Delay)
		b.locked(func() { assert.GreaterOrEqual(t, len(b.received), pieces*995/1000, "SCTP held some back") })
	})
}
