package lockstep

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/wire"
)

// Send queues a command from a local player, given by their index in Config.Local. It reaches every peer
// once, on the same frame, or comes back as [CommandLost]. It fails with [ErrBusy] while 1,024 commands,
// or 64 KB of them, are waiting to go.
func (e *Engine[S, I]) Send(local int, command wire.Message) error {
	if err := e.peer.send(local, command); err != nil {
		return fmt.Errorf("lockstep: sending %T: %w", command, err)
	}
	return nil
}

func (p *peer) send(local int, command wire.Message) error {
	data, err := p.cfg.Messages.Append(nil, command)
	switch {
	case p.isLeaving():
		return ErrLeft
	case local < 0 || local >= len(p.cfg.Local):
		return fmt.Errorf("there is no local player %d; this peer has %d", local, len(p.cfg.Local))
	case err != nil:
		return err
	case len(data) > MaxCommand:
		return fmt.Errorf("%w: it takes %d bytes, and may take %d", ErrTooLarge, len(data), MaxCommand)
	}
	if !p.scheduler.Command(local, data) {
		return ErrBusy
	}
	return nil
}

// SetReady says whether this peer's players are ready for the next round: the first, in a lobby, or a
// rematch once the last has ended. The round starts when all are and Players are here, or else on the
// host's Start. It does nothing during a round.
func (e *Engine[S, I]) SetReady(ready bool) {
	if !e.sim.InRound() {
		e.peer.scheduler.SetReady(e.sim.Progress().Round+1, ready)
	}
}

// Start begins the next round with whoever is here. Only the host may, once all the others are ready.
func (e *Engine[S, I]) Start() error {
	m, err := e.peer.asHost()
	if err != nil {
		return err
	}
	if e.sim.InRound() {
		return fmt.Errorf("lockstep: %w: a round is under way", ErrNotReady)
	}
	if unready := m.Roster.Seated().Without(m.Self().Seats).Without(e.sim.Progress().Ready); !unready.IsEmpty() {
		return fmt.Errorf("lockstep: %w: waiting for seat %d", ErrNotReady, unready.First())
	}
	e.peer.scheduler.Signal(schedule.Start)
	return nil
}

// Kick removes the peer that holds a seat, and bars its secret. Only the host may.
func (e *Engine[S, I]) Kick(seat int) error {
	m, err := e.peer.asHost()
	if err != nil {
		return err
	}
	if !m.Roster.Taken().Without(m.Self().Seats).Has(seat) {
		return fmt.Errorf("lockstep: seat %d is not another peer's", seat)
	}
	m.Kick(seat)
	return nil
}

// SetClosed turns new players away, or lets them in again. Spectators and returning players may always
// enter. Only the host may.
func (e *Engine[S, I]) SetClosed(closed bool) error {
	m, err := e.peer.asHost()
	if err != nil {
		return err
	}
	policy := protocol.Open
	if closed {
		policy = protocol.Closed
	}
	m.SetPolicy(policy)
	return nil
}

// asHost fails before the first Update too, since the match is not made until then.
func (p *peer) asHost() (*member, error) {
	m, ok := p.state.(*member)
	if !ok || m.Roster.Host() != p.cfg.Self {
		return nil, fmt.Errorf("lockstep: %w", ErrNotHost)
	}
	return m, nil
}
