package lockstep

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/lockstep/internal/seating"
	"github.com/instep-netcode/instep/wire"
)

// Start begins the next round with whoever is here. Only the host may, once all the others are ready.
func (e *Engine[S, I]) Start() error {
	p := &e.peer
	if _, err := p.asHost(); err != nil {
		return err
	}
	if e.sim.InRound() {
		return fmt.Errorf("lockstep: %w: a round is under way", ErrNotReady)
	}
	playing := p.seats().playing
	if playing.IsEmpty() {
		return fmt.Errorf("lockstep: %w: there are no players", ErrNotReady)
	}
	// Settings that are still on their way will withdraw the others' readiness, wherever that is asked for.
	willWithdraw := !bytes.Equal(p.nextSettings(), e.sim.Choices().Settings()) && (e.sim.Rules().Lobby || e.sim.Progress().Round > 0)
	for stream := range playing.Without(p.scheduler.Has()).All {
		if seat := e.sim.Choices().Seat(stream); willWithdraw || !e.sim.Progress().Ready.Has(seat) {
			return fmt.Errorf("lockstep: %w: waiting for seat %d", ErrNotReady, seat)
		}
	}
	p.scheduler.Signal(schedule.Start)
	return nil
}

// End ends the round, as Frame.End would, on a frame to come. Only the host may. The result is nil, an int,
// a bool, or up to 256 bytes of a string or of a type in Messages.
func (e *Engine[S, I]) End(result wire.Message) error {
	p := &e.peer
	m, err := p.asHost()
	if err != nil {
		return err
	}
	data, err := e.sim.Codec.EncodeResult(result)
	switch {
	case err != nil:
		return fmt.Errorf("lockstep: ending the round: %w", err)
	case !e.sim.Progress().Running:
		return fmt.Errorf("lockstep: %w: no round is under way", ErrNotReady)
	case !m.wait.Awaited.IsEmpty():
		return fmt.Errorf("lockstep: %w: no frame can run until seat %d is back or kicked", ErrNotReady, e.sim.Choices().Seat(m.wait.Awaited.First()))
	}
	p.scheduler.Signal(schedule.End, append([]byte{byte(e.sim.Progress().Round)}, data...)...)
	return nil
}

// SetSettings replaces the settings for the next round, and withdraws everybody's readiness. Only the host
// may, before a round or between two. They may take 64 KB, and travel at 256 bytes a frame. The same
// settings again change nothing.
func (e *Engine[S, I]) SetSettings(settings wire.Message) error {
	p := &e.peer
	if _, err := p.asHost(); err != nil {
		return err
	}
	data, err := e.sim.Codec.EncodeOptional(settings, protocol.MaxSettings)
	if err := cmp.Or(p.checkLobby(), err); err != nil {
		return fmt.Errorf("lockstep: changing the settings: %w", err)
	}
	if !bytes.Equal(data, p.nextSettings()) {
		p.scheduler.SetSettings(data, e.sim.Progress().Round)
	}
	return nil
}

func (p *peer) nextSettings() []byte {
	return p.scheduler.NextSettings(p.replica.Progress().Round, p.replica.Choices().Settings())
}

// Kick removes the peer that holds a seat. It bars its secret, and its identity unless a player who
// stays has that too. Only the host may.
func (e *Engine[S, I]) Kick(seat int) error {
	p := &e.peer
	m, err := p.asHost()
	if err != nil {
		return err
	}
	seats, stream := p.seats(), e.sim.Choices().Stream(seat)
	if !seats.taken.Without(p.scheduler.Has()).Has(stream) {
		return fmt.Errorf("lockstep: seat %d is not another peer's", seat)
	}
	if m.gate == nil {
		m.Kick(stream)
		return nil
	}
	holder := seats.holders[stream]
	m.gate.decide(p, seating.Request{Op: seating.Kick, Seats: protocol.Seat(stream), Guest: protocol.Application{Peer: holder}})
	if member := m.Roster.Member(holder); member != nil && holder != p.cfg.Self {
		m.Kick(member.Seat())
	}
	return nil
}

// OpenSeat lets the next newcomer take over a seat that is kept for a player who is not here, even in a closed
// match. To the game, that player has Returned. Until then it is still theirs. Only the host may.
func (e *Engine[S, I]) OpenSeat(seat int) error {
	p := &e.peer
	m, err := p.asHost()
	if err != nil {
		return err
	}
	seats, stream := p.seats(), e.sim.Choices().Stream(seat)
	switch {
	case !seats.taken.Without(seats.playing).Has(stream):
		return fmt.Errorf("lockstep: seat %d is not being kept for anybody", seat)
	case m.gate == nil:
		m.Offer(protocol.Seat(stream))
	default:
		m.gate.decide(p, seating.Request{Op: seating.Offer, Seats: protocol.Seat(stream)})
	}
	return nil
}

// SetClosed turns new players away, or lets them in again. Spectators and returning players may always
// enter. Only the host may.
func (e *Engine[S, I]) SetClosed(closed bool) error {
	p := &e.peer
	m, err := p.asHost()
	if err != nil {
		return err
	}
	policy := protocol.Open
	if closed {
		policy = protocol.Closed
	}
	if m.gate == nil {
		m.SetPolicy(policy)
	} else {
		m.gate.decide(p, seating.Request{Op: seating.SetPolicy, Data: []byte{byte(policy)}})
	}
	return nil
}

// asHost fails before the first Update too, since the match is not made until then.
func (p *peer) asHost() (*member, error) {
	if p.isLeaving() {
		return nil, fmt.Errorf("lockstep: %w", ErrLeft)
	}
	m, ok := p.state.(*member)
	if !ok || m.Roster.Host() != p.cfg.Self {
		return nil, fmt.Errorf("lockstep: %w", ErrNotHost)
	}
	return m, nil
}
