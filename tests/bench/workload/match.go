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
	seed       uint64
	room       *locksteptest.Room[world[I], I]
	players    []*player[I] // by peer id, from 1
	witnesses  []*witness[I]
	host       *host[I]  // nil unless it is dedicated
	traffic    []traffic // by peer id
	death      *death[I] // nil until a member has been killed
	firstFrame int       // that is measured
	ticks      int
	err        error
}

type player[I input[I]] struct {
	*locksteptest.Peer[world[I], I]
	witness *witness[I]
	script  func(frame int) fields

	frame, confirmed int             // after the last tick
	run, resets      int             // frames run for the first time; Reset events
	firstRun         []time.Duration // by frame, in true time
	start, end       *reading        // at the first and last frames that are measured
	traffic          *traffic

	steps     int                         // after the last tick
	rollbacks [lockstep.MaxWindow + 1]int // how many there were of each depth
	isLeftOut bool                        // of the figures, for its bad link or its death
}

// A reading holds a peer's counters at one moment.
type reading struct {
	at                   time.Duration
	run, steps, stalls   int
	actions, late, delay int
	isGuest              bool
	traffic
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
		traffic:  make([]traffic, w.Peers+2),
	}
	if w.hasGuests() {
		m.firstFrame = min(10*w.Config.FrameRate, w.Frames/3)
	}
	m.room.Filter = m.count
	m.room.BeforeUpdate, m.room.AfterUpdate = m.press, m.note
	return m
}

func (m *match[I]) play() (Result, error) {
	if err := m.arrive(); err != nil {
		return Result{}, err
	}
	// The last repeats of the handshake are still in flight on frame 0.
	m.until("start", func(p *player[I]) bool { return p.frame > min(2*m.Config.FrameRate, m.Frames/4) })
	var troubled *player[I]
	if m.BadLink != nil {
		troubled = m.spoilLink()
	}
	if m.Kill {
		m.until("play", func(p *player[I]) bool { return p.frame >= m.Frames/2 })
		m.kill()
	}

	// Readings allocate, so allocations are counted between them.
	var before, after runtime.MemStats
	ticks := m.ticks
	runtime.ReadMemStats(&before)
	m.until("finish", func(*player[I]) bool {
		return slices.ContainsFunc(m.players, func(p *player[I]) bool { return p.frame >= m.Frames-1 })
	})
	runtime.ReadMemStats(&after)
	allocs := float64(after.Mallocs-before.Mallocs) / float64(max(1, m.ticks-ticks))

	// On its bad link a guest may never catch up, and its state too must be checked.
	if troubled != nil {
		m.setLinks(troubled, m.Link)
	}
	// Play goes on until every owner has run those frames, and no cut can undo them.
	m.until("finish", func(p *player[I]) bool {
		return p.witness.confirmed > 0 && p.confirmed >= lastConfirmed(m.witnesses)+beyondCut
	})
	if m.err != nil {
		return Result{}, m.err
	}

	var results []Result
	busiest := 0.0
	for _, p := range m.measured() {
		results = append(results, p.result(m.Config.FrameRate))
		busiest = max(busiest, results[len(results)-1].Busiest)
	}
	result := mean(results)
	result.Busiest = busiest
	if m.hasGuests() {
		result.Guests = m.guestResult()
	}
	if m.host != nil {
		var err error
		result.Guests.HostMicros, err = m.host.time(m.StateBytes)
		if err != nil {
			return Result{}, err
		}
		result.Busiest = max(busiest, m.host.upload())
	}
	// Hurrying afterwards wins the time back, but the player has seen the stall.
	result.Lost = max(result.Lost, result.Stalls)
	result.Allocs, result.Lead = allocs, m.lead()
	result.Delay, result.Disagreement = agree(m.witnesses, m.StateBytes, 4*m.Config.FrameRate)
	return result, nil
}

// measured returns the players that the figures are about.
func (m *match[I]) measured() []*player[I] {
	return slices.DeleteFunc(slices.Clone(m.players), func(p *player[I]) bool { return p.isLeftOut })
}

