// Package chaos runs the production engine through seeded storms of faults. It
// checks at every tick that peers agree and take nothing back, then heals the
// network and requires every live peer to play again or be told why not.
package chaos

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/wire"
	"golang.org/x/time/rate"
)

const (
	ms = time.Millisecond
	// meshSeats is the most that a match has without guests.
	meshSeats = 16
	// Past a guest's stated rate of 2 KB a second, its inputs queue and are at last thinned. A player here may
	// fill much of that queue, but not all, so that every press must still arrive.
	guestRate, guestBacklog = 1500, 48 << 10
)

// A run is one seed's match.
type run[R comparable] struct {
	rng       *rand.Rand
	room      *locksteptest.Room[ledger[R], key[R]]
	config    lockstep.Config // what all peers share
	state     ledger[R]       // likewise
	link      netsim.Conditions
	processes []*process[R] // by peer id, from 1
	canon     canon
	rosters   map[epoch]roster
	finals    map[moment]uint64
	famine    famine[R]
	ambush    ambush[R]

	healed     bool
	staleUntil time.Duration // when the last delayed packet will have arrived
	trouble    trouble
	witnessed  bool // the peers have a server to tell them when they are offline
	kicked     bool // somebody was
	closed     bool // the match has been
	hasGuests  bool
	hasRounds  bool // they end, by themselves or by the host
	seatsAsked int
	resumed    *claim // what the peer that last saved the match had confirmed of that frame

	tally    Tally
	compared int
	trace    io.Writer // or nil
	err      *Violation
}

// A process is a peer, with what it has done and confirmed.
type process[R comparable] struct {
	*locksteptest.Peer[ledger[R], key[R]]
	record
	vanished  bool
	hidden    bool
	isSlow    bool
	wasKicked bool
	hasBegun  bool // the match that it has resumed
	verdicts  verdicts
	seat      tenancy
	failure   error
	orders
	talker    int           // the local player who sends its commands, since order is promised within a seat
	frame     int           // at its last tick
	changes   int           // of input, since its frame last moved
	said      string        // in the trace
	allowance *rate.Limiter // for the bytes of a guest's wide inputs
}

// Run plays one seed, and describes it to trace unless that is nil.
func Run(seed uint64, trace io.Writer) (Tally, *Violation) {
	const wideEvery = 40
	if seed%wideEvery == 0 {
		return play[wide](seed, trace)
	}
	return play[narrow](seed, trace)
}

func play[R comparable](seed uint64, trace io.Writer) (tally Tally, violation *Violation) {
	r := &run[R]{
		rng: rand.New(rand.NewPCG(seed, 0x6368616f73)), canon: canon{}, rosters: map[epoch]roster{},
		finals: map[moment]uint64{}, tally: Tally{}, trace: trace,
	}
	defer func() {
		if cause := recover(); cause != nil {
			r.violate(Panicked, "%v\n%s", cause, debug.Stack())
		}
		if r.err != nil {
			r.err.Seed = seed
		}
		r.tally["frames compared"] = r.compared
		tally, violation = r.tally, r.err
	}()
	r.setUp(seed)
	r.storm()
	r.heal()
	r.settle()
	return
}

var messages = wire.NewRegistry(order{}, level{})

func (r *run[R]) setUp(seed uint64) {
	// Small, slow matches are cheap and have the same races, so most are such.
	peers := pick(r, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6)
	if r.oneIn(30) {
		peers = 7 + r.rng.IntN(10)
	}
	r.config = lockstep.Config{
		Game:      "chaos",
		Messages:  messages,
		FrameRate: pick(r, 10, 10, 15, 20, 20, 30, 60),
		Players:   pick(r, peers, peers, peers, 1+r.rng.IntN(peers)),
		Seats:     min(meshSeats, peers+r.rng.IntN(5)),
		Lobby:     r.oneIn(6),
		Closed:    r.oneIn(12),
		KeepSeat:  pick(r, 0, 0, 0, 3*time.Second),
		Classic:   r.oneIn(3),
	}
	isDedicated := r.oneIn(6)
	if !isDedicated && r.oneIn(4) {
		// The first three are members, so guests need more.
		peers += r.rng.IntN(4)
		r.config.Seats = max(meshSeats+1, peers)
	}
	r.hasGuests = isDedicated || r.config.Seats > meshSeats
	if r.oneIn(10) {
		r.config.WaitForAll = true
		r.config.KeepSeat = pick(r, 3*time.Second, 20*time.Second)
	}
	r.config.Verdicts = r.oneIn(4)
	r.state.Beats = r.config.Verdicts
	r.witnessed = r.oneIn(3)
	r.closed = r.config.Closed
	if r.oneIn(8) {
		r.state.Length = int32(r.config.FrameRate * (2 + r.rng.IntN(6)))
		r.hasRounds = true
	}
	if r.oneIn(8) {
		size := 8000
		if r.oneIn(12) {
			size = 200_000
		}
		r.state.Bulk = make([]byte, r.rng.IntN(size))
		for i := range r.state.Bulk {
			r.state.Bulk[i] = byte(r.rng.Uint32())
		}
	}
	r.link = pick(r, netsim.LAN, netsim.Broadband, netsim.WiFi, netsim.WiFi, netsim.Far, netsim.Awful)
	r.room = locksteptest.NewRoom[ledger[R], key[R]](r.link, seed)
	r.room.BeforeUpdate, r.room.AfterUpdate, r.room.Filter = r.play, r.watch, r.intercept
	c := &r.config
	r.log("%d peers, %d players, %d seats, %d frames a second, classic %t, lobby %t, waits %t, closed %t, seats kept %v, rounds of %d frames, %d bytes of bulk, %s",
		peers, c.Players, c.Seats, c.FrameRate, c.Classic, c.Lobby, c.WaitForAll, c.Closed, c.KeepSeat, r.state.Length, len(r.state.Bulk), describeLink(r.link))

	if isDedicated {
		cfg := r.newcomer()
		cfg.Create, cfg.Dedicated, cfg.Local = true, true, nil
		cfg.SpectatorDelay = pick(r, 0, 0, time.Second)
		r.start(cfg)
	}
	for i := range peers {
		cfg := r.newcomer()
		cfg.Create = i == 0 && !isDedicated && !r.oneIn(4)
		r.start(cfg)
		r.wait(pick(r, 0, r.upTo(50*ms)))
	}
	// Sometimes the storm breaks during the handshake.
	if !r.oneIn(5) {
		r.wait(time.Second + 12*r.link.Base)
	}
}

