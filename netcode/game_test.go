package netcode_test

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/wire"
)

const frame = time.Second / 60

type keys struct{ Left, Right bool }

type chat struct{ Text string }

var messages = wire.NewRegistry(chat{})

// world depends on every input and command that it has seen.
type world struct {
	Mix     uint64
	Presses [lockstep.MaxSeats]int32
	Said    int
	Bulk    []byte
	Faults  *faults `wire:"-"`
}

// faults are what a test does to one peer's Step.
type faults struct {
	cost     time.Duration
	drawing  time.Duration // besides, for a frame that is shown
	desyncAt int
}

func (w *world) Step(f *lockstep.Frame[keys]) {
	for seat, k := range f.Inputs() {
		if w.Mix *= 31; k.Right {
			w.Mix++
			w.Presses[seat]++
		}
	}
	for _, command := range f.Commands() {
		said := command.Message.(chat)
		w.Said++
		f.Emit(said)
		if said.Text == "end" {
			f.End(command.Seat)
		}
	}
	if w.Faults != nil {
		time.Sleep(w.Faults.cost)
		if f.Shown() {
			time.Sleep(w.Faults.drawing)
		}
		if f.Number() == w.Faults.desyncAt && f.Number() > 0 {
			w.Said += 100
		}
	}
}

type match = netcode.Match[world, keys]

func options(opts netcode.Options) netcode.Options {
	opts.Messages, opts.Logger = messages, slog.New(slog.DiscardHandler)
	return opts
}

// player calls Update as a game with no screen would.
type player struct {
	*match
	t     *testing.T
	drawn uint64

	mu     sync.Mutex
	frozen bool
	local  int // the number of inputs that Update takes
	events []any
	err    error
}

// play gives Update that many inputs: one for 0, and none for less.
func play(t *testing.T, m *match, err error, local int) *player {
	require.NoError(t, err)
	p := &player{match: m, t: t, local: max(0, cmp.Or(local, 1))}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		inputs := make([]keys, lockstep.MaxSeats)
		for tick := 0; ctx.Err() == nil; tick++ {
			inputs[0].Right = tick/13%2 == 0
			time.Sleep(p.tick(inputs))
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, m.Close())
		cancel()
		running.Wait()
	})
	return p
}

func (p *player) tick(inputs []keys) (rest time.Duration) {
	p.mu.Lock()
	frozen, inputs := p.frozen, inputs[:p.local]
	p.mu.Unlock()
	if frozen {
		prev, next, _ := p.View()
		p.drawn = prev.Mix ^ next.Mix // for the race detector: nothing but Update may touch them
		return frame
	}
	events, err := p.Update(inputs...)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, event := range events {
		p.events = append(p.events, event.Value)
	}
	p.err = err
	return p.UntilDue()
}

func (p *player) freeze(frozen bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = frozen
}

// fails waits for Update to return that error, and for the status to agree.
func (p *player) fails(want error) {
	p.t.Helper()
	eventually(p.t, 30*time.Second, "failure", func() bool { return p.Phase() == lockstep.Failed })
	time.Sleep(10 * frame)
	p.mu.Lock()
	defer p.mu.Unlock()
	assert.ErrorIs(p.t, p.err, want)
	assert.ErrorIs(p.t, p.Status().Err, want)
}

func heard[E any](p *player) (events []E) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, value := range p.events {
		if event, ok := value.(E); ok {
			events = append(events, event)
		}
	}
	return events
}

func eventually(t *testing.T, within time.Duration, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(within); !done(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "no %s within %v", what, within)
	}
}

func reach(t *testing.T, within time.Duration, phase lockstep.Phase, players ...*player) {
	t.Helper()
	for deadline := time.Now().Add(within); ; time.Sleep(5 * time.Millisecond) {
		late := slices.IndexFunc(players, func(p *player) bool { return p.Phase() != phase })
		if late < 0 {
			return
		}
		require.True(t, time.Now().Before(deadline), "player %d is not %v within %v: %+v", late, phase, within, players[late].Status())
	}
}

// agree plays on, and requires that all confirm the same state a second from now.
func agree(t *testing.T, players ...*player) {
	t.Helper()
	reach(t, 5*time.Second, lockstep.Running, players...)
	at := (players[0].Frame()/30 + 2) * 30
	var sums []uint64
	for _, p := range players {
		eventually(t, 10*time.Second, "confirmation", func() bool { _, ok := p.Checksum(at); return ok })
		sum, _ := p.Checksum(at)
		sums = append(sums, sum)
	}
	assert.Len(t, slices.Compact(sums), 1, "checksums of frame %d", at)
}
