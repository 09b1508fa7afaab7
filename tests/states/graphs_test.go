package states_test

import (
	"bufio"
	"bytes"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/lockstep/replay"
)

type peer = locksteptest.Peer[swarm, keys]

// eachKind runs a test with the swarm in each of the ways that rest on the round's inputs.
func eachKind(t *testing.T, test func(t *testing.T, tab *table[swarm])) {
	for name, cfg := range map[string]lockstep.Config{"graph": {}, "classic graph": {Classic: true}, "unsaved": {Unsaved: true}} {
		t.Run(name, func(t *testing.T) { test(t, newTable[swarm](t, netsim.WiFi, cfg)) })
	}
}

func TestAGraphRollsBack(t *testing.T) {
	tab := newTable[swarm](t, netsim.Far, lockstep.Config{})
	a, b := tab.add(nil), tab.add(nil)
	tab.Run(5 * time.Second)
	tab.agree(a, b)
	assert.Greater(t, a.Stats().Rollbacks, 10)
	assert.Zero(t, a.Stats().Desyncs+b.Stats().Desyncs)
	prev, next, _ := a.View(a.Now())
	assert.Same(t, prev, next)
	confirmed, state := a.Confirmed()
	assert.InDelta(t, a.Frame(), confirmed, 30)
	assert.Nil(t, state)
	assert.InDelta(t, a.Frame(), next.Shown, 20, "a frame is shown once, however often it runs")
}

func TestNewcomersRunTheRoundsInputs(t *testing.T) {
	eachKind(t, func(t *testing.T, tab *table[swarm]) {
		a, b := tab.add(nil), tab.add(nil)
		tab.Run(20 * time.Second)
		late, watcher := tab.add(nil), tab.add(func(c *lockstep.Config) { c.Spectate = true })
		late.SetStepBudget(20)
		require.True(t, tab.RunUntil(5*time.Second, func() bool { return tab.live(late).Frames > 600 }))
		assert.Equal(t, lockstep.Syncing, late.Phase())
		assert.InDelta(t, 0.5, late.Status().Progress, 0.3)
		tab.agree(a, b, late, watcher)
		for _, p := range []*peer{late, watcher} {
			assert.Zero(t, p.Stats().Desyncs)
			assert.Equal(t, p.Frame(), tab.live(p).Frames)
			assert.Less(t, tab.live(p).Shown, 400, "the past is not shown")
			assert.Greater(t, heard[stung](tab.events[p])[0].Frame, 1000, "nor heard")
		}
		a.Quit()
		b.Quit()
		tab.Run(2 * time.Second)
		tab.agree(late, tab.add(nil)) // a newcomer hands on the inputs that it was given
	})
}

func TestAPeerComesBackFromAnOutage(t *testing.T) {
	for _, outage := range []time.Duration{2 * time.Second, 40 * time.Second} {
		eachKind(t, func(t *testing.T, tab *table[swarm]) {
			a, b, c := tab.add(nil), tab.add(nil), tab.add(nil)
			tab.Run(6 * time.Second)
			tab.Partition(c)
			tab.Run(outage)
			tab.Heal()
			tab.Run(5 * time.Second)
			tab.agree(a, b, c)
			a.Quit()
			b.Quit()
			tab.Run(2 * time.Second)
			late := tab.add(nil)
			tab.agree(c, late)
			assert.Zero(t, c.Stats().Desyncs+late.Stats().Desyncs)
		})
	}
}

func TestADesyncGetsOneRerun(t *testing.T) {
	eachKind(t, func(t *testing.T, tab *table[swarm]) {
		a, b, odd := tab.add(nil), tab.add(nil), tab.add(nil)
		tab.Run(4 * time.Second)
		at := odd.Frame() + 20
		tab.live(odd).spoil = func(s *swarm) {
			if s.Frames == at && odd.Stats().Desyncs == 0 {
				s.Stings++
			}
		}
		tab.Run(4 * time.Second)
		tab.agree(a, b, odd)
		assert.Len(t, heard[lockstep.Desync](tab.events[odd]), 1)
		assert.Len(t, heard[lockstep.Reset](tab.events[odd]), 1)

		tab.live(odd).spoil = func(s *swarm) { s.Stings++ }
		tab.Run(4 * time.Second)
		require.ErrorIs(t, odd.Err, lockstep.ErrDesync)
		assert.Regexp(t, `Describe\(\) gives: \d+ bees`, odd.Err)
		tab.agree(a, b)
	})
}

