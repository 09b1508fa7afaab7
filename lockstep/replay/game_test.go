package replay_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/lockstep/replay"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/require"
)

// The files in testdata were played with these types and rules, so they must not change.
type (
	Keys  struct{ Up, Down, Left, Right, Kick bool }
	Say   struct{ Text string }
	Stop  struct{}
	Kick  struct{ Seat int }
	Tally struct {
		Frame int
		Mix   uint64 // of everything that has happened
		Bias  *int   `wire:"-"`
	}
)

func (g *Tally) Step(f *lockstep.Frame[Keys]) {
	mix := func(n int) { g.Mix = g.Mix*0x100000001b3 + uint64(n) }
	g.Frame++
	mix(f.Rand().IntN(1000) + len(f.Joined()) + 2*len(f.Left()))
	for seat, k := range f.Inputs() {
		for key, down := range [...]bool{k.Up, k.Down, k.Left, k.Right, k.Kick} {
			if down {
				mix(8*seat + key)
			}
		}
		if k.Kick && !f.Previous()[seat].Kick {
			f.Emit(Kick{seat})
		}
	}
	for _, command := range f.Commands() {
		if say, ok := command.Message.(Say); ok {
			mix(len(say.Text))
		} else {
			f.End(command.Seat)
		}
	}
	if g.Bias != nil {
		mix(*g.Bias)
		g.Bias = nil
	}
}

var config = lockstep.Config{Game: "tally", Version: "1", Messages: wire.NewRegistry(Say{}, Stop{})}

type (
	peer   = locksteptest.Peer[Tally, Keys]
	player = replay.Player[Tally, Keys]
)

// table is a room whose players change a key 4.5 times a second, as people do.
type table struct {
	*locksteptest.Room[Tally, Keys]
	t     testing.TB
	files map[*peer]*bytes.Buffer
	seen  map[int]uint64 // by Tally.Frame, the first peer's confirmed Mix in the first round
}

func newTable(t testing.TB, link netsim.Conditions) *table {
	tab := &table{Room: locksteptest.NewRoom[Tally, Keys](link, 1), t: t, files: map[*peer]*bytes.Buffer{}, seen: map[int]uint64{}}
	random := rand.New(rand.NewPCG(1, 2))
	tab.BeforeUpdate = func(p *peer) {
		if k := &p.Inputs[0]; random.IntN(600) < 45 {
			key := [...]*bool{&k.Up, &k.Down, &k.Left, &k.Right, &k.Kick}[random.IntN(5)]
			*key = !*key
		}
	}
	tab.AfterUpdate = func(p *peer, _ []lockstep.Event) {
		if frame, state := p.Confirmed(); frame >= 0 && p == tab.Peers[0] {
			if _, ok := tab.seen[frame]; !ok {
				tab.seen[frame] = state.Mix
			}
		}
	}
	return tab
}

func (tab *table) add(state *Tally, tweak func(*lockstep.Config)) *peer {
	file, cfg := new(bytes.Buffer), config
	cfg.Create, cfg.Players, cfg.Seats, cfg.Recorder = len(tab.Peers) == 0, 2, 3, replay.NewRecorder(file)
	if tweak != nil {
		tweak(&cfg)
	}
	p, err := tab.Add(state, cfg)
	require.NoError(tab.t, err)
	tab.files[p] = file
	return p
}

// finish ends a peer's recording, and returns it.
func (tab *table) finish(p *peer) []byte {
	p.Quit()
	require.True(tab.t, tab.RunUntil(5*time.Second, p.Gone))
	require.NoError(tab.t, p.Err)
	return tab.files[p].Bytes()
}

// duel records two players for a while.
func duel(t testing.TB, length time.Duration) (*table, []byte) {
	tab := newTable(t, netsim.WiFi)
	first := tab.add(&Tally{}, nil)
	tab.add(&Tally{}, nil)
	tab.Run(length)
	return tab, tab.finish(first)
}

// eventful records one of everything: a command, a late join, a leave, a suspension
// of the recording peer, an end and a rematch.
func eventful(t testing.TB) []byte {
	tab := newTable(t, netsim.WiFi)
	host, recording := tab.add(&Tally{}, nil), tab.add(&Tally{}, nil)
	tab.Run(32 * time.Second)
	require.NoError(t, host.Send(0, Say{"hello"}))
	late := tab.add(&Tally{}, nil)
	tab.Run(3 * time.Second)
	tab.Partition(recording)
	tab.Run(4 * time.Second)
	tab.Heal()
	tab.Run(4 * time.Second)
	late.Quit()
	require.NoError(t, host.Send(0, Stop{}))
	tab.Run(2 * time.Second)
	host.SetReady(true)
	recording.SetReady(true)
	tab.Run(2 * time.Second)
	return tab.finish(recording)
}

func open(t testing.TB, file []byte) *player { return openWith(t, file, &Tally{}) }

func openWith(t testing.TB, file []byte, state *Tally) *player {
	p, err := replay.Open(file, state, config)
	require.NoError(t, err)
	return p
}

func shown(p *player) Tally {
	_, next, _ := p.View()
	return *next
}

// playOut returns the events from here to the end.
func playOut[S, I any](t testing.TB, p *replay.Player[S, I]) (all []lockstep.Event) {
	for p.Frame() < p.Frames() {
		events, err := p.Update(time.Second / 7)
		require.NoError(t, err)
		all = append(all, events...)
	}
	return all
}

// rewrite passes records on to a Recorder after editing them, so that the file's own
// checks are in order.
type rewrite struct {
	*replay.Recorder
	edit func(*sim.Record)
}

func rewriting(w io.Writer, edit func(*sim.Record)) func(*lockstep.Config) {
	return func(cfg *lockstep.Config) { cfg.Recorder = rewrite{replay.NewRecorder(w), edit} }
}

func (r rewrite) Record(record sim.Record) error {
	record.Data = bytes.Clone(record.Data)
	r.edit(&record)
	return r.Recorder.Record(record)
}
