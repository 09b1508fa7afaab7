package transfer

import (
	"fmt"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/zeebo/xxh3"
)

// Snapshots is where a member's snapshots come from.
type Snapshots interface {
	// SnapshotFrame returns the wanted frame if a snapshot of it can be taken, or else the newest that can.
	SnapshotFrame(wanted int) int
	Snapshot(frame int) ([]byte, error)
}

// A snapshot is an encoded checkpoint that any number of readers may be sent.
type snapshot struct {
	frame          int
	data           []byte
	hash           uint64
	madeAt, usedAt time.Duration
}

func (s *snapshot) parts() int { return (len(s.data) + partSize - 1) / partSize }

func (s *snapshot) part(i int) []byte { return s.data[i*partSize : min(len(s.data), (i+1)*partSize)] }

// isLarge reports whether the snapshot is worth resuming, rather than sending another.
func (s *snapshot) isLarge() bool { return s.parts() > 2 }

// A shelf holds the snapshots that are being sent, and for a while those that may have to be resumed.
type shelf struct {
	snapshots []*snapshot // oldest first
	isLarge   bool        // the last one made was
}

func (s *shelf) find(match func(*snapshot) bool) *snapshot {
	for _, snap := range slices.Backward(s.snapshots) {
		if match(snap) {
			return snap
		}
	}
	return nil
}

// at returns the snapshot of a frame that SnapshotFrame has given, and makes it if need be.
func (s *shelf) at(frame int, from Snapshots, now time.Duration) (*snapshot, error) {
	if snap := s.find(func(snap *snapshot) bool { return snap.frame == frame }); snap != nil {
		snap.usedAt = now
		return snap, nil
	}
	data, err := from.Snapshot(frame)
	if err == nil && len(data) > protocol.MaxSnapshot {
		err = fmt.Errorf("%w: it takes %d bytes, and may take %d", protocol.ErrTooLarge, len(data), protocol.MaxSnapshot)
	}
	if err != nil {
		return nil, err
	}
	snap := &snapshot{frame: frame, data: data, hash: xxh3.Hash(data), madeAt: now, usedAt: now}
	s.snapshots = append(s.snapshots, snap)
	s.isLarge = snap.isLarge()
	return snap, nil
}

// choose returns the snapshot for a subscription. A large one is of the common frame if it can be, since
// the other members have saved that frame too.
func (s *shelf) choose(wish *protocol.Subscription, from Snapshots, common int, now time.Duration) (*snapshot, error) {
	if wish.Partial != nil {
		if snap := s.find(func(snap *snapshot) bool { return snap.hash == wish.Partial.Hash }); snap != nil {
			return snap, nil
		}
	}
	if wish.Frame != nil && from.SnapshotFrame(*wish.Frame) == *wish.Frame {
		return s.at(*wish.Frame, from, now)
	}
	// Readers that come together share one. So do all, once memory is short.
	isFull := len(s.snapshots) >= protocol.MaxShelved
	isShared := func(snap *snapshot) bool {
		return snap.isLarge() && (isFull || now-snap.madeAt < protocol.SnapshotShared)
	}
	if snap := s.find(isShared); snap != nil && !wish.StateOnly {
		return snap, nil
	}
	if !s.isLarge {
		snap, err := s.at(from.SnapshotFrame(-1), from, now)
		if err != nil || !snap.isLarge() || snap.frame == from.SnapshotFrame(common) {
			return snap, err
		}
		s.drop(func(other *snapshot) bool { return other == snap })
	}
	return s.at(from.SnapshotFrame(common), from, now)
}

func (s *shelf) drop(match func(*snapshot) bool) { s.snapshots = slices.DeleteFunc(s.snapshots, match) }

// expire forgets the snapshots that have not been used for long, and the oldest if there are too many.
func (s *shelf) expire(now time.Duration) {
	spare := len(s.snapshots) - protocol.MaxShelved
	s.drop(func(snap *snapshot) bool {
		spare--
		return snap.usedAt < now && (spare >= 0 || !snap.isLarge() || now-snap.usedAt > protocol.SnapshotLife)
	})
}