func TestAPeerThatCanNeverCatchUpIsToldSo(t *testing.T) {
	tab := newTable[swarm](t, netsim.LAN, lockstep.Config{})
	a, b := tab.add(nil), tab.add(nil)
	tab.Run(30 * time.Second)
	slow := tab.add(nil)
	slow.SetStepBudget(1)
	tab.Run(30 * time.Second)
	assert.Zero(t, tab.live(slow).Shown)
	assert.ErrorIs(t, slow.Err, lockstep.ErrTooSlow)
	tab.agree(a, b)
}

func TestAPeerCatchesUpAfterALongTimeHidden(t *testing.T) {
	eachKind(t, func(t *testing.T, tab *table[swarm]) {
		a, b := tab.add(nil), tab.add(nil)
		tab.Run(20 * time.Second)
		b.SetStepBudget(8)
		b.Hide()
		tab.Run(90 * time.Second)
		b.Resume()
		tab.Run(25 * time.Second)
		tab.agree(a, b)
	})
}

func TestAReplayRunsFromTheRoundsStart(t *testing.T) {
	eachKind(t, func(t *testing.T, tab *table[swarm]) {
		var whole, part bytes.Buffer
		a := tab.add(func(c *lockstep.Config) { c.Recorder = replay.NewRecorder(&whole) })
		tab.add(nil)
		tab.Run(35 * time.Second)
		late := tab.add(func(c *lockstep.Config) { c.Recorder = replay.NewRecorder(&part) })
		tab.Run(8 * time.Second)
		a.Quit()
		late.Quit()
		tab.Run(2 * time.Second)
		for _, file := range []*bytes.Buffer{&whole, &part} {
			player, err := replay.Open(file.Bytes(), &swarm{}, lockstep.Config{})
			require.NoError(t, err)
			require.Greater(t, player.Frames(), 200)
			require.NoError(t, player.Verify())
			sumAt := func(frame int) uint64 {
				require.NoError(t, player.Seek(frame))
				require.Equal(t, frame, player.Frame())
				_, state, _ := player.View()
				return state.Checksum()
			}
			early, later := sumAt(100), sumAt(player.Frames()-10)
			assert.NotEqual(t, early, later)
			_, state, _ := player.View()
			shown := state.Shown
			assert.Equal(t, early, sumAt(100))
			assert.LessOrEqual(t, state.Shown, shown+1, "a seek shows no frame on its way")
		}
	})
}

func TestANewcomerToALaterRoundRunsOnlyThat(t *testing.T) {
	eachKind(t, func(t *testing.T, tab *table[swarm]) {
		add := func() *peer {
			cfg := tab.config
			cfg.Create, cfg.Players, cfg.Seats = len(tab.Peers) == 0, 2, 4
			p, err := tab.Add(&swarm{Ends: 600}, cfg)
			require.NoError(t, err)
			return p
		}
		a, b := add(), add()
		tab.Run(15 * time.Second)
		between := add()
		tab.Run(3 * time.Second)
		assert.Equal(t, tab.live(a).Stings, tab.live(between).Stings, "it sees how the last round ended")
		for _, p := range tab.Peers {
			p.SetReady(true)
		}
		tab.Run(3 * time.Second)
		late := add()
		tab.agree(a, b, between, late)
		assert.Equal(t, 2, late.Status().Round)
		assert.Less(t, late.Steps(), 900)
	})
}

// A leaky graph keeps part of its state where no rollback reaches.
type leaky struct {
	Bodies []any
	tick   func() int
	Global *int `wire:"-"`
}

type body struct{ Age int }

func (l *leaky) Init(lockstep.Setup) {
	ticks := 0
	l.Bodies = []any{&body{}}
	if l.Global != nil {
		*l.Global++
		l.Bodies[0].(*body).Age = *l.Global
		return
	}
	l.tick = func() int {
		ticks++
		return ticks
	}
}

func (l *leaky) Step(*frame) {
	if l.tick != nil {
		l.Bodies[0].(*body).Age += l.tick()
	}
}

func (l *leaky) Checksum() uint64 { return uint64(l.Bodies[0].(*body).Age) }