// arrive starts the peers a few milliseconds apart. The first makes the match, unless a dedicated host has.
func (m *match[I]) arrive() error {
	if m.Dedicated {
		if err := m.addHost(); err != nil {
			return err
		}
	}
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
		cfg.Self, cfg.Create, cfg.Local = lockstep.PeerID(i+1), i == order[0] && !m.Dedicated, []lockstep.Player{{Name: name}}
		witness := newWitness[I](name, m.Frames+60*cfg.FrameRate)
		if i < meshSeats {
			witness.everybody = make([]I, len(witness.seen)*m.Peers)
		}
		if m.host != nil {
			m.host.connect(cfg.Self)
		}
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
		m.players[i] = &player[I]{
			Peer: peer, witness: witness, traffic: &m.traffic[cfg.Self],
			script: m.Inputs.player(i, m.seed), firstRun: make([]time.Duration, m.Frames),
		}
	}
	return nil
}

// until runs the match until done holds for every player that lives.
func (m *match[I]) until(goal string, done func(*player[I]) bool) {
	behind := func(p *player[I]) bool { return !m.death.isOf(p) && !done(p) }
	limit := 2*time.Minute + 100*time.Duration(m.Frames)*time.Second/time.Duration(m.Config.FrameRate)
	if !m.room.RunUntil(limit, func() bool { return m.err != nil || !slices.ContainsFunc(m.players, behind) }) {
		p := m.players[slices.IndexFunc(m.players, behind)]
		m.err = fmt.Errorf("peer %d did not %s: it is %v at frame %d", p.Config.Self, goal, p.Phase(), p.frame)
	}
}

func (m *match[I]) press(peer *locksteptest.Peer[world[I], I]) {
	if m.host.is(peer) {
		m.host.update()
		return
	}
	p, frame := m.players[peer.Config.Self-1], peer.Frame()
	p.Inputs[0] = p.Inputs[0].from(p.script(frame))
	p.witness.give(frame, p.Inputs[0])
}

func (m *match[I]) note(peer *locksteptest.Peer[world[I], I], events []lockstep.Event) {
	m.ticks++
	if m.host.is(peer) {
		m.err = cmp.Or(m.err, peer.Err)
		m.host.note(m.firstFrame, m.Frames)
		return
	}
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
	// A guest may be seated without seeing the round begin.
	if p.witness.seat < 0 && p.Phase() == lockstep.Running {
		p.witness.seat = p.Status().Local[0]
	}
	if depth := p.Steps() - p.steps - (frame - p.frame); depth > 0 && p.start != nil && p.end == nil {
		p.rollbacks[min(depth, lockstep.MaxWindow)]++
	}
	p.steps = p.Steps()
	m.death.note(p, m.room.Now())
	for ; p.frame < frame; p.frame++ {
		p.run++
		if p.frame < m.Frames {
			p.firstRun[p.frame] = m.room.Now()
		}
	}
	if p.start == nil && frame > m.firstFrame {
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
	stats := p.Stats()
	return &reading{
		at: p.Now(), run: p.run, steps: p.Steps(), stalls: stats.Stalls,
		actions: stats.Actions, late: stats.Late, delay: stats.Delay,
		isGuest: p.Status().Feeder != 0, traffic: p.traffic.with(p.BytesSent, p.PacketsSent),
	}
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

		BytesIn:    float64(p.end.bytesIn-p.start.bytesIn) / seconds,
		MessagesIn: float64(p.end.packetsIn-p.start.packetsIn) / seconds,
		Busiest:    p.end.kilobitsSince(p.start.traffic) / seconds,
	}
}

// lead averages over every two peers, after frame 1,800 or in the second half of a short match.
func (m *match[I]) lead() float64 {
	var sum time.Duration
	count := 0
	players := m.measured()
	for i, a := range players {
		for _, b := range players[:i] {
			for frame := min(1800, m.Frames/2); frame < m.Frames; frame++ {
				if a.firstRun[frame] != 0 && b.firstRun[frame] != 0 {
					sum, count = sum+(a.firstRun[frame]-b.firstRun[frame]).Abs(), count+1
				}
			}
		}
	}
	return sum.Seconds() * float64(m.Config.FrameRate) / float64(max(1, count))
}
