package engine_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/require"
)

const (
	ms     = time.Millisecond
	second = time.Second
	frame  = time.Second / 60
)

type (
	config = lockstep.Config
	node   = locksteptest.Peer[world, pad]
)

// A scene is a room that remembers enough to tell whether its peers agree.
type scene struct {
	*locksteptest.Room[world, pad]
	*require.Assertions
	t       *testing.T
	rng     *rand.Rand
	config  config // for the next peer
	initial world  // likewise
	peers   []*peer
	server  *peer // the dedicated host, if there is one
	desyncs bool  // are expected
}

type peer struct {
	*node
	spy  *spy
	hand func(held pad) pad // called before each tick, unless nil

	given     []uint8        // each change of keys
	confirmed map[int]uint64 // the sums that it has confirmed since its last reset
	frame     int
	movedAt   time.Duration // when frame last changed
	pause     time.Duration // the longest that it has not
}

// seeds runs a scenario with each of some seeds.
func seeds(t *testing.T, count int, link netsim.Conditions, cfg config, scenario func(*scene)) {
	cfg.Game, cfg.Version, cfg.Messages = "scenes", "1.0", messages
	for seed := uint64(1); seed <= uint64(count); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s := &scene{
				Room:       locksteptest.NewRoom[world, pad](link, seed),
				Assertions: require.New(t),
				t:          t,
				rng:        rand.New(rand.NewPCG(seed, 0)),
				config:     cfg,
			}
			s.BeforeUpdate, s.AfterUpdate = s.press, s.note
			scenario(s)
		})
	}
}

// bothModes runs a scenario with rollback and in classic lockstep.
func bothModes(t *testing.T, count int, link netsim.Conditions, cfg config, scenario func(*scene)) {
	t.Run("rollback", func(t *testing.T) { seeds(t, count, link, cfg, scenario) })
	cfg.Classic = true
	t.Run("classic", func(t *testing.T) { seeds(t, count, link, cfg, scenario) })
}

// add starts a peer named A, B, C and so on, whose player presses things at random. The first makes the match.
func (s *scene) add(changes ...func(*config)) *peer {
	cfg, state := s.config, s.initial
	cfg.Create, cfg.Secret = len(s.peers) == 0, lockstep.Secret{byte(1 + len(s.peers))}
	players := len(filter(s.peers, func(p *peer) bool { return !p.Config.Dedicated }))
	cfg.Local = []lockstep.Player{{Name: string(rune('A' + players))}}
	for _, change := range changes {
		change(&cfg)
	}
	p := &peer{spy: &spy{runs: map[int]run{}}, hand: s.restless(12), given: []uint8{0}, confirmed: map[int]uint64{}}
	state.Spy, state.Bulk = p.spy, bytes.Clone(state.Bulk)
	var err error
	p.node, err = s.Add(&state, cfg)
	s.NoError(err)
	s.peers = append(s.peers, p)
	return p
}

// serve starts a dedicated host. The peers that are added later are its guests.
func (s *scene) serve(changes ...func(*config)) *peer {
	s.config.Dedicated = false
	s.server = s.add(append(changes, func(cfg *config) { cfg.Create, cfg.Dedicated, cfg.Local = true, true, nil })...)
	s.server.hand = nil
	return s.server
}

// host returns the peer that may start rounds.
func (s *scene) host() *peer {
	return s.peers[slices.IndexFunc(s.peers, func(p *peer) bool { return !p.Gone() && p.Status().Host })]
}

// withGuests runs a scenario among gateways, of which the first three players become members, and with a dedicated host.
func withGuests(t *testing.T, count int, link netsim.Conditions, cfg config, scenario func(*scene)) {
	dedicated := cfg
	dedicated.Dedicated = true
	t.Run("dedicated", func(t *testing.T) { seeds(t, count, link, dedicated, scenario) })
	cfg.Seats = max(cfg.Seats, 17)
	t.Run("gateways", func(t *testing.T) { seeds(t, count, link, cfg, scenario) })
}

// everyShape also runs it in a mesh.
func everyShape(t *testing.T, count int, link netsim.Conditions, cfg config, scenario func(*scene)) {
	if testing.Short() {
		count = 1
	}
	t.Run("mesh", func(t *testing.T) { seeds(t, count, link, cfg, scenario) })
	if !testing.Short() {
		withGuests(t, count, link, cfg, scenario)
	}
}

func spectator(cfg *config) { cfg.Spectate, cfg.Create, cfg.Local = true, false, nil }

func delayOf(frames int) func(*config) {
	return func(cfg *config) { cfg.Delay = lockstep.FixedDelay(frames) }
}

// restless returns a hand that changes its input on one tick of every so many.
func (s *scene) restless(ticks int) func(pad) pad {
	return func(held pad) pad {
		if s.rng.IntN(ticks) == 0 {
			held = pad{held.Keys ^ 1<<s.rng.IntN(3), held.Stick + int8(s.rng.IntN(9)-4)}
		}
		return held
	}
}

