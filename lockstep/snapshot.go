package lockstep

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A snapshot is the length of its head (uvarint), the head, and then the game's state, which is left out
// before the first round. Replays store snapshots, so changing these types changes their format.
type snapshotHead struct {
	Frame    int `wire:"range=0..1073741823"`
	Digest   uint64
	Checksum uint64
	Rules    rules
	Progress progress
	Seats    []snapshotSeat `wire:"maxlen=16"`
	Result   storedResult
}

type snapshotSeat struct {
	Sitter sitter
	Input  []byte `wire:"maxlen=512"` // the stream's latest
}

// rules are what the match's creator chose.
type rules struct {
	Players  int `wire:"range=1..16"`
	Lobby    bool
	KeepSeat int `wire:"range=0..1073741823"` // frames
	Seed     uint64
	Settings []byte
}

type storedResult struct {
	Int     *int
	Bool    *bool
	Text    *string
	Message []byte
}

type storedPlayer struct {
	Name    string `wire:"maxlen=128"`
	Details []byte `wire:"maxlen=256"`
}

type snapshot struct {
	snapshotHead
	state, whole []byte
}

var errBadSnapshot = errors.New("the snapshot is damaged")

// encodeOptional gives nothing for nil. A message takes a byte more, since its own code may be empty.
func (s *simulation[S, I]) encodeOptional(m wire.Message, limit int) ([]byte, error) {
	if m == nil {
		return nil, nil
	}
	data, err := s.cfg.Messages.Append([]byte{1}, m)
	if err == nil && len(data) > limit {
		err = fmt.Errorf("%w: %T takes %d bytes, and may take %d", ErrTooLarge, m, len(data), limit)
	}
	return data, err
}

func (s *simulation[S, I]) decodeOptional(data []byte) wire.Message {
	if len(data) == 0 {
		return nil
	}
	m, err := s.cfg.Messages.Unmarshal(data[1:])
	if err != nil {
		return nil
	}
	return m
}

func (s *simulation[S, I]) encodePlayer(p Player) ([]byte, error) {
	if len(p.Name) > maxName {
		return nil, fmt.Errorf("%w: the name takes %d bytes, and may take %d", ErrTooLarge, len(p.Name), maxName)
	}
	details, err := s.encodeOptional(p.Details, maxDetails)
	if err != nil {
		return nil, err
	}
	return wire.Marshal(&storedPlayer{p.Name, details})
}

func (s *simulation[S, I]) decodePlayer(data []byte) Player {
	var p storedPlayer
	if wire.Unmarshal(data, &p) != nil {
		return Player{}
	}
	// Names get shown and logged, and any peer may have written this one.
	name := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, p.Name)
	return Player{name, s.decodeOptional(p.Details)}
}

func (s *simulation[S, I]) storeResult(result wire.Message) (stored storedResult) {
	switch value := result.(type) {
	case int:
		stored.Int = &value
	case bool:
		stored.Bool = &value
	case string:
		stored.Text = &value
	default:
		if data, err := s.encodeOptional(result, maxSettings); err == nil {
			stored.Message = data
		}
	}
	return stored
}

func (s *simulation[S, I]) loadResult(stored storedResult) wire.Message {
	switch {
	case stored.Int != nil:
		return *stored.Int
	case stored.Bool != nil:
		return *stored.Bool
	case stored.Text != nil:
		return *stored.Text
	}
	return s.decodeOptional(stored.Message)
}

// encodeSnapshot needs the log from the frame on.
func (s *simulation[S, I]) encodeSnapshot(w *world[S, I], frame int) (data []byte, err error) {
	head := snapshotHead{Frame: frame, Digest: s.log.Digest(frame), Rules: s.rules, Progress: w.progress, Result: s.storeResult(w.result)}
	for seat := range s.log.Streams {
		actions := &s.log.Streams[seat]
		head.Seats = append(head.Seats, snapshotSeat{w.sitters[seat], actions.InputBefore(actions.Search(frame))})
	}
	if w.Round > 0 {
		if head.Checksum, err = s.hash(w.state); err != nil {
			return nil, err
		}
	}
	encoded, err := wire.Marshal(&head)
	data = append(binary.AppendUvarint(nil, uint64(len(encoded))), encoded...)
	if err != nil || w.Round == 0 {
		return data, err
	}
	return s.exact.Append(data, w.state)
}

// parseSnapshot keeps data.
func parseSnapshot(data []byte) (*snapshot, error) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, errBadSnapshot
	}
	s := &snapshot{state: data[n+int(size):], whole: data}
	if err := wire.Unmarshal(data[n:n+int(size)], &s.snapshotHead); err != nil {
		return nil, fmt.Errorf("%w: %w", errBadSnapshot, err)
	}
	p := &s.Progress
	if s.Rules.Players > len(s.Seats) || p.Seated>>len(s.Seats) != 0 || p.Start > s.Frame || p.Running && p.Round == 0 {
		return nil, errBadSnapshot
	}
	return s, nil
}

// restartLog makes the log begin where the snapshot does.
func (s *snapshot) restartLog(log *stream.Log) {
	inputs := make([][]byte, len(s.Seats))
	for seat := range inputs {
		inputs[seat] = s.Seats[seat].Input
	}
	log.Reset(s.Frame, s.Digest, inputs)
}

// load makes the snapshot the live world. If it fails, nothing may run until another has loaded.
func (s *simulation[S, I]) load(snap *snapshot) error {
	w := s.live
	if s.exact == nil && (s.touched || snap.Progress.Round > 0) {
		return errUnsavedEntry
	}
	sameRound := s.loaded && w.Round == snap.Progress.Round && s.rules.Seed == snap.Rules.Seed
	s.loaded, s.rules, s.settings = false, snap.Rules, s.decodeOptional(snap.Rules.Settings)
	w.progress, w.result, w.sitters, w.inputs = snap.Progress, s.loadResult(snap.Result), new(sitters), make([]I, len(snap.Seats))
	for seat, stored := range snap.Seats {
		w.sitters[seat] = stored.Sitter
		s.setInput(w, seat, stored.Input)
	}
	if !sameRound {
		if err := s.initRound(w); err != nil {
			return err
		}
	}
	if w.Round > 0 {
		if err := s.loadState(snap.state); err != nil {
			return fmt.Errorf("%w: %w", errBadSnapshot, err)
		}
		if sum, err := s.hash(w.state); err != nil || sum != snap.Checksum {
			return fmt.Errorf("%w, or UnmarshalBinary or Restored does not leave the state as it was saved", errBadSnapshot)
		}
	}
	if err := s.begin(snap.Frame); err != nil {
		return err
	}
	if s.announced = min(s.announced, w.Round); w.Running {
		s.announced = min(s.announced, w.Round-1)
	}
	s.noteEnd(w)
	return nil
}

func (s *simulation[S, I]) loadState(data []byte) error {
	err := s.exact.Unmarshal(data, s.live.state)
	if err == nil {
		s.restored()
	}
	return err
}

var errUnsavedEntry = fmt.Errorf("%w: its state is Unsaved, so nobody can enter once it has started", ErrClosed)