func TestAuditNamesWhatARollbackCannotSee(t *testing.T) {
	unsaved := short
	unsaved.Config.Unsaved = true
	assert.NoError(t, locksteptest.Audit(&swarm{}, short))
	assert.NoError(t, locksteptest.Audit(&swarm{}, unsaved))
	assert.ErrorContains(t, locksteptest.Audit(&leaky{Global: new(0)}, unsaved), "on a second state")

	err := locksteptest.Audit(&leaky{}, short)
	require.ErrorIs(t, err, lockstep.ErrDesync)
	assert.ErrorContains(t, err, "frame 0: Bodies[0].Age is 1 at first, and 2 when the frame runs again after a rollback")
	assert.ErrorContains(t, err, "look at tick")

	err = locksteptest.Audit(&leaky{Global: new(0)}, short)
	require.ErrorIs(t, err, lockstep.ErrDesync)
	assert.ErrorContains(t, err, "when the frame runs again on a second state")
}

// A blinker comes to a timer that lies outside it, as an entity does to a component's default value.
type blinker struct {
	Global *timer `wire:"-"`
	Parts  []any
	Blinks int
	Eager  bool // it uses the timer in the frame in which it comes to it
}

type timer struct{ Ticks int }

type lamp struct{ Timer *timer }

func (*blinker) Init(lockstep.Setup) {}

func (b *blinker) Step(f *frame) {
	if f.Number() == 2 {
		b.Parts = append(b.Parts, &lamp{b.Global})
	}
	switch {
	case f.Number() == 2 && b.Eager:
		b.Global.Ticks++
		b.Blinks = b.Global.Ticks
	case f.Number() == 4:
		b.Global.Ticks++
		b.Parts = append(b.Parts, &timer{b.Global.Ticks})
	case f.Number() == 9: // the checksum learns of it only now
		b.Blinks = b.Parts[1].(*timer).Ticks
	}
}

func (b *blinker) Checksum() uint64 { return uint64(b.Blinks) }

func TestAuditNamesAGlobalThatTheStateLeadsTo(t *testing.T) {
	err := locksteptest.Audit(&blinker{Global: &timer{}}, short)
	require.ErrorIs(t, err, lockstep.ErrDesync)
	assert.ErrorContains(t, err, "frame 9: ")
	assert.Regexp(t, `memory that both states lead to.*; look at Parts\[0\].Timer \(a \*states_test.timer\)$`, err.Error())

	err = locksteptest.Audit(&blinker{Global: &timer{}, Eager: true}, short)
	require.ErrorIs(t, err, lockstep.ErrDesync)
	assert.ErrorContains(t, err, "frame 2: ")
	assert.Regexp(t, `memory from outside the state.*; look at Parts\[0\].Timer \(a \*states_test.timer\)$`, err.Error())
}

// A scroll reads through a handle of the standard library, behind which a rollback restores nothing.
type scroll struct {
	Kind    reflect.Type
	Unused  *bufio.Reader
	Pointer *bufio.Reader
	Any     io.ByteReader
	Value   bufio.Scanner
	Sum     uint64
}

func (s *scroll) Init(lockstep.Setup) {
	s.Kind = reflect.TypeFor[int]()
	s.Pointer = bufio.NewReader(strings.NewReader("abc"))
	s.Any = bufio.NewReader(strings.NewReader("def"))
	s.Value = *bufio.NewScanner(strings.NewReader("ghi"))
}

func (s *scroll) Step(*frame) {
	letter, _ := s.Pointer.ReadByte()
	s.Sum += uint64(letter)
}

func (s *scroll) Checksum() uint64 { return s.Sum }

func TestAuditNamesHandles(t *testing.T) {
	err := locksteptest.Audit(&scroll{}, short)
	require.ErrorIs(t, err, lockstep.ErrDesync)
	assert.Regexp(t, `behind a handle.*; look at Pointer, Any, Value$`, err.Error())
}

type anything struct{ Body any }

func (*anything) Step(*frame) {}

func TestAGraphWithoutAChecksumIsToldToAddOne(t *testing.T) {
	_, err := lockstep.New(&anything{}, lockstep.Config{Create: true})
	assert.ErrorContains(t, err, "anything.Body")
	assert.ErrorContains(t, err, "a method Checksum() uint64")
}
