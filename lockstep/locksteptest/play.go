package locksteptest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/wire"
)

// Options say how [Audit] and [Play] play a game. The zero value is a minute of
// two players pressing things at random.
type Options[I any] struct {
	// Config is the game's own. Players defaults to 2, and Local, if set, lists
	// all of them. The match starts without a lobby.
	Config lockstep.Config

	Frames int               // how long to play unless the game ends; default 3,600
	Seed   uint64            // of the match, the network and the random inputs
	Link   netsim.Conditions // for Play; default netsim.WiFi

	// Input returns what a player holds on reaching a frame. The default is
	// random values that the input's wire tags allow, each held for a while.
	Input func(player, frame int) I
	// Command returns what a player sends on reaching a frame, or nil.
	Command func(player, frame int) wire.Message
}

// Audit plays a game offline and runs every frame twice, through a rollback
// and a snapshot. If the results differ, the error is a [lockstep.Desync],
// which names the frame and the field. It owns the state. Of more than 16 players, the first 16 play.
func Audit[S, I any, G lockstep.Game[S, I]](state G, opts Options[I]) error {
	m, err := newMatch[S, I, G](opts)
	if err != nil {
		return err
	}
	cfg := m.Config
	cfg.Create, cfg.Audit, cfg.Delay = true, true, lockstep.FixedDelay(0)
	if cfg.Players > lockstep.MaxLocal {
		cfg.Seats = max(cfg.Seats, cfg.Players)
		cfg.Players = lockstep.MaxLocal
		cfg.Local = cfg.Local[:lockstep.MaxLocal]
	}
	if _, err := m.room.Add(state, cfg); err != nil {
		return err
	}
	return m.run()
}

// Play runs a match over a simulated link, with a peer and a new state for
// each player, and returns the last confirmed state of the first. It fails if
// a peer does, if play stops, or with a [lockstep.Desync] if peers disagree.
func Play[S, I any, G lockstep.Game[S, I]](newState func() G, opts Options[I]) (*S, error) {
	m, err := newMatch[S, I, G](opts)
	if err != nil {
		return nil, err
	}
	for i := range m.Config.Local {
		cfg := m.Config
		cfg.Create, cfg.Local = i == 0, cfg.Local[i:i+1]
		if _, err := m.room.Add(newState(), cfg); err != nil {
			return nil, err
		}
	}
	if err := m.run(); err != nil {
		return nil, err
	}
	_, state := m.room.Peers[0].Confirmed()
	if state == nil { // a graph has only its live state
		_, state, _ = m.room.Peers[0].View(m.room.Peers[0].Now())
	}
	return state, nil
}

// A match is a room that plays by itself, as Options say.
type match[S, I any] struct {
	Options[I]
	room    *Room[S, I]
	reached []int // by player: how many frames have had their chance of a command
	err     error
}

func newMatch[S, I any, G lockstep.Game[S, I]](opts Options[I]) (*match[S, I], error) {
	cfg := &opts.Config
	cfg.Players, cfg.Lobby, cfg.Dedicated = cmp.Or(cfg.Players, len(cfg.Local), 2), false, false
	if cfg.Players < 1 || cfg.Players > lockstep.MaxSeats || len(cfg.Local) > 0 && len(cfg.Local) != cfg.Players {
		return nil, fmt.Errorf("locksteptest: Config.Players is %d: want 1 to %d, with all or none of them in Config.Local", cfg.Players, lockstep.MaxSeats)
	}
	if len(cfg.Local) == 0 {
		cfg.Local = make([]lockstep.Player, cfg.Players)
	}
	if opts.Frames = cmp.Or(opts.Frames, 3600); opts.Frames < 0 {
		return nil, fmt.Errorf("locksteptest: Frames is %d, and must not be negative", opts.Frames)
	}
	if opts.Input == nil {
		opts.Input = randomInputs[I](cfg.Players, opts.Seed)
	}
	m := &match[S, I]{
		Options: opts,
		room:    NewRoom[S, I, G](cmp.Or(opts.Link, netsim.WiFi), opts.Seed),
		reached: make([]int, cfg.Players),
	}
	m.room.BeforeUpdate, m.room.AfterUpdate = m.press, m.watch
	return m, nil
}

func (m *match[S, I]) press(p *Peer[S, I]) {
	if p.Frame() >= m.Frames {
		return
	}
	first := slices.Index(m.room.Peers, p)
	for local := range p.Inputs {
		player := first + local
		p.Inputs[local] = m.Input(player, p.Frame())
		for ; m.Command != nil && p.Phase() == lockstep.Running && m.reached[player] <= p.Frame(); m.reached[player]++ {
			if command := m.Command(player, m.reached[player]); command != nil {
				m.err = cmp.Or(m.err, p.Send(local, command))
			}
		}
	}
}

func (m *match[S, I]) watch(p *Peer[S, I], events []lockstep.Event) {
	m.err = cmp.Or(m.err, p.Err)
	for _, event := range events {
		if desync, ok := event.Value.(lockstep.Desync); ok && m.err == nil {
			m.err = desync
		}
	}
	p.Events = p.Events[:0]
}

func (m *match[S, I]) run() error {
	const (
		patience = time.Minute     // for one more frame
		verdict  = 3 * time.Second // for the last checksums to be compared
	)
	for m.err == nil && m.progress() < m.Frames {
		from := m.progress()
		if !m.room.RunUntil(patience, func() bool { return m.err != nil || m.progress() > from }) {
			m.err = errors.New("play has stood still for a minute: is the link too bad?")
		}
	}
	if len(m.room.Peers) > 1 {
		m.room.RunUntil(verdict, func() bool { return m.err != nil })
	}
	if m.err != nil {
		return fmt.Errorf("locksteptest, seed %d: %w", m.Seed, m.err)
	}
	return nil
}

// progress returns the frame that the slowest peer has confirmed.
func (m *match[S, I]) progress() int {
	least := m.Frames
	for _, p := range m.room.Peers {
		if frame, _ := p.Confirmed(); p.Phase() != lockstep.Over {
			least = min(least, frame)
		}
	}
	return least
}
