package lockstep_test

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/require"
)

type stick struct {
	Fire bool
	X    int8 `wire:"range=-100..100"`
}

type note struct{ Text string }

type counter struct {
	Sum   uint32
	Notes []string
	Skew  *uint32 `wire:"-"`
}

func (c *counter) Step(f *lockstep.Frame[stick]) {
	for _, in := range f.Inputs() {
		c.Sum = c.Sum*31 + uint32(in.X)
	}
	for _, command := range f.Commands() {
		c.Notes = append(c.Notes, command.Message.(note).Text)
	}
	if c.Skew != nil {
		c.Sum = c.Sum + *c.Skew
		*c.Skew = 0
	}
}

type peer = locksteptest.Peer[counter, stick]

var notes = wire.NewRegistry(note{})

type tape []sim.Record

func (t *tape) Record(r sim.Record) error {
	r.Data = bytes.Clone(r.Data)
	*t = append(*t, r)
	return nil
}

// playEveryMessage runs a short match in which each kind of datagram is sent. Tamper may replace any.
// With more than 16 seats, it has guests.
func playEveryMessage(tb testing.TB, seats int, tamper func(data []byte) []byte) (recorded tape) {
	r := locksteptest.NewRoom[counter, stick](netsim.Broadband, 1)
	r.Filter = func(from, to *peer, data []byte) bool {
		changed := tamper(data)
		if changed != nil {
			to.Receive(from.Config.Self, changed, to.Now())
		}
		return changed == nil
	}
	r.BeforeUpdate = func(p *peer) { p.Inputs[0] = stick{p.Frame()%5 == 0, int8(p.Frame() / 2 % 100)} }
	add := func(state *counter, cfg lockstep.Config) *peer {
		cfg.Messages = notes
		cfg.FrameRate = 15
		cfg.Players = 3
		cfg.Seats = seats
		p, err := r.Add(state, cfg)
		require.NoError(tb, err)
		return p
	}
	var skew uint32
	host := add(&counter{}, lockstep.Config{Create: true, Recorder: &recorded})
	second, third := add(&counter{Skew: &skew}, lockstep.Config{}), add(&counter{}, lockstep.Config{})
	r.Run(900 * time.Millisecond)
	r.Cut(host, second)
	skew = 1
	add(&counter{}, lockstep.Config{Spectate: true})
	add(&counter{}, lockstep.Config{Version: "other"})
	add(&counter{}, lockstep.Config{})
	r.Run(1200 * time.Millisecond)
	add(&counter{}, lockstep.Config{})
	if second.AddPlayer(lockstep.Player{}) == nil {
		second.Inputs = append(second.Inputs, stick{})
	}
	r.Run(2400 * time.Millisecond)
	_ = third.Send(0, note{string(make([]byte, 2000))}) // tampering may have ended its match
	third.Quit()
	r.Run(600 * time.Millisecond)
	host.Quit()
	r.Run(600 * time.Millisecond)
	return recorded
}

// FuzzReceive replaces one datagram of a match, so that the engine is in a state to act on it.
func FuzzReceive(f *testing.F) {
	type shape struct{ kind, message, step byte }
	seen, count := map[shape]int{}, uint16(0)
	var hasGuests bool
	collect := func(data []byte) []byte {
		s := shape{kind: 1}
		if data[0]&1 == 0 {
			s.kind = data[0]
		}
		if s.kind == 6 {
			s.message = data[4] & 31
		}
		if s.message == 9 {
			s.step = data[4]>>5 | data[5]&1<<3
		}
		seen[s]++
		if seen[s] <= 2 {
			f.Add(hasGuests, count, bytes.Clone(data))
		}
		count++
		return nil
	}
	playEveryMessage(f, 4, collect)
	hasGuests, count = true, 0
	playEveryMessage(f, 17, collect)
	const inputAskAnswer, upDown, controls, ballotSteps = 3, 2, 14, 7
	require.GreaterOrEqual(f, len(seen), inputAskAnswer+upDown+controls+ballotSteps, "the match must show the fuzzer every message: %v", seen)

	f.Fuzz(func(t *testing.T, hasGuests bool, which uint16, replacement []byte) {
		count := uint16(0)
		playEveryMessage(t, map[bool]int{false: 4, true: 17}[hasGuests], func([]byte) []byte {
			count++
			if count-1 == which {
				return append([]byte{}, replacement...)
			}
			return nil
		})
	})
}

func TestDamagedDatagramsNeverPanic(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays 300 matches")
	}
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		oneIn := 2 + rng.IntN(60)
		require.NotPanics(t, func() {
			playEveryMessage(t, 4+13*int(seed%2), func(data []byte) []byte {
				if rng.IntN(oneIn) > 0 {
					return nil
				}
				data = bytes.Clone(data)
				data[rng.IntN(len(data))] ^= 1 << rng.IntN(8)
				return data
			})
		}, "seed %d", seed)
	}
}
