package states_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/wire"
)

var short = locksteptest.Options[keys]{Frames: 200, Input: press}

type stance struct {
	Reach  *int
	Frames []int
	Damage map[string]int
}

var stances = [2]stance{{new(1), []int{1, 2}, map[string]int{"jab": 1}}, {new(9), []int{8, 9}, map[string]int{"jab": 9}}}

// A duel's fighters point at constants, and its two hands come to hold one purse.
type duel struct {
	Fighters    [3]stance
	Left, Right *int
	Score       int
}

func (d *duel) Step(f *frame) {
	if f.Number() == 0 {
		d.Left = new(0)
		d.Right = d.Left
	}
	for seat, in := range f.Inputs() {
		d.Fighters[seat] = stances[0]
		if in.Left {
			d.Fighters[seat] = stances[1]
		}
		fighter := d.Fighters[seat]
		*d.Left += *fighter.Reach + fighter.Frames[f.Number()%2] + fighter.Damage["jab"]
	}
	d.Score += *d.Right
}

func TestConstantsAndAliasesSurviveRollbacksAndALateJoin(t *testing.T) {
	tab := newTable[duel](t, netsim.Far, lockstep.Config{})
	a, b := tab.add(nil), tab.add(nil)
	tab.Run(3 * time.Second)
	late := tab.add(nil)
	tab.agree(a, b, late)
	assert.Positive(t, a.Stats().Rollbacks)
	assert.Zero(t, late.Stats().Desyncs)
	assert.Same(t, tab.live(late).Left, tab.live(late).Right)
	assert.Equal(t, [2]stance{{new(1), []int{1, 2}, map[string]int{"jab": 1}}, {new(9), []int{8, 9}, map[string]int{"jab": 9}}}, stances)
	assert.NoError(t, locksteptest.Audit(&duel{}, short))
}

type stroke struct {
	Path []uint8 `wire:"maxlen=3"`
}

// A sketch keeps inputs, which the engine holds too.
type sketch struct {
	Last stroke
	Ink  int
}

func (s *sketch) Step(f *lockstep.Frame[stroke]) {
	for _, point := range s.Last.Path {
		s.Ink = s.Ink*3 + int(point)
	}
	s.Last = f.Inputs()[f.Number()/5%2]
}

func TestAKeptInputIsNotOverwritten(t *testing.T) {
	_, err := locksteptest.Play(func() *sketch { return &sketch{} }, locksteptest.Options[stroke]{Link: netsim.Far, Frames: 300,
		Input: func(seat, frame int) stroke { return stroke{[]uint8{uint8(seat), uint8(frame / 9)}} }})
	assert.NoError(t, err)
}

type weapon[Table any] struct{ Damage int }

// A hero tells his weapon by its address.
type hero[Table any] struct {
	Sword  *weapon[Table] `wire:"-"`
	Weapon *weapon[Table]
	Swings int
}

func (h *hero[Table]) Step(*frame) {
	if h.Weapon == h.Sword {
		h.Swings++
	}
	h.Weapon = h.Sword
}

var listedSword = &weapon[bool]{5}

func init() { wire.DefineTable(listedSword) }

func TestAuditFindsAComparisonWithAConstantsAddress(t *testing.T) {
	err := locksteptest.Audit(&hero[int]{Sword: &weapon[int]{5}}, short)
	require.ErrorIs(t, err, lockstep.ErrDesync)
	assert.ErrorContains(t, err, "Swings is 1 at first, and 0 when the frame runs again after a snapshot round trip")
	assert.ErrorContains(t, err, "wire.DefineTable; look at Weapon")
	assert.NoError(t, locksteptest.Audit(&hero[bool]{Sword: listedSword}, short))
}

// A squad points into its own slice.
type squad struct {
	Health []int
	Target *int
}

func (s *squad) Init(lockstep.Setup) { s.Health = make([]int, 2) }

func (s *squad) Step(f *frame) {
	if s.Target != nil {
		*s.Target++
	}
	s.Target = &s.Health[0]
	if f.Inputs()[0].Left {
		s.Target = &s.Health[1]
	}
}

func TestAnInnerPointerRollsBackAndAuditNamesIt(t *testing.T) {
	played, err := locksteptest.Play(func() *squad { return &squad{} }, short)
	require.NoError(t, err)
	assert.Greater(t, played.Health[0]+played.Health[1], 190)
	err = locksteptest.Audit(&squad{}, short)
	assert.ErrorContains(t, err, "squad.Target: shares storage with Health, which a snapshot cannot express; refer to it by index")
}

// A console's methods need the machine that Init builds.
type console struct{ machine *[2]byte }

func (c *console) Init(lockstep.Setup) { c.machine = new([2]byte) }

func (c *console) Step(f *frame) {
	c.machine[0]++
	if f.Inputs()[1].Left {
		c.machine[1]++
	}
	if f.Number() == 199 {
		f.End(int(c.machine[0]))
	}
}

func (c *console) AppendBinary(b []byte) ([]byte, error) { return append(b, c.machine[:]...), nil }

func (c *console) UnmarshalBinary(b []byte) error {
	if copy(c.machine[:], b) != len(c.machine) {
		return fmt.Errorf("%d bytes are no machine", len(b))
	}
	return nil
}

func TestNoMethodIsCalledBeforeInit(t *testing.T) {
	tab := newTable[console](t, netsim.Far, lockstep.Config{})
	a := tab.add(nil)
	tab.Run(time.Second)
	assert.Nil(t, tab.live(a).machine, "View gives the state as it was before Init")
	b := tab.add(nil)
	tab.Run(8 * time.Second)
	a.SetReady(true)
	b.SetReady(true)
	tab.Run(2 * time.Second)
	late := tab.add(nil)
	tab.Run(6 * time.Second)
	for _, p := range tab.Peers {
		require.NoError(t, p.Err)
		assert.Zero(t, p.Stats().Desyncs)
	}
	assert.Equal(t, []lockstep.Ended{{Result: 200}, {Result: 200}}, heard[lockstep.Ended](tab.events[a]))
	assert.Equal(t, tab.live(a).machine, tab.live(late).machine)
}
