package inspect

import (
	"fmt"
	"io"

	"github.com/instep-netcode/instep/lockstep/replay"
	"github.com/instep-netcode/instep/wire"
)

// A matchFile is a saved match.
type matchFile struct {
	replay.SavedMatch
	size int
}

func readMatch(data []byte) (File, error) {
	saved, err := replay.InspectSave(data)
	return matchFile{saved, len(data)}, err
}

func (f matchFile) WriteJSON(out io.Writer) error { return newEncoder(out).Encode(f.SavedMatch) }

func (f matchFile) summarize(s *summary) {
	s.line("File", "saved match, %s", count(f.size, "byte"))
	s.game(f.Game, f.Version)
	switch {
	case f.Round == 0:
		s.line("Saved", "in the lobby")
	case f.Ended:
		s.line("Saved", "after round %d", f.Round)
	default:
		s.line("Saved", "in round %d, before frame %d, at %d frames a second", f.Round, f.Frame, f.FrameRate)
	}
	s.optional("Result", f.Result)
	s.optional("Settings", f.Settings)
	s.line("Seats", "%d", f.Seats)
	for _, p := range f.Players {
		s.line(fmt.Sprint("Seat ", p.Seat), "%q", p.Name)
		s.optional("  Details", p.Details)
	}
	switch {
	case f.State != nil:
		s.fields("State", f.State)
	case f.Round > 0:
		s.line("State", "Only the game can make it, by running the round's inputs.")
	}
}

// A valueFile is one from wire.Save.
type valueFile struct {
	wire.Stored
	size int
}

func readValue(data []byte) (File, error) {
	stored, err := wire.Inspect(data)
	return valueFile{stored, len(data)}, err
}

// WriteJSON writes the value that was saved, or a summary if the file does not describe it.
func (f valueFile) WriteJSON(out io.Writer) error {
	if f.Version == 1 {
		return newEncoder(out).Encode(map[string]any{"Format": f.Version, "Fingerprint": f.fingerprint(), "Size": f.Size, "Note": noSchema})
	}
	return newEncoder(out).Encode(f.Value)
}

func (f valueFile) fingerprint() string { return fmt.Sprintf("%016x", f.Fingerprint) }

func (f valueFile) summarize(s *summary) {
	s.line("File", "value from wire.Save, format %d, %s", f.Version, count(f.size, "byte"))
	s.line("Type", "fingerprint %s", f.fingerprint())
	s.line("Encoding", "%s before compression", count(f.Size, "byte"))
	if f.Version == 1 {
		s.line("Note", noSchema)
	} else {
		s.fields("Value", f.Value)
	}
}
