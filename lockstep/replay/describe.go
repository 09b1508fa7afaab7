package replay

import (
	"errors"
	"iter"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/wire"
)

// Info is what a replay says of itself. The game's own values in it are generic ones,
// as [wire.Schema.Inspect] gives them, or nil if they cannot be read without the game.
type Info struct {
	Format        int // the version of the file's format
	Game, Version string
	FrameRate     int
	Frames        int  // as [Player.Frames] counts them
	Truncated     bool // as [Player.Truncated] says
	Settings      any  // at the start
	Players       []PlayerInfo
	Rounds        []Round
	Panic         string // what the game panicked with on the last frame, if it did
}

// Duration returns how long the replay plays.
func (i Info) Duration() time.Duration {
	return time.Duration(float64(i.Frames) / float64(i.FrameRate) * float64(time.Second))
}

// PlayerInfo is somebody who held a seat during a replay.
type PlayerInfo struct {
	Seat    int
	Name    string
	Details any
	From    int // the replay's first frame that has them
}

// A Round is as much of one as a replay holds.
type Round struct {
	Number    int
	From, To  int // the replay's frames
	Ended     bool
	Result    any
	Contested bool
	// EndUnknown says that a file of version 1 does not show how far the round went. To is then its last
	// keyframe, Ended is set only if another round follows, and there is no Result.
	EndUnknown bool
}

// Describe reads a replay's header, players, rounds and results. It needs none of the
// game's code and runs no frame, so it suits a list of files.
//
// Of a file of version 1 it gives only what the keyframes happen to show.
func Describe(file []byte) (Info, error) {
	x, err := readIndex(file)
	if err != nil {
		return Info{}, err
	}
	o := x.opening
	d := describer{scanner: genericScanner(x.opening), Info: Info{
		Format: x.version, Game: protocol.OneLine(o.Game), Version: protocol.OneLine(o.Version), FrameRate: o.FrameRate,
		Frames: x.frames(), Truncated: x.cut, Panic: protocol.OneLine(x.panic),
	}}
	d.Settings, _, _ = d.scanner.Codec.Values(&x.takes[0].marks[0].Head)
	if err := x.walk(d.scanner, visitor{d.checkpoint, d.deed}); err != nil {
		return Info{}, err
	}
	return d.Info, nil
}

// genericScanner gives nil for a message that only the game's own codec can read.
func genericScanner(opening *sim.Opening) *sim.Scanner {
	return sim.NewScanner(opening, func(data []byte) (wire.Message, error) {
		value, err := opening.Schemas.Messages.Inspect(data)
		if errors.Is(err, wire.ErrType) {
			return nil, nil
		}
		return value, err
	})
}

type describer struct {
	Info
	scanner *sim.Scanner
	seated  [protocol.MaxSeats]*string // the name of each seat's player
	// takeStart is the replay's frame from which the log runs unbroken.
	takeStart int
}

func (d *describer) checkpoint(frame int, c *sim.Checkpoint, restarts bool) error {
	if restarts {
		d.takeStart = frame
	}
	_, result, seats := d.scanner.Codec.Values(&c.Head)
	for seat, info := range seats {
		if !c.Progress.Seated.Has(seat) {
			d.seated[seat] = nil
		} else if name := d.seated[seat]; name == nil || *name != info.Name {
			d.seat(frame, seat, info.Player)
		}
	}
	progress := &c.Progress
	if progress.Round == 0 {
		return nil
	}
	if len(d.Rounds) == 0 || d.Rounds[len(d.Rounds)-1].Number != progress.Round {
		from := max(d.takeStart, frame-max(0, c.Frame-progress.Start))
		if len(d.Rounds) > 0 {
			last := &d.Rounds[len(d.Rounds)-1]
			last.To = min(last.To, from)
			last.Ended = last.Ended || last.EndUnknown
		}
		d.Rounds = append(d.Rounds, Round{Number: progress.Round, From: from})
	}
	round := &d.Rounds[len(d.Rounds)-1]
	switch {
	case progress.Running && d.Format == 1: // It has no keyframe at a round's end.
		*round = Round{Number: round.Number, From: round.From, To: frame, EndUnknown: frame < d.Frames}
	case progress.Running:
		*round = Round{Number: round.Number, From: round.From, To: d.Frames}
	case !round.Ended:
		sinceEnd := c.Frame - progress.Start - int(progress.Length)
		round.To = max(round.From, frame-max(0, sinceEnd))
		round.EndUnknown = false
		fallthrough
	default:
		round.Ended, round.Result, round.Contested = true, result, progress.Contested
	}
	return nil
}

