package lockstep

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/wire"
)

// Send queues a command from a local player, given by their index in Config.Local. It reaches every peer
// once, on the same frame, or comes back as [CommandLost].
func (e *Engine[S, I]) Send(local int, command wire.Message) error {
	data, err := e.cfg.Messages.Append(nil, command)
	switch {
	case e.leaving != nil:
		err = ErrLeft
	case local < 0 || local >= len(e.cfg.Local):
		err = fmt.Errorf("there is no local player %d; this peer has %d", local, len(e.cfg.Local))
	case err != nil:
	case len(data) > MaxCommand:
		err = fmt.Errorf("%w: it takes %d bytes, and may take %d", ErrTooLarge, len(data), MaxCommand)
	case e.author.Waiting() >= protocol.MaxWaitingCommands:
		err = ErrBusy
	default:
		e.author.Command(local, data)
		return nil
	}
	return fmt.Errorf("lockstep: sending %T: %w", command, err)
}

// SetReady says whether this peer's players are ready for the next round: the first, in a lobby, or a
// rematch once the last has ended. The round starts when all are and Players are here, or else on the
// host's Start. It does nothing during a round.
func (e *Engine[S, I]) SetReady(ready bool) {
	said := readiness{e.sim.Progress().Round + 1, schedule.Unready}
	if ready {
		said.signal = schedule.Ready
	}
	if e.sim.Progress().Round <= e.sim.Ends.Announced() && said != e.said {
		e.said = said
		e.author.Signal(said.signal)
	}
}

// readiness is the player's last word on a round.
type readiness struct {
	round  int
	signal schedule.Signal
}

// Start begins the next round with whoever is here. Only the host may, once all the others are ready.
func (e *Engine[S, I]) Start() error {
	if err := e.asHost(); err != nil {
		return err
	}
	w := e.sim.Progress()
	if w.Round > e.sim.Ends.Announced() {
		return fmt.Errorf("lockstep: %w: a round is under way", ErrNotReady)
	}
	for seat := range e.node.Roster.Seated().Without(e.member.seats).Without(w.Ready).All {
		return fmt.Errorf("lockstep: %w: waiting for seat %d", ErrNotReady, seat)
	}
	e.author.Signal(schedule.Start)
	return nil
}

// Kick removes the peer that holds a seat, and bars its secret. Only the host may.
func (e *Engine[S, I]) Kick(seat int) error {
	if err := e.asHost(); err != nil {
		return err
	}
	if seat < 0 || !e.node.Roster.Taken().Without(e.member.seats).Has(seat) {
		return fmt.Errorf("lockstep: seat %d is not another peer's", seat)
	}
	e.node.Kick(seat)
	return nil
}

// SetClosed turns new players away, or lets them in again. Spectators and returning players may always
// enter. Only the host may.
func (e *Engine[S, I]) SetClosed(closed bool) error {
	if err := e.asHost(); err != nil {
		return err
	}
	if closed {
		e.node.SetPolicy(protocol.Closed)
	} else {
		e.node.SetPolicy(protocol.Open)
	}
	return nil
}
