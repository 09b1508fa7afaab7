package engine_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/require"
)

func TestNoEventIsConfirmedThatACutUndoes(t *testing.T) {
	seeds(t, 10, netsim.Broadband, config{Verdicts: true}, func(s *scene) {
		a, b, mute := s.start3()
		watcher := s.add(spectator)
		s.Run(second)
		mute.hold(0)
		s.Run(second)
		s.Cut(mute.node, a.node)
		s.Cut(mute.node, b.node)
		mute.hold(fire)
		s.Run(100 * ms)
		mute.hold(0)
		s.Run(900 * ms)
		s.Heal()
		s.await(5*second, "it is back", (*peer).playing, mute)
		a.hold(0)
		b.hold(0)
		s.Run(3 * second)

		for _, p := range []*peer{a, mute, watcher} {
			open, cancelled := map[int]bool{}, 0
			for _, e := range p.Events {
				shot, ok := e.Value.(fired)
				if !ok {
					continue
				}
				s.NotEqual(e.Fate == lockstep.Heard, open[e.ID], "each event is heard, and then has one verdict")
				open[e.ID] = e.Fate == lockstep.Heard
				if e.Fate == lockstep.Confirmed {
					s.LessOrEqual(shot.Count, int(a.state().Board.Presses[shot.Seat]))
				} else if e.Fate == lockstep.Cancelled && shot.Seat == mute.seat() {
					cancelled++
				}
			}
			s.NotContains(slices.Collect(maps.Values(open)), true)
			s.True(p != mute || cancelled > 0, "the shot that the others never saw is cancelled")
		}
	})
}

// A referee names its own favourite as the winner, and leaves no trace of that in the state.
type referee struct {
	Favourite func() int `wire:"-"`
}

func (r *referee) Step(f *lockstep.Frame[bool]) {
	if f.Number() == 100 {
		f.End(r.Favourite())
	}
}

func TestAResultThatDiffersIsADesync(t *testing.T) {
	room := locksteptest.NewRoom[referee, bool](netsim.Broadband, 1)
	for i := range 2 {
		_, err := room.Add(&referee{func() int { return i }}, config{Players: 2, Create: i == 0})
		require.NoError(t, err)
	}
	room.Run(6 * second)
	for _, p := range room.Peers {
		var told []any
		for _, e := range p.Events {
			switch value := e.Value.(type) {
			case lockstep.Desync:
				told = append(told, value.Field)
			case lockstep.Ended:
				told = append(told, value.Result)
			}
		}
		require.ElementsMatch(t, []any{"the round's result", 0}, told)
	}

	calls := 0
	fickle := func() *referee {
		return &referee{func() int {
			calls++
			return calls
		}}
	}
	require.ErrorIs(t, locksteptest.Audit(fickle(), locksteptest.Options[bool]{}), lockstep.ErrDesync)
	_, err := locksteptest.Play(fickle, locksteptest.Options[bool]{})
	require.ErrorIs(t, err, lockstep.ErrDesync)
}

// A cartridge has its own save, which may fail and may not run while the game draws.
type cartridge struct {
	N byte
	// Bay is shared by every copy of one peer's state.
	Bay *bay `wire:"-"`
}

type bay struct{ isUpdating, wasTouched bool }

type slot struct{ Game cartridge }

func (s *slot) Step(*lockstep.Frame[bool]) { s.Game.N++ }

func (c *cartridge) touch() {
	if c.Bay != nil && !c.Bay.isUpdating {
		c.Bay.wasTouched = true
	}
}

func (c *cartridge) AppendBinary(data []byte) ([]byte, error) {
	c.touch()
	return append(data, c.N), nil
}

func (c *cartridge) UnmarshalBinary(data []byte) error {
	c.touch()
	c.N = data[0]
	return nil
}

func TestOnlyUpdateCallsTheStatesMethods(t *testing.T) {
	room := locksteptest.NewRoom[slot, bool](netsim.Broadband, 1)
	var bays []*bay
	room.BeforeUpdate = func(p *locksteptest.Peer[slot, bool]) { bays[p.Config.Self-1].isUpdating = true }
	room.AfterUpdate = func(p *locksteptest.Peer[slot, bool], _ []lockstep.Event) { bays[p.Config.Self-1].isUpdating = false }
	for i := range 3 {
		bays = append(bays, &bay{isUpdating: true})
		p, err := room.Add(&slot{cartridge{Bay: bays[i]}}, config{Seats: 3, Create: i == 0})
		require.NoError(t, err)
		p.Polls = true
		room.Run(second)
		require.Equal(t, lockstep.Running, p.Phase())
		room.Peers[0].Hide()
		room.Run(second)
		room.Peers[0].Resume()
	}
	for _, b := range bays {
		require.False(t, b.wasTouched)
	}
}

// A knot holds a pointer into its own middle, which a rollback keeps and a snapshot cannot.
type knot struct {
	Cells   [4]int
	Current *int
}

func (k *knot) Step(*lockstep.Frame[bool]) { k.Current = &k.Cells[2] }

func TestAStateThatCannotBeSentIsNamedAtBothEnds(t *testing.T) {
	room := locksteptest.NewRoom[knot, bool](netsim.Broadband, 1)
	host, err := room.Add(&knot{}, config{Seats: 2, Create: true})
	require.NoError(t, err)
	room.Run(second)
	late, err := room.Add(&knot{}, config{})
	require.NoError(t, err)
	room.Run(5 * second)
	require.ErrorIs(t, late.Err, lockstep.ErrNoSnapshot)
	require.ErrorContains(t, late.Err, "Current")
	require.NoError(t, host.Err)
	require.Equal(t, 1, count[lockstep.Refused](host))
}
