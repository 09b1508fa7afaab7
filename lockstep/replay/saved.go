package replay

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

// A SavedMatch is what a file from [lockstep.Engine.Save] holds. The game's own values
// in it are generic ones, as in [Info].
type SavedMatch struct {
	Game, Version string
	FrameRate     int
	Round, Frame  int // the round is 0 in the first lobby, and the frame is its next
	Ended         bool
	Result        any
	Settings      any
	Seats         int
	Players       []PlayerInfo // whose From is zero
	State         any          // nil in the first lobby, and for a state that is saved as its inputs
}

// InspectSave reads a saved match without the game's code. Unlike [lockstep.DescribeSave],
// it decodes the whole state.
func InspectSave(file []byte) (SavedMatch, error) {
	saved, err := sim.DecodeSave(file)
	if err != nil {
		return SavedMatch{}, err
	}
	if err := saved.LoadState(); err != nil {
		return SavedMatch{}, err
	}
	o, progress := saved.Opening, &saved.Progress
	settings, result, seats := genericScanner(o).Codec.Values(&saved.Head)
	match := SavedMatch{
		Game: protocol.OneLine(o.Game), Version: protocol.OneLine(o.Version), FrameRate: o.FrameRate,
		Round: progress.Round, Frame: saved.Number(), Ended: progress.Round > 0 && !progress.Running,
		Result: result, Settings: settings, Seats: len(seats),
	}
	for seat, info := range seats {
		if progress.Seated.Has(seat) {
			match.Players = append(match.Players, PlayerInfo{Seat: seat, Name: info.Name, Details: info.Details})
		}
	}
	if len(saved.State) > 0 && o.HasSnapshots() {
		match.State, err = o.Schemas.State.Inspect(saved.State)
		if err != nil {
			return SavedMatch{}, fmt.Errorf("%w: %w", sim.ErrBadSave, err)
		}
	}
	return match, nil
}
