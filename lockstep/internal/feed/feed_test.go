package feed

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/require"
)

type collector struct {
	snapshot []byte
	log      *stream.Log
}

func newLog() *stream.Log {
	log := stream.NewLog(stream.NewLayout(nil, func([]byte) bool { return true }))
	log.Reset(protocol.Base{Frame: 0, Digest: 0, Inputs: make([][]byte, 2)})
	return log
}

func (c *collector) Snapshot(data []byte) error { c.snapshot = data; return nil }

func (c *collector) Frames(data []byte) error {
	if _, ok := stream.ReadFrames(c.log, data); !ok {
		return ErrMalformed
	}
	return nil
}

func TestAFeedArrivesWholeOverABadLink(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		const frames = 10_000
		data, log := make([]byte, 1+rng.IntN(200_000)), newLog()
		for i := range len(data) / 2 { // half of it compresses
			data[i] = byte(rng.Uint32())
		}
		for frame := 0; frame < frames; frame += 1 + rng.IntN(9) {
			log.Append(frame%2, frame, stream.Input, make([]byte, rng.IntN(100)))
		}
		sender, receiver, got := NewSender(ID{1, 1}, &Snapshot{Data: data}, 0, 0), Receiver{ID: ID{Request: 1}}, collector{log: newLog()}

		var flying []Piece
		for now := time.Duration(0); !sender.Flushed(frames); now += 10 * time.Millisecond {
			require.Less(t, now, 2*time.Minute, "seed %d", seed)
			before := len(flying)
			sender.Pump(now, Source{log, frames, stream.NoSum}, MaxInFlight, func(p Piece) { flying = append(flying, p) })
			require.LessOrEqual(t, len(flying)-before, MaxInFlight)
			flying = slices.DeleteFunc(flying, func(p Piece) bool {
				if rng.IntN(3) == 0 {
					require.NoError(t, receiver.Take(p, &got))
				}
				return rng.IntN(3) == 0
			})
			if rng.IntN(2) == 0 {
				require.True(t, sender.Acknowledge(receiver.Receipt(), now))
			}
		}
		require.Equal(t, data, got.snapshot, "seed %d", seed)
		require.Equal(t, log.Digest(frames), got.log.Digest(frames), "seed %d", seed)
	}
}

func TestAnOversizeSnapshotIsRefusedAtItsAnnouncement(t *testing.T) {
	var r Receiver
	err := r.Take(Piece{Data: appendRecord(nil, recordBegin, binary.AppendUvarint(nil, protocol.MaxSnapshot+1))}, nil)
	require.ErrorIs(t, err, protocol.ErrTooLarge)
	require.Zero(t, cap(r.snapshot))
}

func FuzzReceiver(f *testing.F) {
	var whole []byte
	NewSender(ID{}, &Snapshot{Data: make([]byte, 40_000)}, 0, 0).Pump(0, Source{newLog(), 9, stream.Sum{Frame: 5, Value: 1}}, MaxInFlight, func(p Piece) {
		whole = append(whole, p.Data...)
	})
	f.Add(whole)
	f.Fuzz(func(t *testing.T, data []byte) {
		var r Receiver
		got, number := collector{log: newLog()}, uint32(0)
		for part := range slices.Chunk(data, 7) {
			if r.Take(Piece{Number: number, Data: part}, &got) != nil {
				return
			}
			number++
			require.LessOrEqual(t, r.Progress(), 1.0)
		}
	})
}
