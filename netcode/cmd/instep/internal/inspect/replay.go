package inspect

import (
	"fmt"
	"io"
	"time"

	"github.com/instep-netcode/instep/lockstep/replay"
)

const noSchema = "Version 1 does not describe the game's types, so only the game can read the rest."

type replayFile struct {
	replay.Info
	data []byte
}

func readReplay(data []byte) (File, error) {
	info, err := replay.Describe(data)
	return replayFile{info, data}, err
}

// WriteJSON writes the replay's Info on the first line, and then a line for each Entry.
func (f replayFile) WriteJSON(out io.Writer) error {
	encoder := newEncoder(out)
	header := struct {
		Kind string
		replay.Info
	}{"replay", f.Info}
	if err := encoder.Encode(header); err != nil || f.Format == 1 {
		return err
	}
	for entry, err := range replay.Entries(f.data) {
		if err != nil {
			return err
		}
		if err := encoder.Encode(entry); err != nil {
			return err
		}
	}
	return nil
}

func (f replayFile) summarize(s *summary) {
	s.line("File", "replay, format %d, %s", f.Format, count(len(f.data), "byte"))
	s.game(f.Game, f.Version)
	s.line("Length", "%v: %s at %d a second", f.Duration().Round(100*time.Millisecond), count(f.Frames, "frame"), f.FrameRate)
	s.optional("Settings", f.Settings)
	for _, p := range f.Players {
		s.line(fmt.Sprint("Seat ", p.Seat), "%q, from frame %d", p.Name, p.From)
		s.optional("  Details", p.Details)
	}
	for _, round := range f.Rounds {
		s.line(fmt.Sprint("Round ", round.Number), "%s", extent(round))
		s.optional("  Result", round.Result)
	}
	if f.Panic != "" {
		s.line("Panic", "%s", f.Panic)
	}
	if f.Truncated {
		s.line("Note", "The file is cut short. It plays up to there.")
	}
	if f.Format == 1 {
		s.line("Note", noSchema)
	}
}

func extent(round replay.Round) string {
	switch {
	case round.EndUnknown && round.Ended:
		return fmt.Sprintf("frames %d to at least %d, ended", round.From, round.To)
	case round.EndUnknown:
		return fmt.Sprintf("frames %d to at least %d; the file does not say whether it ended", round.From, round.To)
	}
	return fmt.Sprintf("frames %d to %d, %s", round.From, round.To, ending(round))
}

func ending(round replay.Round) string {
	switch {
	case round.Contested:
		return "ended after the match had split"
	case round.Ended:
		return "ended"
	}
	return "unfinished"
}
