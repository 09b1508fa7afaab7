// Package states_test plays matches with each kind of state: trees that share memory, states that save
// themselves, graphs, and states that are not saved at all.
package states_test

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

type keys struct{ Left, Fire bool }

type frame = lockstep.Frame[keys]

func press(seat, frame int) keys { return keys{(frame+3*seat)/7%2 == 0, (frame+seat)/11%3 == 0} }

// A table is a room whose players change their keys often, so that predictions are often wrong.
type table[S any] struct {
	*locksteptest.Room[S, keys]
	t      *testing.T
	config lockstep.Config
	events map[*locksteptest.Peer[S, keys]][]any
}

func newTable[S any, G lockstep.Game[S, keys]](t *testing.T, link netsim.Conditions, cfg lockstep.Config) *table[S] {
	cfg.Logger = slog.New(slog.DiscardHandler)
	tab := &table[S]{locksteptest.NewRoom[S, keys, G](link, 1), t, cfg, map[*locksteptest.Peer[S, keys]][]any{}}
	tab.BeforeUpdate = func(p *locksteptest.Peer[S, keys]) {
		for i := range p.Inputs {
			p.Inputs[i] = press(int(p.Now()/time.Second)+len(tab.events[p]), p.Frame())
		}
	}
	tab.AfterUpdate = func(p *locksteptest.Peer[S, keys], events []lockstep.Event) {
		for _, e := range events {
			tab.events[p] = append(tab.events[p], e.Value)
		}
	}
	return tab
}

func (tab *table[S]) add(change func(*lockstep.Config)) *locksteptest.Peer[S, keys] {
	cfg := tab.config
	if len(tab.Peers) == 0 {
		cfg.Create, cfg.Players, cfg.Seats = true, 2, 3
	}
	if change != nil {
		change(&cfg)
	}
	p, err := tab.Add(new(S), cfg)
	require.NoError(tab.t, err)
	return p
}

// agree plays on until the peers have all checked one more frame, and compares their checksums of it.
func (tab *table[S]) agree(peers ...*locksteptest.Peer[S, keys]) {
	tab.t.Helper()
	at := (peers[0].Frame()/30 + 6) * 30
	sums := map[*locksteptest.Peer[S, keys]]uint64{}
	tab.RunUntil(20*time.Second, func() bool {
		for _, p := range peers {
			if sum, taken := p.Checksum(at); taken {
				sums[p] = sum
			}
		}
		return len(sums) == len(peers)
	})
	for i, p := range peers {
		require.NoError(tab.t, p.Err, "peer %d", i)
		require.Contains(tab.t, sums, p, "peer %d is %v at frame %d", i, p.Phase(), p.Frame())
		require.Equal(tab.t, sums[peers[0]], sums[p], "peer %d", i)
	}
}

func (tab *table[S]) live(p *locksteptest.Peer[S, keys]) *S {
	_, next, _ := p.View(p.Now())
	return next
}

func heard[E any](events []any) (found []E) {
	for _, event := range events {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// A swarm is a graph: it has interfaces, funcs and cycles, and a closure that points back at the state.
type swarm struct {
	Bees   []*bee
	Stings int
	Frames int
	Ends   int // the frame on which the round does, if not 0
	onHit  func(*bee)

	Shown int          `wire:"-"`
	spoil func(*swarm) `wire:"-"`
}

type bee struct {
	At     int
	Leader *bee
	Mood   interface{ move(*bee, keys) }
}

type calm struct{}

func (calm) move(b *bee, _ keys) { b.At += (b.Leader.At - b.At) / 4 }

type angry struct{ left int }

func (a *angry) move(b *bee, in keys) {
	b.At += a.left
	if in.Left {
		b.At -= 3 * a.left
	}
	a.left--
	if a.left == 0 {
		b.Mood = calm{}
	}
}

type stung struct{ Frame int }

func (s *swarm) Init(setup lockstep.Setup) {
	queen := &bee{At: setup.Rand.IntN(1000), Mood: calm{}}
	queen.Leader = queen
	s.Bees, s.Stings, s.Frames = []*bee{queen}, 0, 0
	s.onHit = func(b *bee) { s.Stings += b.At }
}

func (s *swarm) Step(f *frame) {
	for seat, in := range f.Inputs() {
		if in.Fire && !f.Previous()[seat].Fire {
			s.Bees = append(s.Bees, &bee{Leader: s.Bees[f.Rand().IntN(len(s.Bees))], Mood: &angry{20 + seat}})
		}
		for _, b := range s.Bees {
			b.Mood.move(b, in)
		}
	}
	if len(s.Bees) > 8 {
		s.onHit(s.Bees[1])
		s.Bees = append(s.Bees[:1], s.Bees[2:]...)
	}
	if f.Number()%60 == 0 {
		f.Emit(stung{f.Number()})
	}
	s.Frames++
	if f.Shown() {
		s.Shown++
	}
	if s.spoil != nil {
		s.spoil(s)
	}
	if s.Frames == s.Ends {
		f.End(s.Stings)
	}
}

func (s *swarm) Checksum() uint64 {
	sum := uint64(s.Stings)
	for _, b := range s.Bees {
		sum = sum*31 + uint64(b.At+b.Leader.At)
	}
	return sum
}

func (s *swarm) Describe() string { return fmt.Sprint(len(s.Bees), " bees") }