func (d *describer) deed(frame int, deed sim.Deed) error {
	if joined, ok := deed.Value.(lockstep.Joined); ok {
		d.seat(frame, deed.Seat, joined.Player)
	}
	return nil
}

func (d *describer) seat(frame, seat int, p lockstep.Player) {
	d.seated[seat] = &p.Name
	d.Players = append(d.Players, PlayerInfo{seat, p.Name, p.Details, frame})
}

// An Entry is one thing that a replay holds.
//
//	Kind                    Value
//	"start", "end"          the round's number; its result
//	"state"                 the game's state, where one is stored
//	"input"                 the seat's input from this frame on
//	"command"               {"Name": message}
//	"joined"                {"Name": name, "Details": details}
//	"left"                  whether the player was kicked
//	"suspended", "returned" nil
//	"reset"                 nil; the recording peer jumped
//	"panic"                 its text
type Entry struct {
	Frame int // of the replay
	Kind  string
	Seat  int // -1 if the entry is about no seat
	Value any
}

var errStopped = errors.New("the caller wants no more entries")

// Entries yields all that a replay holds, in order and as generic values, without the
// game's code. A value that only the game's own codec can read is nil. An error ends the
// sequence; for a file of version 1 it is [ErrNoSchema].
func Entries(file []byte) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		x, err := readIndex(file)
		if err == nil {
			err = (&lister{index: x, scanner: genericScanner(x.opening), yield: yield}).list()
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(Entry{}, err)
		}
	}
}

type lister struct {
	*index
	scanner *sim.Scanner
	yield   func(Entry, error) bool
	round   int
	ended   bool
}

func (l *lister) list() error {
	if l.opening.IsVersion1 {
		return ErrNoSchema
	}
	err := l.walk(l.scanner, visitor{l.checkpoint, l.deed})
	if err == nil && l.panic != "" {
		return l.give(Entry{l.frames(), "panic", -1, l.panic})
	}
	return err
}

func (l *lister) give(entries ...Entry) error {
	for _, e := range entries {
		if !l.yield(e, nil) {
			return errStopped
		}
	}
	return nil
}

func (l *lister) checkpoint(frame int, c *sim.Checkpoint, restarts bool) error {
	var entries []Entry
	_, result, seats := l.scanner.Codec.Values(&c.Head)
	if restarts && frame > 0 {
		entries = append(entries, Entry{frame, "reset", -1, nil})
	}
	for seat, info := range seats {
		if restarts && c.Progress.Seated.Has(seat) && frame == 0 {
			entries = append(entries, joinedEntry(frame, seat, info.Player))
		}
	}
	if c.Progress.Round != l.round {
		l.round, l.ended = c.Progress.Round, false
		entries = append(entries, Entry{frame, "start", -1, l.round})
	}
	if !c.Progress.Running && l.round > 0 && !l.ended {
		entries = append(entries, Entry{frame, "end", -1, result})
	}
	l.ended = !c.Progress.Running
	if len(c.State) > 0 && l.opening.HasSnapshots() {
		state, err := l.opening.Schemas.State.Inspect(c.State)
		if err != nil {
			return damaged(err)
		}
		entries = append(entries, Entry{frame, "state", -1, state})
	}
	for seat := range c.Inputs {
		if restarts && c.Progress.HasInput.Has(seat) {
			entries = append(entries, l.inputEntry(frame, seat, c.Inputs[c.Choices.Stream(seat)]))
		}
	}
	return l.give(entries...)
}

func joinedEntry(frame, seat int, p lockstep.Player) Entry {
	return Entry{frame, "joined", seat, map[string]any{"Name": p.Name, "Details": p.Details}}
}

func (l *lister) inputEntry(frame, seat int, data []byte) Entry {
	input, _ := l.opening.Schemas.Input.Inspect(data) // An input that cannot be read is nil.
	return Entry{frame, "input", seat, input}
}

func (l *lister) deed(frame int, d sim.Deed) error {
	switch value := d.Value.(type) {
	case sim.RawInput:
		return l.give(l.inputEntry(frame, d.Seat, value))
	case lockstep.Command:
		return l.give(Entry{frame, "command", d.Seat, value.Message})
	case lockstep.Joined:
		return l.give(joinedEntry(frame, d.Seat, value.Player))
	case lockstep.Left:
		return l.give(Entry{frame, "left", d.Seat, value.Kicked})
	case lockstep.Suspended:
		return l.give(Entry{frame, "suspended", d.Seat, nil})
	case lockstep.Returned:
		return l.give(Entry{frame, "returned", d.Seat, nil})
	}
	return nil
}
