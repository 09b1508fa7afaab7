package replay_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func values[T any](events []lockstep.Event, fate lockstep.Fate) (found []lockstep.Event) {
	for _, event := range events {
		if _, ok := event.Value.(T); ok && event.Fate == fate {
			found = append(found, lockstep.Event{Frame: event.Frame, Value: event.Value})
		}
	}
	return found
}

func TestEveryPeersReplayShowsTheConfirmedMatch(t *testing.T) {
	tab := newTable(t, netsim.WiFi)
	host := tab.add(&Tally{}, func(cfg *lockstep.Config) { cfg.Verdicts = true })
	guest := tab.add(&Tally{}, nil)
	tab.Run(10 * time.Second)
	late := tab.add(&Tally{}, nil)
	watcher := tab.add(&Tally{}, func(cfg *lockstep.Config) { cfg.Spectate = true })
	tab.Run(30 * time.Second)

	for _, recording := range []*peer{watcher, late, guest, host} {
		p := open(t, tab.finish(recording))
		assert.Greater(t, p.Frames(), 28*60)
		assert.False(t, p.Truncated())
		var heard []lockstep.Event
		compared := 0
		for p.Frame() < p.Frames() {
			events, err := p.Update(time.Second / 60)
			require.NoError(t, err)
			heard = append(heard, events...)
			if mix, ok := tab.seen[shown(p).Frame]; ok {
				require.Equal(t, mix, shown(p).Mix)
				compared++
			}
		}
		assert.Greater(t, compared, 100)
		assert.NoError(t, p.Verify())
		if recording == host {
			assert.Equal(t, values[Kick](host.Events, lockstep.Confirmed), values[Kick](heard, lockstep.Heard))
			assert.Len(t, values[lockstep.Started](heard, lockstep.Heard), 1)
		}
	}
}

func TestSeekingShowsWhatPlayingDoes(t *testing.T) {
	p := open(t, eventful(t))
	states := []Tally{shown(p)}
	for frame := 1; frame <= p.Frames(); frame++ {
		_, err := p.Update(time.Second / 60)
		require.NoError(t, err)
		require.Equal(t, frame, p.Frame())
		states = append(states, shown(p))
	}
	random := rand.New(rand.NewPCG(3, 4))
	for _, frame := range random.Perm(len(states)) {
		require.NoError(t, p.Seek(frame))
		require.Equal(t, frame, p.Frame())
		require.Equal(t, states[frame], shown(p), "frame %d", frame)
	}
	require.NoError(t, p.Seek(-5))
	assert.Zero(t, p.Frame())
	require.NoError(t, p.Seek(math.MaxInt))
	assert.Equal(t, p.Frames(), p.Frame())
}

func TestSeekingDropsEventsAndReplaysThem(t *testing.T) {
	p := open(t, eventful(t))
	first := playOut(t, p)
	assert.Len(t, values[lockstep.Reset](first, lockstep.Heard), 1)
	assert.Len(t, values[lockstep.Ended](first, lockstep.Heard), 1)

	require.NoError(t, p.Seek(0))
	again := playOut(t, p)
	assert.Equal(t, values[any](first, lockstep.Heard), values[any](again, lockstep.Heard))

	require.NoError(t, p.Seek(1000))
	for _, event := range values[any](playOut(t, p)[:5], lockstep.Heard) {
		assert.GreaterOrEqual(t, event.Frame, 1000)
	}
}

func TestPauseAndSpeed(t *testing.T) {
	_, file := duel(t, 20*time.Second)
	p := open(t, file)
	second := func() int {
		from := p.Frame()
		for range 144 {
			_, err := p.Update(time.Second / 144)
			require.NoError(t, err)
			prev, next, blend := p.View()
			require.LessOrEqual(t, next.Frame-prev.Frame, 1)
			require.InDelta(t, 0.5, blend, 0.5)
		}
		return p.Frame() - from
	}
	assert.Equal(t, 60, second())
	for speed, frames := range map[float64]int{0.25: 15, 4: 240, 0: 0, -1: 0} {
		p.SetSpeed(speed)
		assert.Equal(t, frames, second(), "speed %v", speed)
	}
	p.SetSpeed(math.NaN())
	assert.Zero(t, second())
	p.SetSpeed(math.Inf(1))
	p.SetPaused(true)
	assert.Zero(t, second())
	p.SetPaused(false)
	second()
	assert.Equal(t, p.Frames(), p.Frame())
}

func TestChangedRulesAreADesync(t *testing.T) {
	_, file := duel(t, 40*time.Second)
	state := &Tally{}
	p := openWith(t, file, state)
	require.NoError(t, p.Seek(100))
	state.Bias = new(1)
	_, err := p.Update(10 * time.Second)
	require.ErrorIs(t, err, lockstep.ErrDesync)

	stuck := p.Frame()
	_, err = p.Update(time.Second)
	assert.ErrorIs(t, err, lockstep.ErrDesync)
	assert.Equal(t, stuck, p.Frame())

	require.NoError(t, p.Seek(2000))
	playOut(t, p)
}

func TestAHealedPeersReplayPlaysThrough(t *testing.T) {
	// The fault falls at each place between two records.
	for delay := time.Duration(0); delay < 5*time.Second; delay += 250 * time.Millisecond {
		tab := newTable(t, netsim.WiFi)
		state := &Tally{}
		tab.add(&Tally{}, func(cfg *lockstep.Config) { cfg.Classic = true })
		odd := tab.add(state, func(cfg *lockstep.Config) { cfg.Classic = true })
		tab.Run(27*time.Second + delay)
		state.Bias = new(1)
		tab.Run(10 * time.Second)
		require.Len(t, values[lockstep.Reset](odd.Events, lockstep.Heard), 1)

		p := open(t, tab.finish(odd))
		require.NoError(t, p.Verify(), "fault after %v", delay)
		require.NoError(t, p.Seek(p.Frames()-300))
		assert.Equal(t, tab.seen[shown(p).Frame], shown(p).Mix)
	}
}

func TestTenMinutesTakeTwelveKilobytes(t *testing.T) {
	tab := newTable(t, netsim.WiFi)
	file, keyframes := new(bytes.Buffer), 0
	first := tab.add(&Tally{}, rewriting(file, func(r *sim.Record) {
		if r.Kind == sim.RecordKeyframe {
			keyframes += len(r.Data)
		}
	}))
	tab.add(&Tally{}, nil)
	tab.Run(10 * time.Minute)
	tab.finish(first)
	t.Logf("%d bytes, and %d of keyframes", file.Len()-keyframes, keyframes)
	assert.LessOrEqual(t, file.Len()-keyframes, 12000)
	assert.InDelta(t, 36000, open(t, file.Bytes()).Frames(), 60)
}
