package sim

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// A saved match is a file of:
//
//	signature   "Instep match\r\n", and the version (1 byte)
//	four parts  each after its length (uvarint): the opening as a replay has it, the seats' owners, the
//	            snapshot's head, and its compressed state
//	check       the CRC-32 of all before it, low byte first
const (
	// SaveSignature begins a saved match. A transfer in text mode changes its line end.
	SaveSignature = "Instep match\r\n"
	saveVersion   = 1
)

// ErrBadSave says that bytes are not a whole saved match.
var ErrBadSave = errors.New("not a saved match")

// A SavedMatch is a checkpoint, with what a peer needs to make a match from it.
type SavedMatch struct {
	*Checkpoint
	Opening *Opening
	Ownership
	compressed []byte // the state, which lies in the file
}

func encodeSave(opening []byte, owners *Ownership, snapshot []byte) ([]byte, error) {
	if len(snapshot) > protocol.MaxSnapshot {
		return nil, fmt.Errorf("%w: the state takes %d bytes, and may take %d", protocol.ErrTooLarge, len(snapshot), protocol.MaxSnapshot)
	}
	c, err := DecodeCheckpoint(snapshot)
	if err != nil {
		return nil, err
	}
	head := snapshot[:len(snapshot)-len(c.State)]
	encoded, err := wire.Marshal(owners)
	file := append([]byte(SaveSignature), saveVersion)
	for _, part := range [][]byte{opening, encoded, head, wire.Compress(nil, c.State)} {
		file = append(binary.AppendUvarint(file, uint64(len(part))), part...)
	}
	return binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file)), err
}

// DecodeSave reads all of a saved match but its state. It needs none of the game's types.
func DecodeSave(file []byte) (*SavedMatch, error) {
	body, ok := bytes.CutPrefix(file, []byte(SaveSignature))
	end := len(file) - crc32.Size
	switch {
	case !ok:
		return nil, fmt.Errorf("%w: it does not begin as Save's do", ErrBadSave)
	case len(body) > 0 && body[0] > saveVersion:
		return nil, fmt.Errorf("%w of this release: it is of version %d, and %d is the newest known", ErrBadSave, body[0], saveVersion)
	case len(body) <= crc32.Size || crc32.ChecksumIEEE(file[:end]) != binary.LittleEndian.Uint32(file[end:]):
		return nil, fmt.Errorf("%w: the file is damaged or cut short", ErrBadSave)
	}
	saved, err := decodeSaveParts(body[1 : len(body)-crc32.Size])
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSave, err)
	}
	return saved, nil
}

func decodeSaveParts(data []byte) (saved *SavedMatch, err error) {
	var parts [4][]byte
	for i := range parts {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return nil, errors.New("a part is missing")
		}
		parts[i] = data[n : n+int(size)]
		data = data[n+int(size):]
	}
	saved = new(SavedMatch)
	saved.Opening, err = DecodeOpening(parts[0], 2)
	if err != nil {
		return nil, err
	}
	if err := wire.Unmarshal(parts[1], &saved.Ownership); err != nil {
		return nil, err
	}
	saved.compressed = parts[3]
	saved.Checkpoint, err = DecodeCheckpoint(parts[2])
	return saved, err
}

// LoadState fills in the checkpoint's state. The file is not needed after that.
func (m *SavedMatch) LoadState() (err error) {
	m.State, err = wire.Decompress(nil, m.compressed, protocol.MaxSnapshot)
	m.compressed = nil
	m.Snapshot = nil
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadSave, err)
	}
	return nil
}

// Number returns the round's next frame.
func (m *SavedMatch) Number() int { return int(m.Progress.number(m.Frame)) }

// Names returns those of the seated players.
func (m *SavedMatch) Names() (names []string) {
	for seat := range m.Progress.Seated.All {
		var p storedPlayer
		_ = wire.Unmarshal(m.Players[seat].Player, &p) // A player who cannot be read has no name.
		names = append(names, protocol.OneLine(p.Name))
	}
	return names
}

// Streams returns those of the seats that have players.
func (m *SavedMatch) Streams() (streams protocol.Seats) {
	for seat := range m.Progress.Seated.All {
		streams.Add(protocol.Seat(m.Choices.Stream(seat)))
	}
	return streams
}

// Kept returns who has each stream with a player. One who was kicked between the frame saved and the saving has no
// owner. The resumer, which has so many players, gets those of the peer that saved the match if none is its own.
// If it brings as many players as the match has, it gets them all.
func (m *SavedMatch) Kept(resumer protocol.Owner, players int) (kept []protocol.KeptSeats) {
	unowned := m.Streams()
	if players >= unowned.Len() && !unowned.IsEmpty() {
		return []protocol.KeptSeats{{Seats: unowned, Owner: resumer, Since: m.Frame}}
	}
	isKnown := protocol.Find(m.Owners, func(k protocol.KeptSeats) bool { return k.Matches(resumer) }) != nil
	for _, k := range m.Owners {
		if players > 0 && !isKnown && k.Seats.Overlaps(m.Saver) {
			k.Owner = resumer
		}
		if seats := k.Seats.Among(unowned); !seats.IsEmpty() && k.Owner != (protocol.Owner{}) {
			kept = append(kept, protocol.KeptSeats{Seats: seats, Owner: k.Owner, Since: m.Frame})
			unowned.Remove(seats)
		}
	}
	if !unowned.IsEmpty() {
		kept = append(kept, protocol.KeptSeats{Seats: unowned, Since: m.Frame})
	}
	return kept
}
