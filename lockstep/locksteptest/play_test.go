package locksteptest_test

import (
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A probe is a game that does what its test says.
type probe[I any] struct {
	Total int
	step  func(p *probe[I], f *lockstep.Frame[I]) `wire:"-"`
}

func (p *probe[I]) Step(f *lockstep.Frame[I]) { p.step(p, f) }

type checker[I any] func(func(*probe[I], *lockstep.Frame[I]), locksteptest.Options[I]) error

// both runs a test with Audit and with Play.
func both[I any](t *testing.T, test func(t *testing.T, check checker[I])) {
	t.Run("Audit", func(t *testing.T) {
		test(t, func(step func(*probe[I], *lockstep.Frame[I]), opts locksteptest.Options[I]) error {
			return locksteptest.Audit(&probe[I]{step: step}, opts)
		})
	})
	t.Run("Play", func(t *testing.T) {
		test(t, func(step func(*probe[I], *lockstep.Frame[I]), opts locksteptest.Options[I]) error {
			_, err := locksteptest.Play(func() *probe[I] { return &probe[I]{step: step} }, opts)
			return err
		})
	})
}

func TestAFaultOnTheLastFrameIsNamed(t *testing.T) {
	both(t, func(t *testing.T, check checker[Keys]) {
		calls := 0
		err := check(func(p *probe[Keys], f *lockstep.Frame[Keys]) {
			if calls++; f.Number() == 304 {
				p.Total = calls
			}
		}, locksteptest.Options[Keys]{Frames: 305, Seed: 42})
		var desync lockstep.Desync
		require.ErrorAs(t, err, &desync)
		assert.Equal(t, "Total", desync.Field)
		assert.InDelta(t, 317, desync.Frame, 13)
		assert.ErrorContains(t, err, "seed 42")
	})
}

func TestAGameThatEndsPassesUnlessItsLastFrameDiffers(t *testing.T) {
	both(t, func(t *testing.T, check checker[Keys]) {
		for _, faulty := range []bool{false, true} {
			calls := 0
			err := check(func(p *probe[Keys], f *lockstep.Frame[Keys]) {
				if calls++; f.Number() == 100 {
					if f.End(nil); faulty {
						p.Total = calls
					}
				}
			}, locksteptest.Options[Keys]{})
			assert.Equal(t, faulty, err != nil, "%v", err)
		}
	})
}

type stick struct {
	Weapon  uint8   `wire:"range=3..7"`
	Aim     float32 `wire:"range=-1..1,step=0.125"`
	Jump    bool
	Target  *uint8  `wire:"range=0..9"`
	Fingers []uint8 `wire:"maxlen=3"`
}

func TestRandomInputsCoverWhatTheTagsAllow(t *testing.T) {
	both(t, func(t *testing.T, check checker[stick]) {
		weapons, aims, shapes := map[uint8]bool{}, map[float32]bool{}, map[[3]bool]bool{}
		require.NoError(t, check(func(_ *probe[stick], f *lockstep.Frame[stick]) {
			in := f.Inputs()[1]
			weapons[in.Weapon], aims[in.Aim], shapes[[3]bool{in.Jump, in.Target != nil, len(in.Fingers) > 0}] = true, true, true
		}, locksteptest.Options[stick]{Frames: 20_000}))
		delete(weapons, 0) // before the first input
		assert.Len(t, weapons, 5)
		assert.Len(t, aims, 17)
		assert.Len(t, shapes, 8)
	})
}

type order struct{ Frame int }

func TestEachPlayersCommandsAreSentOnce(t *testing.T) {
	both(t, func(t *testing.T, check checker[Keys]) {
		landed := map[lockstep.Command][]int{}
		require.NoError(t, check(func(_ *probe[Keys], f *lockstep.Frame[Keys]) {
			for _, c := range f.Commands() {
				landed[c] = slices.Compact(append(landed[c], f.Number()))
			}
		}, locksteptest.Options[Keys]{
			Config: lockstep.Config{Players: 3, Messages: wire.NewRegistry(order{})},
			Frames: 250,
			Command: func(_, frame int) wire.Message {
				if frame%100 == 0 {
					return order{frame}
				}
				return nil
			},
		}))
		assert.Len(t, landed, 9)
		for command, frames := range landed {
			assert.Len(t, frames, 1, command)
		}
	})
}

func TestBadOptionsNameTheCause(t *testing.T) {
	both(t, func(t *testing.T, check checker[stick]) {
		for cause, opts := range map[string]locksteptest.Options[stick]{
			"Players":   {Config: lockstep.Config{Players: 129}},
			"Local":     {Config: lockstep.Config{Players: 3, Local: make([]lockstep.Player, 2)}},
			"FrameRate": {Config: lockstep.Config{FrameRate: -1}},
			"Frames":    {Frames: -1},
			"Weapon":    {Input: func(int, int) stick { return stick{Weapon: 9} }},
			"order":     {Command: func(int, int) wire.Message { return order{} }},
		} {
			assert.ErrorContains(t, check(func(*probe[stick], *lockstep.Frame[stick]) {}, opts), cause)
		}
	})
}

func TestPlayFailsOnADeadLink(t *testing.T) {
	_, err := locksteptest.Play(func() *Rope { return &Rope{} }, locksteptest.Options[Keys]{Link: netsim.Conditions{Loss: 1}})
	assert.ErrorIs(t, err, lockstep.ErrNoAnswer)
}

type peer = locksteptest.Peer[Rope, Keys]

func pair(t *testing.T, link netsim.Conditions) (room *locksteptest.Room[Rope, Keys], a, b *peer) {
	room = locksteptest.NewRoom[Rope, Keys](link, 1)
	for i := range 2 {
		_, err := room.Add(&Rope{}, lockstep.Config{Players: 2, Create: i == 0})
		require.NoError(t, err)
	}
	return room, room.Peers[0], room.Peers[1]
}

func TestAPeerTicksOnItsOwnClock(t *testing.T) {
	room, _, b := pair(t, netsim.LAN)
	b.Clock, b.TickRate = netsim.Clock{Offset: time.Hour, Drift: 0.1}, 100
	ticks := 0
	room.BeforeUpdate = func(p *peer) {
		if p == b {
			ticks++
		}
	}
	room.Run(10 * time.Second)
	assert.InDelta(t, 1100, ticks, 1)
	assert.Equal(t, time.Hour+11*time.Second, b.Now())
}

func TestACutStopsOneDirection(t *testing.T) {
	room, a, b := pair(t, netsim.LAN)
	room.Run(time.Second)
	room.Cut(a, b)
	room.Run(time.Millisecond)
	senders := map[*peer]bool{}
	room.Filter = func(from, _ *peer, _ []byte) bool { senders[from] = true; return true }
	room.Run(time.Second)
	assert.Equal(t, []bool{false, true}, []bool{senders[a], senders[b]})
	room.Heal()
	room.Run(time.Second)
	assert.True(t, senders[a])
}

func TestAFrozenPeerReadsItsPacketsOnResuming(t *testing.T) {
	room, a, b := pair(t, netsim.Conditions{})
	room.Run(time.Second)
	b.Freeze()
	sent, steps, received := a.PacketsSent, b.Steps(), 0
	room.Filter = func(_, to *peer, _ []byte) bool { received++; return false }
	room.Run(time.Second)
	a.Freeze()
	assert.Equal(t, []int{steps, 0}, []int{b.Steps(), received})
	b.Resume()
	room.Run(0)
	assert.Positive(t, received)
	assert.Equal(t, a.PacketsSent-sent, received)
}

func TestAnIDIsUsedOnce(t *testing.T) {
	room, _, _ := pair(t, netsim.LAN)
	_, err := room.Add(&Rope{}, lockstep.Config{Self: 2})
	assert.ErrorContains(t, err, "Self")
}

func TestSteadyPlayAllocatesNothing(t *testing.T) {
	room, _, _ := pair(t, netsim.Broadband)
	// The count is the whole process's, and a collection allocates in the runtime.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	assert.Zero(t, testing.AllocsPerRun(1, func() { room.Run(time.Minute) }))
}