// everyFrame returns a hand that changes the peer's input once a frame.
func (s *scene) everyFrame(p *peer) func(pad) pad {
	last, change := -1, s.restless(1)
	return func(held pad) pad {
		if p.Frame() != last && p.Phase() != lockstep.InLobby && p.Frame() > 0 {
			last, held = p.Frame(), change(held)
		}
		return held
	}
}

// hold keeps the keys down from now on.
func (p *peer) hold(keys uint8) { p.hand, p.Inputs[0] = nil, pad{Keys: keys} }

// seat adds a player and waits for it to sit, so that seats follow the order of adding.
func (s *scene) seat(changes ...func(*config)) *peer {
	s.t.Helper()
	p := s.add(changes...)
	s.within(20*second, "the player has a seat", func() bool { return len(p.Status().Local) > 0 })
	return p
}

// start seats the players of a match and lets it settle.
func (s *scene) start(players int) []*peer {
	s.t.Helper()
	s.config.Players = players
	if s.config.Dedicated {
		s.serve()
	}
	first := len(s.peers)
	for range players {
		s.seat(func(cfg *config) { cfg.Create = len(s.peers) == first && s.server == nil })
	}
	seated := slices.Clone(s.peers[first:])
	s.reach(120, seated...)
	return seated
}

func (s *scene) start2() (a, b *peer) { p := s.start(2); return p[0], p[1] }

func (s *scene) start3() (a, b, c *peer) { p := s.start(3); return p[0], p[1], p[2] }

func (s *scene) press(n *node) {
	p := s.peers[n.Config.Self-1]
	p.spy.tick++
	// Nobody touches the keys before the game is on the screen.
	if p.hand != nil && p.Frame() > 0 {
		p.Inputs[0] = p.hand(p.Inputs[0])
	}
	if keys := p.Inputs[0].Keys; keys != p.given[len(p.given)-1] {
		p.given = append(p.given, keys)
	}
}

func (s *scene) note(n *node, events []lockstep.Event) {
	p := s.peers[n.Config.Self-1]
	for _, event := range events {
		switch e := event.Value.(type) {
		case lockstep.Reset:
			clear(p.confirmed)
			// What ran before this Update may be of a history that the peer has now left.
			maps.DeleteFunc(p.spy.runs, func(_ int, r run) bool { return r.tick < p.spy.tick })
		case lockstep.Started:
			clear(p.confirmed)
		case lockstep.Desync:
			s.True(s.desyncs, "peer %d reports %v", n.Config.Self, e)
		}
	}
	if at, state := p.Confirmed(); at > 0 && p.Phase() != lockstep.Over {
		if _, known := p.confirmed[at]; !known {
			p.confirmed[at] = mix(state.Sum, uint64(state.Gold))
		}
	}
	if p.Frame() != p.frame {
		p.frame, p.movedAt, p.pause = p.Frame(), s.Now(), max(p.pause, s.Now()-p.movedAt)
	}
}

// within runs the room until something holds, which it must within the limit.
func (s *scene) within(limit time.Duration, what string, holds func() bool) {
	s.t.Helper()
	if !s.RunUntil(limit, holds) {
		s.FailNow(fmt.Sprintf("not within %v: %s", limit, what), "%s", s)
	}
}

// await is within, for something that must hold of each of some peers.
func (s *scene) await(limit time.Duration, what string, holds func(*peer) bool, peers ...*peer) {
	s.t.Helper()
	s.within(limit, what, func() bool { return !slices.ContainsFunc(peers, func(p *peer) bool { return !holds(p) }) })
}

func (s *scene) reach(frame int, peers ...*peer) {
	s.t.Helper()
	s.await(2*time.Minute, fmt.Sprint("frame ", frame, " is confirmed"), func(p *peer) bool { at, _ := p.Confirmed(); return at >= frame }, peers...)
}

// fails requires the peer to end with the error.
func (s *scene) fails(p *peer, limit time.Duration, want error) {
	s.t.Helper()
	s.within(limit, "the peer fails", func() bool { return p.Err != nil })
	s.ErrorIs(p.Err, want)
	s.Equal(lockstep.Failed, p.Phase())
	s.ErrorIs(p.Status().Err, want)
}

