package lockstep

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

// Save returns a file of the match at its newest final frame that is kept, for Config.Resume. That is the
// present frame offline, and otherwise up to about a second earlier. Any peer may call it, after Leave too.
//
// A state with snapshots is stored by field name, and outlives harmless edits to its type. A graph or
// Unsaved state is stored as its round's inputs, and so needs the same Version.
func (e *Engine[S, I]) Save() ([]byte, error) {
	p := &e.peer
	owners := p.ownership()
	if !p.replica.IsWhole() || p.healer.Dispute != nil || owners == nil {
		return nil, fmt.Errorf("lockstep: %w: there is nothing to save until this peer has the match's state", ErrNotReady)
	}
	file, err := sim.Save(e.sim, p.replica.Final, owners, p.candidate.Claim)
	if err != nil {
		return nil, fmt.Errorf("lockstep: saving the match: %w", err)
	}
	return file, nil
}

// ownership returns whose the seats are now, or nil if this peer has yet to learn that.
func (p *peer) ownership() *sim.Ownership {
	switch m, t, fed := p.member(), p.replica.Table, &p.download.Seating; {
	case t != nil:
		return &sim.Ownership{Owners: t.Owners(), Banned: t.Banned, Policy: t.Policy}
	case m != nil:
		return &sim.Ownership{Owners: m.Roster.Owners(), Banned: m.Roster.Banned, Policy: m.Roster.Policy}
	case len(fed.Owners) > 0:
		return &sim.Ownership{Owners: fed.Owners, Banned: fed.Banned, Policy: fed.Policy}
	}
	return nil
}

// SaveInfo is what a saved match says of itself.
type SaveInfo struct {
	Game, Version string
	Round, Frame  int
	Seats         int
	Names         []string // of the players who have seats, in the order of those
	Own           int      // how many of them were at the peer that saved it
}

// DescribeSave reads a file that Save gave. It needs none of the game's code, so it suits a list of files.
func DescribeSave(file []byte) (SaveInfo, error) {
	saved, err := sim.DecodeSave(file)
	if err != nil {
		return SaveInfo{}, fmt.Errorf("lockstep: %w", err)
	}
	return SaveInfo{
		Game: protocol.OneLine(saved.Opening.Game), Version: protocol.OneLine(saved.Opening.Version),
		Round: saved.Progress.Round, Frame: saved.Number(), Seats: len(saved.Players), Names: saved.Names(),
		Own: saved.Saver.Among(saved.Streams()).Len(),
	}, nil
}
