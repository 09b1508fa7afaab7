package lockstep

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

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
	if err := cmp.Or(p.checkLocal(local), err); err != nil {
		return err
	}
	if len(data) > MaxCommand {
		return fmt.Errorf("%w: it takes %d bytes, and may take %d", ErrTooLarge, len(data), MaxCommand)
	}
	if !p.scheduler.Command(local, data) {
		return ErrBusy
	}
	return nil
}

// SetDelay replaces Config.Delay, at any time. No input is lost by it.
func (e *Engine[S, I]) SetDelay(delay Delay) error {
	p := &e.peer
	if p.isLeaving() {
		return fmt.Errorf("lockstep: %w", ErrLeft)
	}
	if err := within("the delay", delay.frames, 0, protocol.MaxDelay); err != nil {
		return fmt.Errorf("lockstep: %w", err)
	}
	p.cfg.Delay = delay
	if m := p.member(); p.guest != nil {
		p.guest.SetDelay(delay.orAutomatic())
	} else if m != nil && m.gate == nil {
		m.SetDelay(delay.orAutomatic())
	}
	return nil
}

// SetReady says whether this peer's players are ready for the next round: the first, in a lobby, or a
// rematch once the last has ended. The round starts when all are and Players are here, or else on the
// host's Start. It does nothing during a round.
func (e *Engine[S, I]) SetReady(ready bool) {
	p := &e.peer
	if e.sim.InRound() || len(p.cfg.Local) == 0 {
		return
	}
	word := schedule.Readiness{Round: e.sim.Progress().Round + 1, Ready: ready, Revision: int(e.sim.Choices().Revision)}
	// The host's word follows its own settings, and that of a peer which has seen none yet holds for the first.
	if _, err := p.asHost(); err == nil || !p.replica.Loaded() {
		word.Revision = -1
	}
	p.scheduler.SetReady(word)
}

// SetPlayer replaces a local player's name and details, before a round or between two. The status shows
// the change once its frame has run.
func (e *Engine[S, I]) SetPlayer(local int, player Player) error {
	p := &e.peer
	data, err := e.sim.Codec.EncodePlayer(player)
	if err := cmp.Or(p.checkLocal(local), p.checkLobby(), err); err != nil {
		return fmt.Errorf("lockstep: changing a player: %w", err)
	}
	p.scheduler.SetPlayer(local, data)
	return nil
}

// SetSeat moves a local player to an empty seat, before a round or between two. If the seat is another
// player's, the two swap once that one has asked for this one's. Asking for one's own takes the wish back.
func (e *Engine[S, I]) SetSeat(local, seat int) error {
	p := &e.peer
	err := cmp.Or(p.checkLocal(local), p.checkLobby())
	if err == nil && local >= len(p.scheduler.Seats()) {
		err = fmt.Errorf("%w: the player has no seat yet", ErrNotReady)
	}
	if err := cmp.Or(err, within("the seat", seat, 0, len(p.replica.Log.Streams)-1)); err != nil {
		return fmt.Errorf("lockstep: changing seats: %w", err)
	}
	p.scheduler.SetSeat(local, seat)
	return nil
}

// AddPlayer adds a local player at any time, whose input is the last of every Update from now on. They are
// in Status.Local once they have a seat. If another takes the last one first, they wait for the next.
func (e *Engine[S, I]) AddPlayer(player Player) error {
	p := &e.peer
	data, err := e.sim.Codec.EncodePlayer(player)
	if err := cmp.Or(p.checkLocal(0), p.checkVacancy(), err); err != nil {
		return fmt.Errorf("lockstep: adding a player: %w", err)
	}
	p.cfg.Local = append(slices.Clip(p.cfg.Local), player)
	e.controls.Add(data)
	return nil
}

// RemovePlayer takes a local player away at any time, after their last inputs and commands. Later ones move
// down by one. One who has a seat must remain, so to take the last away, call Leave.
func (e *Engine[S, I]) RemovePlayer(local int) error {
	p := &e.peer
	err := p.checkLocal(local)
	if err == nil && len(p.cfg.Local) == 1 {
		err = errors.New("it is this peer's only one; leave the match instead")
	} else if err == nil && p.scheduler.SitsAlone(local) {
		err = fmt.Errorf("%w: a peer must keep a seat, and its other players have none yet", ErrNotReady)
	}
	if err != nil {
		return fmt.Errorf("lockstep: removing a player: %w", err)
	}
	p.cfg.Local = slices.Delete(slices.Clone(p.cfg.Local), local, local+1)
	p.reportLost(e.controls.Remove(local))
	return nil
}

func (p *peer) checkLocal(local int) error {
	switch {
	case p.isLeaving():
		return ErrLeft
	case local < 0 || local >= len(p.cfg.Local):
		return fmt.Errorf("there is no local player %d; this peer has %d", local, len(p.cfg.Local))
	}
	return nil
}

func (p *peer) checkLobby() error {
	if p.replica.InRound() {
		return ErrInRound
	}
	return nil
}

// checkVacancy says why one more local player would get no seat. It cannot tell before this peer has any.
func (p *peer) checkVacancy() error {
	var vacancies protocol.Vacancies
	switch m, table, started := p.member(), p.replica.Table, p.replica.Started(); {
	case len(p.cfg.Local) == MaxLocal:
		return fmt.Errorf("%w: a peer may have %d players", ErrFull, MaxLocal)
	case table != nil:
		vacancies = table.Vacancies(protocol.Owner{Claim: p.candidate.Claim, Identity: p.identity(p.cfg.Self)}, started)
	case m != nil:
		vacancies = m.Roster.Vacancies(m.Self().Owner, p.replica.Log.Every(), started)
	default:
		return nil
	}
	// Seats that this peer is giving up can be had again.
	switch needed := len(p.cfg.Local) + 1 - p.scheduler.Has().Len() - vacancies.Own.Len(); {
	case needed <= vacancies.Offered.Len():
		return nil
	case vacancies.Closed:
		return ErrClosed
	case needed > vacancies.Offered.Len()+vacancies.Free.Len():
		return ErrFull
	}
	return nil
}