// agree requires that the peers play on for a second, confirm the same, and have taken nothing back.
func (s *scene) agree(peers ...*peer) {
	s.t.Helper()
	goal := 60 + slices.MaxFunc(peers, func(a, b *peer) int { return a.Frame() - b.Frame() }).Frame()
	s.reach(goal, peers...)
	for _, p := range peers {
		s.NoError(p.Err)
		s.Equal(peers[0].Status().Match, p.Status().Match, "peer %d is in another match: %s", p.Config.Self, s)
		s.NotZero(p.spy.runs[goal-1].sum)
		s.Equal(peers[0].spy.runs[goal-1].sum, p.spy.runs[goal-1].sum, "peer %d differs at frame %d", p.Config.Self, goal)
		for at, sum := range p.confirmed {
			if last, ran := p.spy.runs[at-1]; ran && last.sum != sum {
				s.FailNow(fmt.Sprintf("peer %d took back frame %d", p.Config.Self, at))
			}
		}
	}
}

// agreeWithOffline also requires every press and release to have reached a
// frame, and each confirmed state to equal a run of them with no engine.
func (s *scene) agreeWithOffline(peers ...*peer) {
	s.t.Helper()
	for _, p := range peers {
		p.hand = nil
	}
	s.reach(peers[0].Frame()+300, peers...)
	s.agree(peers...)
	var offline board
	seen, seats := make([][]uint8, len(peers)), make([]int, len(peers))
	states := map[int][]board{}
	last := 0
	for i, p := range peers {
		at, state := p.Confirmed()
		b := state.Board
		b.Shots = append([]shot{}, b.Shots...)
		states[at], last, seats[i] = append(states[at], b), max(last, at), p.seat()
	}
	s.reach(last, peers...)
	for at := range last {
		inputs := make([]pad, len(peers[0].spy.runs[at].inputs))
		for i, p := range peers {
			inputs[seats[i]] = p.spy.runs[at].inputs[seats[i]]
			seen[i] = append(seen[i], inputs[seats[i]].Keys)
		}
		offline.advance(inputs, func(any) {})
		for _, b := range states[at+1] {
			offline.Shots = append([]shot{}, offline.Shots...)
			s.Equal(offline, b, "frame %d", at+1)
		}
	}
	for i, p := range peers {
		s.Equal(p.given, slices.Compact(append([]uint8{0}, seen[i]...)), "the keys of peer %d", p.Config.Self)
	}
}

// smoothly requires that the peers never wait for a frame while something happens.
func (s *scene) smoothly(happen func(), peers ...*peer) {
	s.t.Helper()
	s.pausing(5*frame/2, happen, peers...)
}

// pausing requires that the peers never wait longer for a frame while something happens.
func (s *scene) pausing(longest time.Duration, happen func(), peers ...*peer) {
	s.t.Helper()
	for _, p := range peers {
		p.pause = 0
	}
	happen()
	for _, p := range peers {
		s.LessOrEqual(max(p.pause, s.Now()-p.movedAt), longest, "peer %d waited", p.Config.Self)
	}
}

// withhold keeps back the packets from one peer to another, until release is called.
func (s *scene) withhold(from, to *peer) (release func()) {
	var held [][]byte
	s.Filter = func(sender, receiver *node, data []byte) bool {
		if sender == from.node && receiver == to.node {
			held = append(held, bytes.Clone(data))
		}
		return sender != from.node || receiver != to.node
	}
	return func() {
		s.Filter = nil
		for _, data := range held {
			to.Receive(from.Config.Self, data, to.Now())
		}
	}
}

// noise returns bytes that do not compress.
func (s *scene) noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(s.rng.Uint32())}).Read(data)
	return data
}

func (s *scene) String() string {
	text := []string{fmt.Sprint("at ", s.Now())}
	for _, p := range s.peers {
		st := p.Status()
		text = append(text, fmt.Sprintf("peer %d: %v, gone %t, match %04x, epoch %d, frame %d, confirmed %d, seats %v, awaits %v, error %v",
			p.Config.Self, st.Phase, p.Gone(), st.Match&0xffff, st.Epoch, st.Frame, st.Confirmed, st.Local, awaitedSeats(p), cmp.Or(p.Err, st.Err)))
	}
	return strings.Join(text, "\n")
}

func (p *peer) seat() int { return p.Status().Local[0] }

// state returns the confirmed state.
func (p *peer) state() *world { _, state := p.Confirmed(); return state }

// shown returns the newest state, predicted or not.
func (p *peer) shown() *world { _, next, _ := p.View(p.Now()); return next }

// playing reports whether the peer has a seat in which its input counts.
func (p *peer) playing() bool {
	status := p.Status()
	return status.Phase == lockstep.Running && len(status.Local) > 0 && status.Seats[status.Local[0]].Presence == lockstep.Playing
}

func in(phase lockstep.Phase) func(*peer) bool {
	return func(p *peer) bool { return p.Phase() == phase }
}

// heard lists the events of one type that a peer has heard.
func heard[E any](p *peer) []E {
	var values []E
	for _, event := range p.Events {
		if value, ok := event.Value.(E); ok && event.Fate == lockstep.Heard {
			values = append(values, value)
		}
	}
	return values
}