// newcomer returns the settings of a new player.
func (r *run[R]) newcomer() lockstep.Config {
	cfg := r.config
	number := len(r.processes) + 1
	cfg.Secret = lockstep.Secret{byte(number)}
	cfg.Local = []lockstep.Player{{Name: strconv.Itoa(number)}}
	if r.oneIn(8) {
		cfg.Local = append(cfg.Local, lockstep.Player{Name: "friend"})
	}
	if r.oneIn(3) {
		cfg.Delay = lockstep.FixedDelay(r.rng.IntN(5))
	}
	if !cfg.Classic && r.oneIn(4) {
		cfg.Window = 1 + r.rng.IntN(cfg.FrameRate)
	}
	return cfg
}

func (r *run[R]) start(cfg lockstep.Config) {
	if len(r.processes) == maxProcesses {
		return
	}
	cfg.Self, cfg.Seed = lockstep.PeerID(len(r.processes)+1), 0
	// A peer may come back with more couch players than the match has seats, which New would refuse.
	cfg.Seats = max(cfg.Seats, len(cfg.Local))
	state := r.state
	state.Bulk = append([]byte(nil), state.Bulk...)
	peer, err := r.room.Add(&state, cfg)
	if err != nil {
		panic(err)
	}
	peer.Clock = netsim.Clock{Offset: r.upTo(time.Hour), Drift: pick(r, 0, 1e-4, 0.01) * (2*r.rng.Float64() - 1)}
	peer.Polls = r.oneIn(2)
	if r.oneIn(4) {
		peer.TickRate = cfg.FrameRate * pick(r, 3, 4, 6) / 4
	}
	r.processes = append(r.processes, &process[R]{
		Peer: peer, verdicts: verdicts{}, talker: int(cfg.Self) % len(peer.Inputs), allowance: rate.NewLimiter(guestRate, guestBacklog),
	})
	r.seatsAsked += len(cfg.Local)
	for i := range peer.Inputs {
		peer.Inputs[i].Resumed = uint8(r.tally["saves"])
	}
	r.log("peer %d starts: secret %d, %d local, create %t, dedicated %t, resumes %t, spectate %t, window %d, delay %v, tick rate %d",
		cfg.Self, cfg.Secret[0], len(cfg.Local), cfg.Create, cfg.Dedicated, cfg.Resume != nil, cfg.Spectate, cfg.Window, cfg.Delay, peer.TickRate)
}

// play is what a person does before each tick.
func (r *run[R]) play(peer *locksteptest.Peer[ledger[R], key[R]]) {
	p := r.processes[peer.Config.Self-1]
	if frame := p.Frame(); frame != p.frame {
		p.frame, p.changes = frame, 0
	}
	// The engine may thin out a long backlog of inputs, so nobody hammers on a stalled game.
	if p.changes < 3 && r.oneIn(4) {
		local := r.rng.IntN(len(p.Inputs))
		input := &p.Inputs[local]
		input.Count = following(input.Count)
		if rest, ok := any(&input.Rest).(*wide); ok {
			fields := pick(r, 1, 1, len(rest))
			if r.hasGuests && !p.allowance.AllowN(time.Time{}.Add(r.room.Now()), 2*fields) {
				fields = 1
			}
			for range fields {
				rest[r.rng.IntN(len(rest))] = int16(r.rng.Uint32())
			}
		}
		p.changes++
	}
	if phase := p.Phase(); (phase == lockstep.InLobby || phase == lockstep.Over) && r.oneIn(4) {
		if !r.healed && r.oneIn(8) {
			r.choose(p)
		}
		p.SetReady(true)
		if r.healed || r.config.Lobby && r.oneIn(4) {
			_ = p.Start() // only the host may, and only once all are ready
		}
	}
}

func (r *run[R]) wait(d time.Duration) {
	r.room.RunUntil(d, func() bool { return r.err != nil })
}

func (r *run[R]) oneIn(n int) bool { return r.rng.IntN(n) == 0 }

func (r *run[R]) upTo(d time.Duration) time.Duration { return time.Duration(r.rng.Int64N(int64(d))) }

func pick[T any, R comparable](r *run[R], choices ...T) T { return choices[r.rng.IntN(len(choices))] }

func (r *run[R]) violate(kind Kind, format string, args ...any) {
	if r.err == nil {
		r.err = &Violation{Kind: kind, At: r.room.Now(), Detail: fmt.Sprintf(format, args...)}
	}
}
