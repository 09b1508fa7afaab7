package workload

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
)

// A match is one run of a workload.
type match[I input[I]] struct {
	Workload
	seed      uint64
	room      *locksteptest.Room[world[I], I]
	players   []*player[I] // by peer id, from 1
	witnesses []*witness[I]
	ticks     int
	err       error
}

type player[I input[I]] struct {
	*locksteptest.Peer[world[I], I]
	witness *witness[I]
	script  func(frame int) fields

	frame, confirmed int             // after the last tick
	run, resets      int             // frames run for the first time; Reset events
	firstRun         []time.Duration // by frame, in true time
	start, end       *reading        // at frame 0 and at the last frame
}

// A reading holds a peer's counters at one moment.
type reading struct {
	at                                 time.Duration
	bytes, packets, run, steps, stalls int
}

func measure[I input[I]](w Workload, seed uint64) (Result, error) {
	return newMatch[I](w, seed).play()
}

func newMatch[I input[I]](w Workload, seed uint64) *match[I] {
	w.Config.Game, w.Config.Players = "bench", w.Peers
	w.Config.FrameRate = cmp.Or(w.Config.FrameRate, 60)
	m := &match[I]{
		Workload: w,
		seed:     seed,
		room:     locksteptest.NewRoom[world[I], I](w.Link, seed),
		players:  make([]*player[I], w.Peers),
	}
	m.room.BeforeUpdate, m.room.AfterUpdate = m.press, m.note
	return m
}

func (m *match[I]) play() (Result, error) {
	if err := m.arrive(); err != nil {
		return Result{}, err
	}
	// The last repeats of the handshake are still in flight on frame 0.
	m.until("start", func(p *player[I]) bool { return p.frame > min(2*m.Config.FrameRate, m.Frames/4) })

	// Readings allocate, so allocations are counted between them.
	var before, after runtime.MemStats
	ticks := m.ticks
	runtime.ReadMemStats(&before)
	m.until("finish", func(*player[I]) bool {
		return slices.ContainsFunc(m.players, func(p *player[I]) bool { return p.frame >= m.Frames-1 })
	})
	runtime.ReadMemStats(&after)
	allocs := float64(after.Mallocs-before.Mallocs) / float64(max(1, m.ticks-ticks))

	// Play goes on until every owner has run those frames, and no cut can undo them.
	m.until("finish", func(p *player[I]) bool {
		return p.witness.confirmed > 0 && p.confirmed >= lastConfirmed(m.witnesses)+beyondCut
	})
	if m.err != nil {
		return Result{}, m.err
	}

	var results []Result
	for _, p := range m.players {
		results = append(results, p.result(m.Config.FrameRate))
	}
	result := mean(results)
	// Hurrying afterwards wins the time back, but the player has seen the stall.
	result.Lost = max(result.Lost, result.Stalls)
	result.Allocs, result.Lead = allocs, m.lead()
	result.Delay, result.Disagreement = agree(m.witnesses, m.StateBytes, 4*m.Config.FrameRate)
	return result, nil
}

// arrive starts the peers a few milliseconds apart. The first makes the match.
func (m *match[I]) arrive() error {
	startOf := func(peer int) time.Duration {
		if peer == 1 && m.Drift != 0 {
			return 0
		}
		return time.Duration(100+[]int{0, 7, 3, 11}[peer%4]+peer/4) * time.Millisecond
	}
	order := make([]int, m.Peers)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(startOf(a), startOf(b)) })
	for _, i := range order {
		m.room.Run(startOf(i) - m.room.Now())
		name := strconv.Itoa(i + 1)
		cfg := m.Config
		cfg.Self, cfg.Create, cfg.Local = lockstep.PeerID(i+1), i == order[0], []lockstep.Player{{Name: name}}
		witness := newWitness[I](name, m.Frames+60*cfg.FrameRate)
		peer, err := m.room.Add(newWorld(m.StateBytes, witness), cfg)
		if err != nil {
			return err
		}
		m.witnesses = append(m.witnesses, witness)
		peer.TickRate = m.TickRate
		if i == 1 {
			peer.Clock.Drift = m.Drift
		}
		if m.StepBudget > 0 {
			peer.SetStepBudget(m.StepBudget)
		}
		m.players[i] = &player[I]{Peer: peer, witness: witness, script: m.Inputs.player(i, m.seed), firstRun: make([]time.Duration, m.Frames)}
	}
	return nil
}

