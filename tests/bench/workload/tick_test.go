package workload

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/require"
)

// A call is a Receive, or with no data an Update.
type call struct {
	at    time.Duration
	from  lockstep.PeerID
	data  []byte
	input [1]keys
}

// A tape holds all that the first peer of a match was told, so that its engine
// can be run again with no simulator around it.
type tape struct {
	config       lockstep.Config
	calls        []call
	ticks, bytes int
}

// plain is the workload's 64-byte state and nothing else, with a Step so small
// that nearly all of a tick is the engine's.
type plain struct{ Cells [8]uint64 }

func (p *plain) Step(f *lockstep.Frame[keys]) {
	for seat, in := range f.Inputs() {
		p.Cells[seat%8] = p.Cells[seat%8]*31 + bit(in.Up != in.Kick)
	}
}

func record(tb testing.TB, w Workload) *tape {
	type peer = locksteptest.Peer[plain, keys]
	t, room := new(tape), locksteptest.NewRoom[plain, keys](w.Link, 1)
	var scripts []func(int) fields
	for i := range w.Peers {
		cfg := w.Config
		cfg.Players, cfg.Create = w.Peers, i == 0
		_, err := room.Add(&plain{}, cfg)
		require.NoError(tb, err)
		scripts = append(scripts, w.Inputs.player(i, 1))
	}
	first := room.Peers[0]
	room.Filter = func(from, to *peer, data []byte) bool {
		if to == first {
			t.calls = append(t.calls, call{at: to.Now(), from: from.Config.Self, data: bytes.Clone(data)})
		}
		return true
	}
	room.BeforeUpdate = func(p *peer) {
		if p.Inputs[0] = (keys{}).from(scripts[p.Config.Self-1](p.Frame())); p == first {
			t.calls, t.ticks = append(t.calls, call{at: p.Now(), input: [1]keys(p.Inputs)}), t.ticks+1
		}
	}
	require.True(tb, room.RunUntil(time.Hour, func() bool { return first.Frame() >= w.Frames }))
	t.config, t.bytes = first.Config, first.BytesSent
	return t
}

func (t *tape) newEngine(tb testing.TB) *lockstep.Engine[plain, keys] {
	engine, err := lockstep.New(&plain{}, t.config)
	require.NoError(tb, err)
	for id := 2; id <= t.config.Players; id++ {
		engine.Connect(lockstep.PeerID(id))
	}
	return engine
}

func replay(tb testing.TB, engine *lockstep.Engine[plain, keys], calls []call) (bytes int) {
	for i := range calls {
		c := &calls[i]
		if c.data != nil {
			engine.Receive(c.from, c.data, c.at)
		} else if _, err := engine.Update(c.at, c.input[:]...); err != nil {
			tb.Fatal(err)
		}
		for _, datagram := range engine.Outgoing() {
			bytes += len(datagram.Data)
		}
	}
	return bytes
}

// BenchmarkTick times one engine alone: Receive, Update and Outgoing for a whole
// match. docs/performance.md shows how to count its instructions.
func BenchmarkTick(b *testing.B) {
	for _, c := range []struct {
		link  string
		peers int
	}{{"broadband", 2}, {"wifi", 2}, {"wifi", 4}, {"wifi", 16}} {
		b.Run(fmt.Sprintf("%s-%d", c.link, c.peers), func(b *testing.B) {
			link, err := netsim.Parse(c.link)
			require.NoError(b, err)
			t := record(b, standard(link, c.peers))
			for b.Loop() {
				require.Equal(b, t.bytes, replay(b, t.newEngine(b), t.calls), "the replay must send what the match did")
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*t.ticks), "ns/tick")
			b.ReportMetric(float64(t.ticks), "ticks/op")
		})
	}
}

func TestASteadyTickAllocatesNothing(t *testing.T) {
	// The count is the whole process's, and a collection allocates in the runtime.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	for _, peers := range []int{2, 4} {
		tape := record(t, standard(netsim.WiFi, peers))
		engine, rest := tape.newEngine(t), tape.calls
		// The first of the two runs warms up, and is not counted.
		require.Zero(t, testing.AllocsPerRun(1, func() {
			replay(t, engine, rest[:len(tape.calls)/2])
			rest = rest[len(tape.calls)/2:]
		}), "%d peers", peers)
	}
}
