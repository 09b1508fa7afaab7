package netcode

import (
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/wire"
)

// The calls in this file change a match after Join. Each takes effect on one
// frame for everybody. One that is not allowed now, or for this peer, returns an
// error that says why, and changes nothing.

// SetDelay replaces Options.Delay, at any time. No press is lost.
func (m *Match[S, I]) SetDelay(delay lockstep.Delay) error {
	return m.try(func() error { return m.engine.SetDelay(delay) })
}

// SetSettings replaces the settings of the next round, and withdraws everybody's
// readiness. Only the host may, before a round or between two.
func (m *Match[S, I]) SetSettings(settings wire.Message) error {
	return m.try(func() error { return m.engine.SetSettings(settings) })
}

// SetPlayer replaces the name and details of the local player with that index, before a round or between two.
func (m *Match[S, I]) SetPlayer(local int, player lockstep.Player) error {
	player.Name = protocol.OneLine(player.Name)
	return m.try(func() error { return m.engine.SetPlayer(local, player) })
}

// SetSeat moves the local player with that index to an empty seat, before a round or between
// two. If the seat is another player's, the two swap once that one has asked for this one's.
func (m *Match[S, I]) SetSeat(local, seat int) error {
	return m.try(func() error { return m.engine.SetSeat(local, seat) })
}

// AddPlayer seats one more player at this machine. Update takes its input last.
func (m *Match[S, I]) AddPlayer(player lockstep.Player) error {
	player.Name = protocol.OneLine(player.Name)
	return m.try(func() error { return m.engine.AddPlayer(player) })
}

// RemovePlayer gives up the seat of the local player with that index.
func (m *Match[S, I]) RemovePlayer(local int) error {
	return m.try(func() error { return m.engine.RemovePlayer(local) })
}

// OpenSeat offers newcomers a seat that is being kept for its owner, as after
// Options.Resume. Only the host may.
func (m *Match[S, I]) OpenSeat(seat int) error {
	return m.try(func() error { return m.engine.OpenSeat(seat) })
}

// End ends the round with that result, which may be nil, as if Step had. Only the host may.
func (m *Match[S, I]) End(result wire.Message) error {
	return m.try(func() error { return m.engine.End(result) })
}