// until runs the match until done holds for every player.
func (m *match[I]) until(goal string, done func(*player[I]) bool) {
	behind := func(p *player[I]) bool { return !done(p) }
	limit := 2*time.Minute + 100*time.Duration(m.Frames)*time.Second/time.Duration(m.Config.FrameRate)
	if !m.room.RunUntil(limit, func() bool { return m.err != nil || !slices.ContainsFunc(m.players, behind) }) {
		p := m.players[slices.IndexFunc(m.players, behind)]
		m.err = fmt.Errorf("peer %d did not %s: it is %v at frame %d", p.Config.Self, goal, p.Phase(), p.frame)
	}
}

func (m *match[I]) press(peer *locksteptest.Peer[world[I], I]) {
	p, frame := m.players[peer.Config.Self-1], peer.Frame()
	p.Inputs[0] = p.Inputs[0].from(p.script(frame))
	p.witness.give(frame, p.Inputs[0])
}

func (m *match[I]) note(peer *locksteptest.Peer[world[I], I], events []lockstep.Event) {
	m.ticks++
	p := m.players[peer.Config.Self-1]
	if p.Err != nil && m.err == nil {
		m.err = fmt.Errorf("peer %d: %w", p.Config.Self, p.Err)
	}
	frame := p.Frame()
	for _, event := range events {
		if _, ok := event.Value.(lockstep.Reset); ok {
			p.witness.forget(p.confirmed)
			p.frame, p.resets = frame, p.resets+1
		}
	}
	p.Events = p.Events[:0]
	for ; p.frame < frame; p.frame++ {
		p.run++
		if p.frame < m.Frames {
			p.firstRun[p.frame] = m.room.Now()
		}
	}
	if p.start == nil && frame > 0 {
		p.start = p.read()
	}
	if p.end == nil && frame >= m.Frames {
		p.end = p.read()
	}
	var state *world[I]
	if p.confirmed, state = p.Confirmed(); p.confirmed >= m.Frames && p.end != nil && p.witness.confirmed == 0 {
		p.witness.confirmed, p.witness.digest = p.confirmed, state.digest()
	}
}

func (p *player[I]) read() *reading {
	return &reading{p.Now(), p.BytesSent, p.PacketsSent, p.run, p.Steps(), p.Stats().Stalls}
}

func (p *player[I]) result(frameRate int) Result {
	seconds := max(p.end.at-p.start.at, time.Millisecond).Seconds()
	run := p.end.run - p.start.run
	return Result{
		Bytes:    float64(p.end.bytes-p.start.bytes) / seconds,
		Messages: float64(p.end.packets-p.start.packets) / seconds,
		Lost:     (float64(frameRate) - float64(run)/seconds) * 60,
		Stalls:   float64(p.end.stalls-p.start.stalls) / seconds * 60,
		Resim:    float64(p.end.steps-p.start.steps-run) / seconds,
		Resets:   float64(p.resets),
	}
}

// lead averages over every two peers, after frame 1,800 or in the second half of a short match.
func (m *match[I]) lead() float64 {
	var sum time.Duration
	count := 0
	for i, a := range m.players {
		for _, b := range m.players[:i] {
			for frame := min(1800, m.Frames/2); frame < m.Frames; frame++ {
				if a.firstRun[frame] != 0 && b.firstRun[frame] != 0 {
					sum, count = sum+(a.firstRun[frame]-b.firstRun[frame]).Abs(), count+1
				}
			}
		}
	}
	return sum.Seconds() * float64(m.Config.FrameRate) / float64(max(1, count))
}
